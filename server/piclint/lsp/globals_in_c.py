"""The variables and functions that a C file declares at its top level, as far as its text shows."""

import re
from functools import lru_cache
from typing import NamedTuple

from piclint.preprocessor.tokens import masked, plain_lines

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:\\ ?\n|.)*")
_LINKAGE = re.compile(r'\bextern\s*"+\s*\{')
_BRACE = re.compile("[{}]")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
# FFmpeg's `DECLARE_ALIGNED(8, const int, name)` declares its last argument.
_BY_MACRO = re.compile(r"\s*(?:\w+\s+)*[A-Z_]{4,}\s*\((?:[^()]*,)?([^(),]*),\s*(\w+)\s*\)\s*(\[)?")
_DECLARATOR = re.compile(r"(?<=[\s*,])([A-Za-z_]\w*)\s*(\[|\(|=|,|$)")


class Global(NamedTuple):
    name: str
    declaration: str
    is_array: bool
    is_function: bool

    def has(self, word: str) -> bool:
        return re.search(rf"\b({word})\b", self.declaration) is not None


@lru_cache(maxsize=256)
def globals_in(text: str) -> list[Global]:
    found = []
    for statement in _top_level(text).split(";"):
        plain = " ".join(_ATTRIBUTE.sub(" ", statement).split())
        if re.search(r"\b(typedef|_*asm_*|using|template)\b", plain) or re.fullmatch(
            r"(struct|union|enum) \w+", plain
        ):
            continue
        if by_macro := _BY_MACRO.match(plain):
            found.append(
                Global(by_macro[2], f"{by_macro[1].strip()} {by_macro[2]}", bool(by_macro[3]), False)
            )
            continue
        for name in _DECLARATOR.finditer(re.sub(r"(?<=\().*\)|(?<=\[)[^]]*\]|(?<==)[^,]*", "", plain)):
            found.append(
                Global(name[1], " ".join(statement.partition("=")[0].split()), name[2] == "[", name[2] == "(")
            )
    return found


def _top_level(text: str) -> str:
    """Without directives, and with nothing in braces. A function's body ends it as a semicolon would."""
    code, depth, parts, start = _LINKAGE.sub(";", _DIRECTIVE.sub("", masked(plain_lines(text)))), 0, [], 0
    for brace in _BRACE.finditer(code):
        if depth == 0:
            before = code[start : brace.start()]
            parts.append(before + ";" * before.rstrip().endswith(")"))
        depth, start = max(depth + (1 if brace[0] == "{" else -1), 0), brace.end()
    return "".join(parts) + code[start:] * (depth == 0)
