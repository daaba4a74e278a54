"""The keywords of C, C++ and their GNU dialects, and small jobs on lists of tokens."""

import re
from collections.abc import Sequence

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.tokens import Kind, Token, masked

ASM = frozenset({"asm", "__asm", "__asm__"})
TYPEOF = frozenset({"typeof", "__typeof", "__typeof__", "decltype", "_Atomic", "typeof_unqual"})
ATTRIBUTES = frozenset({"__attribute__", "__attribute", "__declspec", "_Alignas", "alignas"})
TAGS = frozenset({"struct", "union", "enum", "class"})
THREAD_LOCAL = frozenset({"__thread", "_Thread_local", "thread_local"})
INLINE = frozenset({"inline", "__inline", "__inline__", "__forceinline"})
TYPES = frozenset({"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool"})
STORAGE = frozenset({"static", "extern", "register", "typedef"})
QUALIFIERS = frozenset({"const", "volatile"})
SPECIFIERS = TYPES | QUALIFIERS | STORAGE
CONTROL = frozenset(
    {"if", "else", "while", "do", "for", "switch", "case", "default", "return", "goto", "break", "continue"}
    | {"sizeof", "delete", "throw", "new", "using", "__label__"}
)
OPENERS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_DECLARATOR = re.compile(
    r"^[\s\\]*(?:register|extern|static|const|void|int|char|long|unsigned|_*typeof_*)\b.*[\w\])][\s\\]*$",
    re.DOTALL,
)
_LABEL_FOLLOWS = re.compile(r"[\s\\]*\([^:;]*\)[\s\\]*(?:[;,=]|__attribute|$)", re.MULTILINE)
_LABEL = re.compile(r"[\w.$@*%#()+-]*")  # a symbol or a register

ASM_LABEL = "asm"
# Its name without underscores, its string argument, and how many kept tokens precede it.
Attribute = tuple[str, str, int]


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the last position."""
    depth = 0
    for position in range(opening, len(tokens)):
        depth += OPENERS.get(tokens[position].text, 0)
        if depth <= 0:
            return position
    return len(tokens) - 1


def text_at(tokens: Sequence[Token], position: int) -> str:
    return tokens[position].text if 0 <= position < len(tokens) else ""


def split_at_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += OPENERS.get(token.text, 0)
        if token.text == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def strings_in(tokens: Sequence[Token]) -> str:
    return "".join(token.text.strip('"') for token in tokens if token.kind is Kind.STRING)


def may_be_label(tokens: Sequence[Token]) -> bool:
    """As in `int x asm("name")`, and unlike most templates."""
    return all(token.text != ":" for token in tokens) and bool(_LABEL.fullmatch(strings_in(tokens)))


def is_asm_label(before: str, code: str, end: int) -> bool:
    """By its shape, for the keyword that ends at an offset of masked text: `int x asm("name")`."""
    start = re.split(r"[;{}]|#\s*define\s+\w+(?:\([^)]*\))?", before)[-1]
    return bool(_DECLARATOR.search(start) and _LABEL_FOLLOWS.match(code, end)) and ":" not in start


def may_hold_statement(macro: Macro, word: str) -> bool:
    """False for a macro that has the keyword only to give a declaration its label."""
    if word not in ASM:
        return True
    code = masked(macro.replacement)
    keywords = re.finditer(rf"\b{word}\b", code)
    return not all(is_asm_label(f"#define M{code[: each.start()]}", code, each.end()) for each in keywords)


def strip_attributes(tokens: Sequence[Token]) -> tuple[list[Token], list[Attribute]]:
    """Takes attributes and asm labels out of a declaration."""
    kept: list[Token] = []
    attributes: list[Attribute] = []
    position = 0
    while position < len(tokens):
        word, following = tokens[position].text, text_at(tokens, position + 1)
        if word == following == "[":
            end = closing(tokens, position)
            attributes += _listed(tokens[position + 2 : end - 1], len(kept))
        elif following == "(" and word in ATTRIBUTES:
            end = closing(tokens, position + 1)
            second = word != "__declspec"  # pair of parentheses
            attributes += _listed(tokens[position + 2 + second : end - second], len(kept))
        elif following == "(" and word in ASM:
            end = closing(tokens, position + 1)
            attributes.append((ASM_LABEL, strings_in(tokens[position:end]), len(kept)))
        else:
            end = position
            kept += [] if word == "__extension__" else [tokens[position]]
        position = end + 1
    return kept, attributes


def _listed(tokens: Sequence[Token], position: int) -> list[Attribute]:
    """`used, gnu::visibility("hidden")`."""
    found = []
    for attribute in split_at_commas(tokens):
        head = next((at for at, token in enumerate(attribute) if token.text == "("), len(attribute))
        if head and attribute[head - 1].kind is Kind.NAME:
            found.append((attribute[head - 1].text.strip("_"), strings_in(attribute), position))
    return found
