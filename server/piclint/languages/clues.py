"""What a file's bare text suggests about a symbol. It picks the few files that are worth reading in full."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import dropwhile
from typing import NamedTuple

from piclint.languages import GAS, NASM, PASCAL, C, language_of
from piclint.preprocessor.tokens import masked, plain_lines

REACH = 400  # characters of a declaration, on either side of its name
# Sources that piclint does not read, and that may define a symbol all the same.
_LIKE_C = (".cu", ".m", ".mm", ".y", ".l", ".c.in")
FOREIGN_SUFFIXES = (".rs", ".go", ".zig", ".pl", ".S.in", *_LIKE_C)
LINKER_SCRIPTS = (".ld", ".lds", ".x", ".ld.in", ".lds.in")

_HIDING = re.compile(r"hidden|internal|private|protected|local|visib", re.IGNORECASE)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\ ?\n)*.*", re.MULTILINE)
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(\([^)]*\))?")
_DEFINES = re.compile(r"\s*[#%]\s*define\s+")
_ARGUMENTS = re.compile(r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_PARAMETER = re.compile(r"[a-z]\w*\s*\([^()]*\w[\s*]+$")
_BRACE = re.compile(r"[{}]")
_OPENS_NO_BLOCK = re.compile(r'(?:\bnamespace\b[^;{}]*|\bextern\s*"+\s*)$')
_INCLUDE = re.compile(r"""include\s*["'<]([^"'<>\n]*/)?$|\{\$i(nclude)?\s+'?(\S*/)?$""", re.IGNORECASE)
# In assembly: what may come before a name that is being defined, or whose binding is being set.
_DEFINING = re.compile(
    r"""(?:^|[;"\[]|\\[nt])\s*(?:\.(?:globa?l|weak|comm|hidden|internal|protected)\b[^;]*
        |\w*(?:glob|const|func|export|sym|entry|proc|data|def|start|begin|table|object|var|public|common)\w*
         [\s(][^;]*)$""",
    re.IGNORECASE | re.VERBOSE,
)
_MACRO_USE = re.compile(r"\s*[A-Z_][A-Z_\d]*\s*\([^()]*")
_LABEL_END = re.compile(r'[\s)]*"?:(?!:)')
_FOREIGN_DEFINITION = re.compile(r"\b(fn|static|mut|func|var|const|export|function_begin\w*)[\s(\"']+$")


class Ask(Enum):
    SYMBOL = auto()
    STEM = auto()  # a part of a symbol's name, to which a macro may add the rest
    INCLUDE = auto()  # a file's name


class Query(NamedTuple):
    ask: Ask
    word: str


class Clue(NamedTuple):
    """The file may define the symbol, or for `Ask.INCLUDE` include the file."""

    defines: bool = False
    in_asm: bool = False  # C's asm statements may do that
    hides: bool = False  # it may give the symbol a visibility, which then holds for the whole link
    aliases: tuple[str, ...] = ()  # the macros that stand for it
    is_macro: bool = False  # it has a `#define` of that name
    is_unread: bool = False  # as is a unit that the build has yet to generate


def clue(query: Query, path: str, text: str) -> Clue | None:
    if query.word not in text:
        return None
    text, language = plain_lines(text), language_of(path)
    if query.ask is Ask.INCLUDE:
        found = Clue(any(_INCLUDE.search(before) for before, _ in _lines(query.word, text)))
    elif language is C:
        found = _in_c(query, text, may_be_assembly=path.endswith((".h", ".inc")))
    elif language in (GAS, NASM):
        found = _in_assembly(query.word, text)
    elif query.ask is Ask.STEM:
        return None
    elif language is PASCAL:
        found = Clue(
            bool(re.search(r"(?i)\b(public|cvar|alias|exports?)\b", text) and _lines(query.word, text))
        )
    elif path.endswith(_LIKE_C):
        found = _in_c(query, text, may_be_assembly=False)
    else:
        found = Clue(any(_is_foreign_definition(path, *line) for line in _lines(query.word, text)))
    if query.ask is Ask.SYMBOL and any(_DEFINES.fullmatch(before) for before, _ in _lines(query.word, text)):
        found = found._replace(is_macro=True)
    return found if any(found) else None


def stems(name: str) -> list[str]:
    """`pw_1` for `ff_pw_1`, and `idct` for `dav1d_idct_avx2.main`.

    Macros add a library's prefix and a CPU, and NASM adds a local label. One word is too common to be
    looked for, unless the prefix is short or set off by its capitals.
    """
    first, *rest = name.lstrip("_").partition(".")[0].split("_")
    longer = (rest[1:], rest[1:-1], *(rest[at:] for at in range(2, len(rest))))
    after_capitals = list(dropwhile(lambda word: word == word.upper(), rest)) if first.isupper() else []
    found = (rest, rest[:-1], *(words for words in longer if len(words) > 1), after_capitals)
    return [stem for stem in dict.fromkeys(map("_".join, found)) if len(stem) > 3]


def _places(word: str, text: str) -> Iterator[int]:
    """The word comes first in the pattern, which makes the search many times quicker."""
    for match in re.finditer(rf"{re.escape(word)}(?!\w)", text):
        at = match.start()
        if not re.match(r"\w", text[at - 1 : at]) or text[max(at - 2, 0) : at] in ("\\n", "\\t"):
            yield at


def _line_at(at: int, word: str, text: str) -> tuple[str, str]:
    before, after = text[max(at - REACH, 0) : at], text[at + len(word) : at + REACH]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _lines(word: str, text: str) -> list[tuple[str, str]]:
    """For each mention, its line's text before it and after it."""
    return [_line_at(at, word, text) for at in _places(word, text)]


def _is_foreign_definition(path: str, before: str, after: str) -> bool:
    if path.endswith(LINKER_SCRIPTS):
        return re.match(r"\s*=", after) is not None
    is_label = not before.strip() and after.startswith(":")
    return bool(is_label or _FOREIGN_DEFINITION.search(before))


def _in_assembly(word: str, text: str) -> Clue:
    lines = _lines(word, text)
    defines = any(_defines_in_assembly(*line) or _MACRO_USE.fullmatch(line[0]) for line in lines)
    hides = any(_HIDING.search(before + after) for before, after in lines)
    return Clue(defines, defines, hides, _aliases(lines))


def _defines_in_assembly(before: str, after: str) -> bool:
    return bool(_LABEL_END.match(after) or _DEFINING.search(before))


def _aliases(lines: list[tuple[str, str]]) -> tuple[str, ...]:
    found = (re.fullmatch(r"\s*[#%]\s*define\s+(\w+)\s+", before) for before, _ in lines)
    return tuple(sorted({match[1] for match in found if match}))


def _in_c(query: Query, text: str, may_be_assembly: bool) -> Clue:
    word, places = query.word, list(_places(query.word, text))
    if not places:
        return Clue()
    code = masked(text)
    plain = _DIRECTIVE.sub(lambda match: ";".ljust(len(match[0])), code)
    blocks = _Blocks(plain)
    defines = in_asm = hides = False
    for at in (at for at in places if code[at] != " "):
        before, after = _line_at(at, word, text)
        is_macro = plain[at] == " "
        lead, rest = _declaration_at(at, word, code if is_macro else plain)
        is_outside = not blocks.hold(at)
        if query.ask is Ask.STEM:
            defines |= is_outside and not is_macro and _is_macro_argument(lead, rest)
        elif code[at] == '"':
            defines |= re.search(r'asm_*\s*\(\s*"\*?$', before) is not None
            in_asm |= "asm" in text and _defines_in_assembly(before, after)
            hides |= ".hidden" in before
        else:
            defines |= (
                _may_define_in_macro(lead, rest) if is_macro else is_outside and _may_define(lead, rest)
            )
            in_asm |= "asm" in text and re.match(r'\)\s*":', after) is not None  # as in `MANGLE(name) ":"`
            in_asm |= may_be_assembly and re.match(r"\s*(\.globa?l|global)\s", before) is not None
            is_declaration = (is_outside or "extern" in lead) and "=" not in lead
            hides |= is_declaration and bool(_HIDING.search(lead + rest) or "visibility push(hidden" in text)
    aliases = _aliases([_line_at(at, word, text) for at in places]) if query.ask is Ask.SYMBOL else ()
    return Clue(defines or in_asm, in_asm, hides, aliases)


def _declaration_at(at: int, word: str, code: str) -> tuple[str, str]:
    """The code before the word, and that after it with the mark that ends it."""
    lead = re.split(r"[;{}]", code[max(at - REACH, 0) : at])[-1]
    after = code[at + len(word) : at + REACH]
    return lead, after[: end.end()] if (end := re.search(r"[;{}]", after)) else after


def _may_define(lead: str, rest: str) -> bool:
    if re.search(r"=[^,]*$", lead) or re.search(r"\b(typedef|static)\b", lead) or _PARAMETER.search(lead):
        return False
    if re.search(r"[={]|alias|ifunc", rest):
        return True
    # An old-style definition has more than attributes between its `)` and its first `;`.
    is_prototype = re.fullmatch(r"\s*\(.*\)\s*(\w+\s*)?;", rest, re.DOTALL) and lead.strip()
    return not (is_prototype or re.search(r'\bextern\b(?!\s*"+\s*$)', lead))


def _may_define_in_macro(lead: str, rest: str) -> bool:
    body = _DEFINE.split(lead)[-1].replace("\\", " ")
    body = _ARGUMENTS.sub(" ", body)
    is_typed = re.fullmatch(r"\s*\w[\w\s*]*[\s*]", body) and not re.search(
        r"\b(return|else|extern|if\w*)\b|#", body
    )
    return bool(is_typed) and _may_define(body, rest)


def _is_macro_argument(lead: str, rest: str) -> bool:
    is_argument = re.search(r"\b[A-Z_][A-Z_\d]+\s*\(([^()]*,)?\s*$", lead) and re.match(r"\s*[,)]", rest)
    return bool(is_argument) and _may_define(lead, rest)


class _Blocks:
    """Which places lie within a function, a type or an initialiser. They are asked for in order."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._is_balanced = code.count("{") == code.count("}")  # the arms of an `#if` may each open one
        self._open: list[bool] = []
        self._at = 0

    def hold(self, at: int) -> bool:
        for brace in _BRACE.finditer(self._code, self._at, at):
            if brace[0] == "}":
                del self._open[-1:]
            else:
                lead = self._code[max(brace.start() - 100, 0) : brace.start()]
                self._open.append(any(self._open[-1:]) or not _OPENS_NO_BLOCK.search(lead))
        self._at = at
        if self._is_balanced:
            return any(self._open[-1:])
        line = self._code[self._code.rfind("\n", 0, at) + 1 : at]
        return line[:1].isspace() and not re.search(r"\w[\s*]+$", line)
