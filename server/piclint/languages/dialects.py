"""Tells languages that share a suffix apart by their text."""

import re

SAMPLE = 100_000  # characters, which is plenty to meet a language's own words

_OTHER_ASSEMBLERS = {
    "Go or Plan 9": r"(?-i:TEXT|DATA|GLOBL)[ \t]+\S.*\(SB\)",
    "armasm": r"area[ \t]+\S+[ \t]*,[ \t]*(code|data|align|read)|(?-i:PRESERVE8|TEXTAREA|\w+[ \t]+RN[ \t])",
    "MASM": r"""\.model[ \t]+(flat|small|tiny|large)|\.[3-6]86p?[ \t\r]*$|\.code[ \t\r]*$
        |[\w@?$]+[ \t]+(endp|ends)[ \t\r]*(;|$)""",
}
# These have many of gas's directives too.
_LOOKALIKES = {
    "the m4 macro processor": r"(?-i:dnl\b|(define|ifelse|ifdef|include\w*|change(quote|com))\([`<])",
    "TI's assembler": r"\.(asg|usect|asmfunc|cdecls)\b(?![ \t]*[:=])",
}
_NASM = r"""%(i?x?define|i?macro|include|assign|ifn?def|ifidn)\b|\[?(section|segment)[ \t]+\.\w
    |\[?bits[ \t]+(16|32|64)\b|default[ \t]+rel\b|\w+:?[ \t]+(equ|d[bwdq]|res[bwdq])[ \t]+[^=\s]"""
_GAS = r"""\.(macro|endm|text|data|section|globl|global|equ|equiv|set|byte|long|quad|word|(p2|b)?align)
    ([ \t]+[^=\s]|[ \t\r]*$)"""
_PASCAL = r"""\{\$[a-z]|(procedure|function)[ \t]+[\w.]+[ \t]*(;|:|\(.*:)|end;[ \t\r]*$"""


def _starts_a_line(pattern: str, text: str) -> bool:
    flags = re.IGNORECASE | re.MULTILINE | re.VERBOSE
    return re.search(rf"^[ \t\ufeff]*(?:{pattern})", text[:SAMPLE], flags) is not None


def other_assembler(text: str) -> str | None:
    """The assembler that the text is plainly written for, if that is neither gas nor NASM."""
    if _starts_a_line(r"%(i?x?define|i?macro|include)\b", text):
        return None
    if _starts_a_line(r"\.callinfo\b", text):  # gas for PA-RISC has MASM's `.code`
        return None
    candidates = _LOOKALIKES if is_gas(text) else _LOOKALIKES | _OTHER_ASSEMBLERS
    return next((name for name, pattern in candidates.items() if _starts_a_line(pattern, text)), None)


def is_gas(text: str) -> bool:
    return _starts_a_line(_GAS, text) and not _starts_a_line(_OTHER_ASSEMBLERS["MASM"], text)


def is_nasm(text: str) -> bool:
    return _starts_a_line(_NASM, text)


def is_pascal(text: str) -> bool:
    return _starts_a_line(_PASCAL, text)


def has_inline_asm(text: str) -> bool:
    return re.search(r"\b(__)?asm(__)?\s*(\w+\s*){0,2}\(", text) is not None
