"""Assembly that may call a routine without spelling its name: through a pointer, or by macros."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set

from piclint.languages import NASM, C, dialects, language_of
from piclint.model.source import SourceFile
from piclint.preprocessor.macros import word_set
from piclint.preprocessor.tokens import masked, plain_lines, without_comments

MAX_PIECES = 4  # of a name that macros put together

DEFINE = re.compile(r"#\s*define\s+(\w+)((?:\\ ?\n|.)*)")
_BRANCHES = ("call", "calll", "callq", "tcall", "ncall", "jal", "jalr", "CALL", "jmp", "jmpl", "jmpq", "JMP")
_ANY_BRANCH = re.compile(
    r"(?i)(?:\b|\\[nt])(call[lq]?|jalr?|jmp[lq]?)[ \t]+(?!\w*\s*[=(]\s*\W)((?:[^\n;\\]|\\(?![nt]\W))*)"
)
_POINTER = re.compile(r'(?i)[*%\["\\]|([er]\w\w?|[ast]\d+)$|(near|[dq]word)\b')
_PASTING = re.compile(r"##|%\+|\.altmacro|%deftok|%\[|\w\\\w|\\\(\)|\w%[\d{]|%\d+[A-Za-z_]|\\\w+\\")
_PIECE = re.compile(r"(\w+)(?:\s*##|\s*%\+|\\|%[\d{\[])|(?:##\s*|%\+\s*|\\\(\)|%\d+|[}\]])(\w+)")


def is_c(file: SourceFile) -> bool:
    """An included file may be assembly, whatever its suffix."""
    if language_of(file.path) is not C:
        return False
    text = file.text
    if not file.path.endswith((".inc", ".h")) or "__ASSEMBL" in text or dialects.has_inline_asm(text):
        return True
    return not (dialects.is_gas(text) or (file.path.endswith(".inc") and dialects.is_nasm(text)))


def uncommented(file: SourceFile) -> str:
    text = plain_lines(file.text)
    return re.sub(r";.*", "", text) if language_of(file.path) is NASM else without_comments(text)


class HiddenCallers:
    """Each is given as the path of its file."""

    def __init__(self) -> None:
        self.by_pointer: set[str] = set()
        self.jumping: set[str] = set()  # through a pointer
        self._parts: dict[str, str] = {}  # what calls name in part
        self._words: dict[str, Set[str]] = {}  # of each assembly file
        self._pieces: set[str] = set()  # what macros paste to their arguments
        self._headers: dict[str, str] = {}  # the text of each, by its name
        self._included: dict[str, set[str]] = defaultdict(set)  # by the name of a header, the assembly files
        self._named: dict[str, set[str]] = defaultdict(set)  # by file, the words in the macros that it uses
        self._pastes = False

    def read(self, file: SourceFile, in_c: bool) -> None:
        language, words = language_of(file.path), word_set(file.text)
        if language is not None and not words.isdisjoint(_BRANCHES):
            self._read_branches(file, in_c)
        if in_c and file.path.endswith((".h", ".inc")) and "define" in words:
            self._headers[file.path.rpartition("/")[2]] = file.text
        elif not in_c and (language is not None or file.path.endswith(".mac")):
            self._words[file.path] = words
            self._read_macros(uncommented(file))
            for name in re.findall(r'#\s*include\s*["<](?:.*/)?([^/">\n]+)', file.text):
                self._included[name].add(file.path)

    def _read_branches(self, file: SourceFile, in_c: bool) -> None:
        text = uncommented(file) if language_of(file.path) is NASM else plain_lines(file.text)
        if in_c and "asm" not in text:
            return
        code = masked(text)
        for branch in _ANY_BRANCH.finditer(text):
            if code[branch.start(2) - 1] != ('"' if in_c else text[branch.start(2) - 1]):
                continue
            target, is_jump = branch[2].strip(), branch[1].lower().startswith("jmp")
            if _POINTER.match(target) and not (is_jump and target.startswith(("%%", "\\")) and not in_c):
                (self.jumping if is_jump else self.by_pointer).add(file.path)
            elif not is_jump and (pasted := re.match(r'(\w+)(?:"\s*[#\w]|\s*##|\\\w)|\w+\((\w+)', target)):
                self._parts[pasted[1] or pasted[2]] = file.path

    def _read_macros(self, text: str) -> None:
        if _PASTING.search(text):
            self._pastes = True
            self._pieces.update(first or last for first, last in _PIECE.findall(text))

    def follow_includes(self) -> None:
        """Once all the files are read."""
        for header in self._included.keys() & self._headers.keys():
            self._read_macros(self._headers[header])
            for macro, body in DEFINE.findall(self._headers[header]):
                for path in (each for each in self._included[header] if macro in self._words[each]):
                    self._named[path] |= word_set(body)

    def by_part(self, name: str) -> Iterator[str]:
        return (path for part, path in self._parts.items() if part in name)

    def by_macros(self, name: str) -> Iterator[str]:
        """The files that use a header's macro which names it, or have the words to put it together."""
        for path, words in self._words.items():
            named = self._named[path]
            if name in named or (
                self._pastes and self._joins(name, words | named if named else words, MAX_PIECES)
            ):
                yield path

    def _joins(self, name: str, words: Set[str], most: int) -> bool:
        """Whether it is two or more pieces. A counter may give any number."""

        def is_piece(text: str) -> bool:
            return text in words or text in self._pieces or text.isdigit()

        rests = (name[at:] for at in range(1, len(name)) if is_piece(name[:at]))
        return any(is_piece(rest) or (most > 2 and self._joins(rest, words, most - 1)) for rest in rests)
