"""What an editor offers."""

from piclint.model.symbols import Kind
from piclint.targets.base import listed_mnemonics
from piclint.targets.vocabulary import Vocabulary, numbered

VOCABULARY = Vocabulary(
    lambda: sorted(listed_mnemonics(__package__)),
    (*numbered("r", 13), "sp", "lr", "pc", *numbered("s", 32), *numbered("d", 32), *numbered("q", 16)),
    (*numbered("r", 13), "lr", *numbered("d", 32), *numbered("q", 16)),
    dict.fromkeys(["lower16", "upper16"], Kind.ABSOLUTE_NARROW),
    (" :", ",:", "#:"),
    ":",
    exported=("{}(GOT_PREL)", "{}"),
)
