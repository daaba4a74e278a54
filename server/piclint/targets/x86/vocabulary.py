"""What an editor offers."""

from piclint.model.symbols import Kind
from piclint.targets.base import listed_mnemonics
from piclint.targets.vocabulary import Vocabulary, numbered
from piclint.targets.x86.registers import GENERAL, general_families, needs_64_bit, sized_name

_SIZED = """mov add sub adc sbb and or xor cmp test lea inc dec neg not shl shr sar rol ror imul mul div idiv
push pop xchg"""
_CONDITIONS = "e ne z nz a ae b be g ge l le s ns c nc o no"


def _mnemonics() -> list[str]:
    sized = (stem + suffix for stem in _SIZED.split() for suffix in "lqwb")
    conditional = (stem + each for stem in ("j", "set", "cmov") for each in _CONDITIONS.split())
    return sorted({*listed_mnemonics(__package__), *sized, *conditional}, key=lambda each: (len(each), each))


def _vocabulary(word: int, suffixes: dict[str, Kind], local: str, exported: str) -> Vocabulary:
    families = (*general_families(word), "rsp")
    general = [
        name
        for name, each in GENERAL.items()
        if each.family in families and (word == 8 or not needs_64_bit(name))
    ]
    vectors = (*numbered("xmm", 2 * word), *numbered("mm", 8))
    return Vocabulary(
        _mnemonics,
        (
            *sorted(general, key=lambda name: -GENERAL[name].size),
            *vectors,
            *numbered("ymm", 2 * word),
            *["rip"] * (word == 8),
        ),
        (*(sized_name(family, word) for family in general_families(word)), *vectors),
        {**suffixes, "PLT": Kind.PLT, "tlsgd": Kind.TLS_DYNAMIC},
        ("@", "%"),
        prefix="%",
        local=(local, "{}"),
        exported=(exported, "{}@PLT"),
    )


I386_WORDS = _vocabulary(
    4,
    {
        "GOT": Kind.GOT_SLOT,
        "GOTOFF": Kind.GOT_RELATIVE,
        "gotntpoff": Kind.TLS_INITIAL_EXEC,
        "ntpoff": Kind.TLS_LOCAL_EXEC,
    },
    "{}@GOTOFF(%ebx)",
    "{}@GOT(%ebx)",
)
X86_64_WORDS = _vocabulary(
    8,
    {"GOTPCREL": Kind.GOT_SLOT, "gottpoff": Kind.TLS_INITIAL_EXEC, "tpoff": Kind.TLS_LOCAL_EXEC},
    "{}(%rip)",
    "{}@GOTPCREL(%rip)",
)
