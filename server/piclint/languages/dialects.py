"""Tells languages that share a suffix apart by their text, and recognises assembly that is not read."""

import re

from piclint.model.wording import by_object

SAMPLE = 100_000  # characters, which is plenty to meet a language's own words

_OTHER_ASSEMBLERS = {
    "Go or Plan 9": r"""(?-i:TEXT|DATA|GLOBL)[ \t]+\S.*\(SB\)
        |\#include[ \t]+"(textflag|go_asm|funcdata)\.h\"""",
    "armasm": r"area[ \t]+\S+[ \t]*,[ \t]*(code|data|align|read)|(?-i:PRESERVE8|TEXTAREA|\w+[ \t]+RN[ \t])",
    "MASM": r"""\.model[ \t]+(flat|small|tiny|large)|\.[3-6]86p?[ \t\r]*$|\.code[ \t\r]*$
        |[\w@?$]+[ \t]+(endp|ends)[ \t\r]*(;|$)|[\w@?$]+[ \t]+proc[ \t]+(near|far|frame|public|c|uses)\b
        |[\w@?$]+[ \t]+segment[ \t]+((para|readonly|use32)\b|(align|alias)\(|'code')
        |option[ \t]+(casemap|dotname|prologue)\b|includelib[ \t]|ext(rn|erndef)[ \t]+[\w@?$]+[ \t]*:""",
}
# These have many of gas's directives too.
_LOOKALIKES = {
    "the m4 macro processor": r"""(?-i:dnl\b|(define|ifelse|ifdef|include\w*|change(quote|com))\([`<]
        |define\(\w+,)""",
    "TI's assembler": r"\.(asg|usect|asmfunc|cdecls)\b(?![ \t]*[:=])",
}
_NASM = r"""%(i?x?define|i?macro|include|assign|ifn?def|ifidn)\b|\[?(section|segment)[ \t]+\.\w
    |\[?bits[ \t]+(16|32|64)\b|default[ \t]+rel\b|(?-i:global)[ \t]+\w+[ \t\r]*$
    |\w+:?[ \t]+(equ|d[bwdq]|res[bwdq])[ \t]+[^=\s]"""
_GAS = r"""\.(macro|endm|text|data|section|globl|global|equ|equiv|set|byte|long|quad|word|(p2|b)?align)
    ([ \t]+[^=\s]|[ \t\r]*$)"""
_PASCAL = r"""\{\$[a-z]|(procedure|function)[ \t]+[\w.]+[ \t]*(;|:|\(.*:)|end;[ \t\r]*$"""

# Comments and strings, which may speak of asm without being any.
_C_TEXT = r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|'\\?"'|"(?:\\[\s\S]|[^"\\])*\""""
_C_ASM = r"\b(?:__)?asm(?:__)?\s*(?:\w+\s*){0,2}[({]"
# By suffixes: the language, what to pass over, and the mark of assembly.
_UNREAD = {
    (".rs",): (
        "Rust's inline assembly",
        rf"""\b[bc]?r(?P<fence>#*)"[\s\S]*?(?:"(?P=fence)|\Z)|{_C_TEXT}""",
        r"\b(?:global_|naked_|llvm_)?asm\s*!\s*[({\[]",
    ),
    (".zig",): ("Zig's inline assembly", rf"\\\\.*|{_C_TEXT}", r"\basm\s*(?:volatile\s*)?\("),
    (".d", ".di"): (
        "D's inline assembly",
        rf"/\+[\s\S]*?(?:\+/|\Z)|{_C_TEXT}",
        r"\basm[\w@ \t]*\s*\{|\b__asm\s*[!(]",
    ),
    (".adb", ".ads"): ("Ada's inline assembly", r"""--.*|'"'|"[^"\n]*\"""", r"\b(?i:asm)\s*\("),
    (".m", ".mm"): ("inline assembly in Objective-C", _C_TEXT, _C_ASM),
    (".c.in", ".h.in", ".cpp.in", ".y", ".yy", ".l", ".ino", ".xs"): (
        "inline assembly in input for a generator of C",
        _C_TEXT,
        _C_ASM,
    ),
    (".go",): (
        "inline assembly for cgo",
        r"\A\Z",
        r"\b(?:__asm(?:__)?|asm\s+volatile)\s*(?:\w+\s*){0,2}\(",
    ),
    (".cu", ".cuh"): ("inline assembly in CUDA", _C_TEXT, _C_ASM),
    (".pl",): ("assembly that Perl generates", r"\n[ \t]*#.*", r"-xlate\.pl\b|\"x86asm\.pl\"|&asm_init\s*\("),
    (".dasc",): ("assembly for DynASM", r"\A\Z", r"\|\s*\.arch\b"),
    (".masm",): ("assembly for MASM", r";.*", r"\w"),
    (".S.in", ".s.in", ".asm.in", ".nasm.in"): ("a template of assembly", r"\A\Z", r"\w"),
}
UNREAD_SUFFIXES = tuple(suffix for suffixes in _UNREAD for suffix in suffixes)


def unread_language(path: str, text: str) -> str | None:
    """Why a file with one of `UNREAD_SUFFIXES` is unchecked, or None if it holds no assembly."""
    for suffixes, (language, prose, mark) in _UNREAD.items():
        if path.endswith(suffixes) and re.search(mark, text):
            found = re.finditer(f"(?P<mark>{mark})|{prose}", text)
            if any(match["mark"] for match in found):
                return by_object(f"it holds {language}, which piclint does not read")
    return None


def _starts_a_line(pattern: str, text: str) -> bool:
    flags = re.IGNORECASE | re.MULTILINE | re.VERBOSE
    # A fixed first character is found far quicker than `^`.
    return re.search(rf"\n[ \t\ufeff]*+(?:{pattern})", "\n" + text[:SAMPLE], flags) is not None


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


def needs_preprocessor(text: str) -> bool:
    """To gas these lines are comments, but no one writes a comment so."""
    return _starts_a_line(r"""(?-i:\#[ \t]*include[ \t]*["<][\w./-]+[">]|\#define[ \t]+\w+[ \t(])""", text)


def is_nasm(text: str) -> bool:
    return _starts_a_line(_NASM, text)


def is_pascal(text: str) -> bool:
    return _starts_a_line(_PASCAL, text)


def has_inline_asm(text: str) -> bool:
    return re.search(r"\b(__)?asm(__)?\s*(\w+\s*){0,2}\(", text) is not None
