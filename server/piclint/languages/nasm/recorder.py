"""Sorts expanded lines into labels, instructions and data, and follows the assembler's own directives."""

import re
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from piclint.languages.nasm.blocks import Line
from piclint.languages.nasm.tokens import CannotFollowError, RefusedError, Token, is_name, split, text_of
from piclint.languages.nasm.values import Value, evaluate
from piclint.model.assembly import Filler
from piclint.model.symbols import Section
from piclint.model.traced import Expansion
from piclint.targets.x86.mnemonics import split_mnemonic
from piclint.targets.x86.registers import is_register

DATA_SIZES = {"db": 1, "dw": 2, "dd": 4, "dq": 8, "dt": 10, "do": 16, "ddq": 16, "dy": 32, "dz": 64}
_OF_DATA = frozenset(["data", "object"])
_UNREAD_PREFIX = re.compile(r"[ao](16|32|64)|[ao]sp|nobnd|[c-gs]s")  # each would pass for a label
PREFIXES = frozenset(["lock", "rep", "repe", "repz", "repne", "repnz", "xacquire", "xrelease", "bnd"])

_RESERVED_SIZES = {"res" + word[1:]: size for word, size in DATA_SIZES.items()}
_HEEDLESS = frozenset(["cpu", "warning", "float", "list", "sectalign", "istruc", "iend", "static"])
_DECLARING = ("global", "extern", "common")
_DIRECTIVES = _HEEDLESS | {*_DECLARING, "section", "segment", "bits", "use32", "use64", "default"}
_DIRECTIVES |= {"align", "alignb", "struc", "endstruc", "at", "times", "incbin"}
_WRITABLE = re.compile(r"\.[lt]?(data|bss)")


class Sort(Enum):
    LABEL = auto()
    INSTRUCTION = auto()
    DATA = auto()
    OPAQUE = auto()  # bytes that name nothing


class Entry(NamedTuple):
    """An item whose names are not yet looked up, since they may be defined further down."""

    sort: Sort
    tokens: list[Token]
    line: Line
    expansions: tuple[Expansion, ...]
    section: Section
    scope: str  # the label that local ones belong to
    is_relative: bool  # under `default rel`


def is_mnemonic(word: str) -> bool:
    return split_mnemonic(word) == (word, "")


def full_name(text: str, scope: str) -> str:
    return scope + text if text[0] == "." and text[1:2] != "." else text.removeprefix("$")


class Recorder:
    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.entries: list[Entry] = []
        self.constants: dict[str, tuple[list[Token], str]] = {}  # by `equ`, each with its scope
        self.attributes: dict[str, frozenset[str]] = {}
        self.labels: set[str] = set()
        self.bare_labels: set[str] = set()  # alone on a line with no colon, like an unknown instruction
        self.fillers: list[Filler] = []
        self._sections = {".text": Section(".text")}
        self._section = self._sections[".text"]
        self._scope = ""
        self._is_relative: bool | None = None
        self._structure: tuple[str, int] | None = None  # its name, and its size so far
        self._at: tuple[Line, tuple[Expansion, ...]]

    def number(self, tokens: list[Token], scope: str | None = None) -> int:
        def value_of(text: str) -> Value:
            if (name := full_name(text, self._scope if scope is None else scope)) in self.constants:
                return Value(self.number(*self.constants[name]))
            raise CannotFollowError(f"`{text}` has no value that is known here")

        number = evaluate(tokens, value_of).constant
        if number is None:
            raise CannotFollowError(f"`{text_of(tokens)[:60]}` cannot be worked out")
        return number

    def line(self, tokens: list[Token], line: Line, expansions: tuple[Expansion, ...]) -> None:
        self._at = line, expansions
        self._statement(tokens[1:-1] if tokens and tokens[0].text == "[" else tokens)

    def _add(self, sort: Sort, tokens: list[Token]) -> None:
        self.entries.append(
            Entry(sort, tokens, *self._at, self._section, self._scope, bool(self._is_relative))
        )

    def _statement(self, tokens: list[Token]) -> None:
        if not tokens:
            return
        word, second = tokens[0].text.lower(), tokens[1].text.lower() if tokens[1:] else ""
        if second == ":":
            self._labelled(tokens[0], tokens[2:])
        elif word in DATA_SIZES or word in _RESERVED_SIZES:
            self._data(word, tokens)
        elif word in _DIRECTIVES:
            self._directive(word, tokens)
        elif word in PREFIXES or is_mnemonic(word):
            self._add(Sort.OPAQUE if word in PREFIXES and not second else Sort.INSTRUCTION, tokens)
        elif _UNREAD_PREFIX.fullmatch(word) or (second and not (_starts_statement(second) and is_name(word))):
            raise CannotFollowError(f"`{text_of(tokens)[:60]}` is not understood")
        else:
            self.bare_labels.update([tokens[0].text] if not second and word[0] != "." else [])
            self._labelled(tokens[0], tokens[1:])

    def _labelled(self, label: Token, rest: list[Token]) -> None:
        name = full_name(label.text, self._scope)
        if not is_name(label.text) or name in self.labels or is_register(label.text.lower()):
            raise CannotFollowError(f"`{label.text}` cannot be defined here")
        if rest and rest[0].text.lower() == "equ":
            if text_of(rest[1:]) != "$":
                self.constants[name] = rest[1:], self._scope
                return
            rest = []
        elif label.text[0] != ".":
            self._scope = name
        if self._structure:
            self.constants[name] = [Token(str(self._structure[1]))], ""
        else:
            self.labels.add(name)
            self._add(Sort.LABEL, [label._replace(text=name)])
        self._statement(rest)

    def _data(self, word: str, tokens: list[Token]) -> None:
        if self._structure:
            size = _RESERVED_SIZES.get(word, 0) * self.number(tokens[1:])
            self._structure = self._structure[0], self._structure[1] + size
        elif word in DATA_SIZES and any(is_name(each.text) or each.text[0] == "$" for each in tokens[1:]):
            self._add(Sort.DATA, tokens)
        else:
            if word in _RESERVED_SIZES:
                with suppress(CannotFollowError):
                    size = _RESERVED_SIZES[word] * self.number(tokens[1:])
                    self.fillers.append(Filler(len(self.entries), self._section.name, size))
            self._bytes(tokens)

    def _bytes(self, tokens: list[Token]) -> None:
        """Tables are long, and one entry serves for all their lines."""
        last = self.entries[-1] if self.entries else None
        if not last or last.sort is not Sort.OPAQUE or last.section is not self._section:
            self._add(Sort.OPAQUE, tokens)

    def _directive(self, word: str, tokens: list[Token]) -> None:
        rest = tokens[1:]
        if word in _DECLARING:
            self._declare(word, rest)
        elif word in ("section", "segment") and rest:
            self._enter(text_of(rest).split())
        elif word in ("bits", "use32", "use64") and (bits := text_of(rest) or word[3:]) != str(self.bits):
            kind = CannotFollowError if bits == "16" or self.entries else RefusedError
            raise kind(f"it has {bits}-bit code in a {self.bits}-bit object")
        elif word == "default":
            self._default(text_of(rest).lower())
        elif word in ("align", "alignb") and rest:
            self._align(self.number(split(rest)[0]))
        elif word == "struc" and len(rest) == 1:
            self._structure = rest[0].text, 0
            self._labelled(rest[0], [])
        elif word == "endstruc" and self._structure:
            self.constants[self._structure[0] + "_size"] = [Token(str(self._structure[1]))], ""
            self._structure = None
        elif word == "at":
            self._statement([token for part in split(rest, 2)[1:] for token in part])
        elif word == "incbin":
            self._bytes(tokens)
        elif word == "times" and not self._structure:
            self._repeat(tokens)
        elif word not in _HEEDLESS and word not in ("bits", "use32", "use64"):
            raise CannotFollowError(f"`{text_of(tokens)[:60]}` is not understood")

    def _default(self, word: str) -> None:
        if word == "rel" and self._is_relative is None and self.bits == 64:
            code = (each for each in self.entries if each.sort is Sort.INSTRUCTION)
            if any(token.text == "[" for each in code for token in each.tokens):
                raise CannotFollowError("some versions of nasm apply `default rel` to the lines above it")
        self._is_relative = {"rel": True, "abs": False}.get(word, self._is_relative)

    def _align(self, size: int) -> None:
        if self._structure and size > 0:
            self._structure = self._structure[0], self._structure[1] + -self._structure[1] % size
        else:
            self.fillers.append(Filler(len(self.entries), self._section.name, size, alignment=size))

    def _repeat(self, tokens: list[Token]) -> None:
        start = next((at for at in range(2, len(tokens)) if _starts_statement(tokens[at].text.lower())), 0)
        if not start:
            raise CannotFollowError(f"`{text_of(tokens)[:60]}` is not understood")
        if tokens[start].text.lower() in DATA_SIZES and not any(is_name(t.text) for t in tokens[start + 1 :]):
            self._bytes(tokens)
        elif any(each.text in ("$", "$$") for each in tokens[:start]):
            self._bytes(tokens)
            self._statement(tokens[start:])
        else:
            for _ in range(min(self.number(tokens[1:start]), 2)):
                self._statement(tokens[start:])
            self._bytes(tokens)

    def _declare(self, word: str, rest: list[Token]) -> None:
        for part in filter(None, split(rest)):
            name, words = full_name(part[0].text, self._scope), {each.text.lower() for each in part[1:]}
            marks = {"global", word} | words & {"function", "weak"}
            marks |= {"hidden"} if words & {"hidden", "internal", "protected"} else set()
            marks |= {"sized"} if words & _OF_DATA and words - _OF_DATA - {":", "default"} else set()
            self.attributes[name] = self.attributes.get(name, frozenset()) | marks

    def _enter(self, words: list[str]) -> None:
        """A section keeps the flags that it was first given."""
        name, flags = words[0], {each.lower() for each in words[1:]}
        loaded = "alloc" in flags or not ("noalloc" in flags or name == ".comment")
        writable = "write" in flags or ("nowrite" not in flags and _WRITABLE.fullmatch(name) is not None)
        self._section = self._sections.setdefault(name, Section(name, loaded, writable))


def _starts_statement(word: str) -> bool:
    is_data = word in DATA_SIZES or word in _RESERVED_SIZES
    return is_data or word in PREFIXES or word in ("equ", "times", "incbin") or is_mnemonic(word)
