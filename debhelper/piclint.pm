# The sequence add-on for `dh $@ --with piclint`.
use strict;
use warnings;
use Debian::Debhelper::Dh_Lib;

# By then lintian's overrides are installed, and dh_dwz and dh_strip have not yet touched the lines.
insert_after('dh_lintian', 'dh_piclint');

1;
