"""How many bytes an x86 instruction works on."""

import re

from piclint.model.assembly import Argument, Immediate, Instruction, Memory, Placeholder, Register
from piclint.targets.x86.mnemonics import SUFFIX_SIZES, split_mnemonic
from piclint.targets.x86.registers import GENERAL, family_of

_MODIFIER_SIZES = {"b": 1, "h": 1, "w": 2, "k": 4, "q": 8}
_VECTOR_SIZES = {"mm": 8, "xm": 16, "ym": 32, "zm": 64}
_LETTER_SIZES = SUFFIX_SIZES | {"d": 4}
_STRING = re.compile(r"(?:mov|cmp|sto|lod|sca|in|out)s([bwdq])")
COUNTED = re.compile(r"s[ha][lr]|r[oc][lr]|sh[lr]d")
_WHOLE_INTEGER = re.compile(
    r"mov(abs|be|nti)?|xchg|xadd|cmpxchg|cmov\w+|ad[dc]|sub|sbb|and|x?or|cmp|test|inc|dec|neg|not|i?mul|i?div"
    r"|s[ha][lr]x?|r[oc][lr]|sh[lr]d|bs[fr]|(pop|lz|tz)cnt|andn|bextr|bzhi|pdep|pext|rorx|mulx|ad[co]x"
)
_FIXED = [
    (re.compile(pattern), size)
    for pattern, size in {
        r"set\w+|mov[sz]b[wlq]?|v?p(insr|extr)b|vpbroadcastb": 1,
        r"mov[sz]w[lq]?|v?p(insr|extr)w|vpbroadcastw|fn?st[cs]w|fldcw": 2,
        r"movslq|v?movd|v?p(insr|extr)d|v?(insert|extract)ps|v?(ld|st)mxcsr|vpbroadcastd": 4,
        r"(?!vp|v4)\w+ss(?<![tsdh]2ss)|v?cvtt?ss2\w+": 4,
        r"v?movq|v?p(insr|extr)q|v?mov[hl]p[sd]|cmpxchg8b|vpbroadcastq|cvtpi2p[sd]|cvtt?ps2pi": 8,
        r"(?!v?p)\w+sd(?<![tsdh]2sd)|v?cvtt?sd2\w+|cvt(ps|dq)2pd|movddup": 8,
        r"cmpxchg16b|cvtt?pd2pi|v(broadcast|insert|extract)[fi]128": 16,
    }.items()
]
# These read less than a whole register, or more, in ways that are not worth a table.
_IRREGULAR = re.compile(
    r"v?pmov\w+|vcvt\w+|cvtsi\w+|vp?(broadcast|insert|extract|s?gather|scatter|compress|expand|movddup)\w*"
    r"|vps(ll|rl|ra)[wdq]|v\w+sh|vp?4\w+|vbcst\w+|\w+kl|\w*maskmov\w+|f\w+env|fn?save|frstor"
)
_X87_SIZES = {"s": 4, "l": 8, "t": 10}
_X87_INTEGER_SIZES = {"s": 2, "l": 4, "ll": 8, "q": 8}


def register_size(argument: Argument) -> int | None:
    """The size of a general register, or of an operand whose modifier gives one."""
    if isinstance(argument, Placeholder):
        return _MODIFIER_SIZES.get(argument.modifier)
    if isinstance(argument, Register) and argument.name in GENERAL:
        return GENERAL[argument.name].size
    return None


def is_high_byte(argument: Argument) -> bool:
    if isinstance(argument, Placeholder):
        return argument.modifier == "h"
    return isinstance(argument, Register) and argument.name in ("ah", "bh", "ch", "dh")


def integer_size(instruction: Instruction) -> int | None:
    """The size of an integer operation, from its suffix or else its arguments."""
    stem, suffix = split_mnemonic(instruction.mnemonic)
    if string := _STRING.fullmatch(stem):
        return _LETTER_SIZES[string[1]]
    if suffix in SUFFIX_SIZES or stem == "movq":
        return SUFFIX_SIZES[suffix or "q"]
    arguments = instruction.arguments[-1:] if COUNTED.fullmatch(stem) else instruction.arguments
    sizes = (a.size if isinstance(a, Memory) else register_size(a) for a in reversed(arguments))
    return next((size for size in sizes if size), None)


def lacks_size(instruction: Instruction) -> bool:
    """As `cmp $0, (%eax)` does, which gas takes for 32 bits."""
    kinds = {type(each) for each in instruction.arguments}
    is_integer = _WHOLE_INTEGER.fullmatch(split_mnemonic(instruction.mnemonic)[0]) is not None
    is_bare = Memory in kinds and kinds <= {Memory, Immediate} and "intel" not in instruction.modes
    return is_integer and is_bare and integer_size(instruction) is None


def access_size(instruction: Instruction, position: int, word: int) -> int | None:
    """How many bytes the instruction touches at an argument that is in memory. None if that is not known."""
    argument = instruction.arguments[position]
    stem, suffix = split_mnemonic(instruction.mnemonic)
    if isinstance(argument, Memory) and argument.size:
        return argument.size
    if stem in ("push", "pop", "call", "jmp"):
        return SUFFIX_SIZES.get(suffix, word)
    if _WHOLE_INTEGER.fullmatch(stem):
        return integer_size(instruction)
    if _IRREGULAR.fullmatch(stem) or stem in ("lss", "movsx", "movsxd", "movzx"):
        return None
    if fixed := next((size for pattern, size in _FIXED if pattern.fullmatch(stem)), None):
        return fixed
    if stem.startswith("f"):
        return (_X87_INTEGER_SIZES if stem[1] == "i" else _X87_SIZES).get(suffix)
    vectors = (_VECTOR_SIZES.get(a.name[:2], 0) for a in instruction.arguments if isinstance(a, Register))
    widest = max(vectors, default=0)
    return 4 if widest == 8 and stem.startswith("punpckl") else widest or None


def register_of(argument: Argument | None) -> str | int | None:
    """A register's family, or an operand's number."""
    if isinstance(argument, Register):
        return family_of(argument.name)
    return argument.number if isinstance(argument, Placeholder) else None
