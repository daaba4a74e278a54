"""Compares `piclint elf` with scanelf on a folder, and with lintian on a package.

python benchmarks/elf.py [FOLDER] [PACKAGE.deb]

Without a package, it builds one that has 5,000 text relocations.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PICLINT, compare, measure

CONTROL = """\
Package: libsample1
Version: 1
Architecture: i386
Maintainer: Nobody <nobody@example.org>
Description: sample
"""


def build_package(folder: Path) -> Path:
    library = folder / "root/usr/lib/libsample.so.1"
    library.parent.mkdir(parents=True)
    (folder / "root/DEBIAN").mkdir()
    (folder / "root/DEBIAN/control").write_text(CONTROL)
    (folder / "a.s").write_text("incl counter\n" * 5000 + ".data\ncounter: .long 0\n")
    link = ["i686-linux-gnu-gcc", "-shared", "-s", "-Wl,-soname,libsample.so.1", "a.s", "-o", str(library)]
    for command in link, ["dpkg-deb", "--root-owner-group", "--build", "root", "sample.deb"]:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "sample.deb"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="/usr/lib")
    parser.add_argument("package", nargs="?")
    arguments = parser.parse_args()
    ours = measure([PICLINT, "elf", "--linked-only", arguments.folder], runs=5)
    peer = measure(["scanelf", "-qtR", arguments.folder], runs=5)
    met = [compare(f"Linked files in {arguments.folder}", ours, "scanelf", peer, at_most=1.5)]
    with TemporaryDirectory() as scratch:
        package = arguments.package or build_package(Path(scratch))
        peer = measure(["lintian", package], runs=1, statuses=(0, 2))
        for style in "lintian", "text":
            ours = measure([PICLINT, "elf", "--format", style, package], statuses=(0, 1, 2))
            met.append(compare(f"{Path(package).name}, --format {style}", ours, "lintian", peer, at_most=0.1))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
