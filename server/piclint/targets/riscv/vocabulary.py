"""What an editor offers."""

from piclint.model.symbols import Kind
from piclint.targets.base import listed_mnemonics
from piclint.targets.vocabulary import Vocabulary, numbered

_ALLOCATED = (*numbered("a", 8), *numbered("t", 7), *numbered("s", 12), "ra")
_FLOATING = (*numbered("fa", 8), *numbered("ft", 12), *numbered("fs", 12))

VOCABULARY = Vocabulary(
    lambda: sorted(listed_mnemonics(__package__)),
    (*_ALLOCATED, "sp", "gp", "tp", "zero", *_FLOATING),
    (*_ALLOCATED, *_FLOATING),
    {"pcrel_hi": Kind.PC_RELATIVE, "pcrel_lo": Kind.CONSTANT, "got_pcrel_hi": Kind.GOT_SLOT}
    | {"tls_ie_pcrel_hi": Kind.TLS_INITIAL_EXEC, "tls_gd_pcrel_hi": Kind.TLS_DYNAMIC},
    ("%",),
    "(",
)
