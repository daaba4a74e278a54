"""What an editor offers."""

from piclint.model.symbols import Kind
from piclint.targets.base import listed_mnemonics
from piclint.targets.vocabulary import Vocabulary, numbered

VOCABULARY = Vocabulary(
    lambda: sorted(listed_mnemonics(__package__)),
    (
        *numbered("x", 31),
        *numbered("w", 31),
        "sp",
        "xzr",
        "wzr",
        *(n for stem in "vqds" for n in numbered(stem, 32)),
    ),
    (*numbered("x", 31), *numbered("v", 32)),
    {"lo12": Kind.CONSTANT, "got": Kind.GOT_SLOT, "got_lo12": Kind.GOT_SLOT}
    | dict.fromkeys(["gottprel", "gottprel_lo12"], Kind.TLS_INITIAL_EXEC)
    | dict.fromkeys(["tlsdesc", "tlsdesc_lo12"], Kind.TLS_DYNAMIC),
    (" :", ",:", "#:"),
    ":",
    exported=(":got:{}", "{}"),
)
