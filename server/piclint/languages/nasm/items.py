"""From a recorder's entries to the items of the common model."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from piclint.languages.nasm.recorder import (
    DATA_SIZES,
    PREFIXES,
    Entry,
    Recorder,
    Sort,
    full_name,
    is_mnemonic,
)
from piclint.languages.nasm.tokens import CannotFollowError, RefusedError, Token, is_name, split, text_of
from piclint.languages.nasm.values import Value, evaluate
from piclint.model.assembly import (
    Argument,
    Binary,
    Data,
    Direct,
    Expression,
    Immediate,
    Instruction,
    Item,
    Label,
    Memory,
    Modified,
    Name,
    Number,
    Opaque,
    Register,
)
from piclint.model.symbols import GOT_SYMBOL
from piclint.model.traced import Extent, Origin, Traced
from piclint.targets.x86.mnemonics import is_branch
from piclint.targets.x86.registers import is_register, needs_64_bit
from piclint.targets.x86.spellings import RIP

_MODES = frozenset(["intel"])
_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tword": 10, "oword": 16, "yword": 32, "zword": 64}
_QUALIFIERS = frozenset([*_SIZES, "short", "near", "strict", "nosplit", "rel", "abs", "to"])
_MODIFIERS = {
    32: {"..gotoff": "gotoff", "..got": "got", "..plt": "plt", "..tlsie": "indntpoff"},
    64: {"..gotoff": "gotoff", "..got": "gotpcrel", "..plt": "plt", "..gottpoff": "gottpoff"},
}
_ONLY_32_BIT = re.compile(r"(push|pop)(ad?|fd| e\w\w)|(call|jmp) e\w\w|aa[adms]|da[as]|jcxz|into")
_FPU_REGISTER = re.compile(r"st([0-7])")
_UNKNOWN_NUMBER = Binary("/", Number(1), Number(0))  # which comes to no value, and names nothing


class Written(Traced):
    """An item's text, as its macros left it."""

    __slots__ = ("entry",)

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.text = " ".join([each.text for each in entry.tokens])

    def token_at(self, index: int) -> Token:
        tokens = self.entry.tokens
        ends = list(accumulate(len(each.text) + 1 for each in tokens))
        return tokens[min(bisect_right(ends, index), len(tokens) - 1)]

    def sources(self) -> Iterator[Extent]:
        spans = (each.trail[0] for each in self.entry.tokens if each.trail)
        return ((each.file.path, each.start, each.end) for each in spans)

    def origin_at(self, index: int) -> Origin:
        trail, expansions = self.token_at(index).trail, self.entry.expansions
        inside = expansions[0].macro if expansions else None
        return Origin(trail[0] if trail else self.entry.line.span, expansions=expansions, inside=inside)


class _Parsed(NamedTuple):
    mnemonic: str
    arguments: tuple[Argument, ...]
    extents: tuple[tuple[int, int], ...]
    prefixes: tuple[str, ...]
    values: tuple[Value, ...]


class Items:
    def __init__(self, recorder: Recorder) -> None:
        self.values: dict[Item, tuple[Value, ...]] = {}  # of each instruction's arguments, in their order
        self.named: set[str] = set()
        self._recorder = recorder
        self._parsed: dict[object, _Parsed] = {}  # macros repeat most lines
        self.constants: dict[str, Value] = {}

    def item(self, entry: Entry) -> Item:
        text = Written(entry)
        here = (text, entry.section, _MODES, False)
        if entry.sort is Sort.LABEL:
            return Label(*here, entry.tokens[0].text)
        if entry.sort is Sort.OPAQUE:
            return Opaque(*here, None)
        if entry.sort is Sort.DATA:
            values = (
                self._operand(part, start, entry)[1] for part, start, _ in _parts(entry.tokens, 1) if part
            )
            return Data(*here, DATA_SIZES[entry.tokens[0].text.lower()], tuple(values))
        key = text.text, entry.is_relative, "." in text.text and entry.scope
        parsed = self._parsed.get(key) or self._parsed.setdefault(key, self._instruction(entry, text.text))
        item = Instruction(*here, *parsed[:4])
        self.values[item] = parsed.values
        return item

    def _instruction(self, entry: Entry, text: str) -> _Parsed:
        words = [each.text.lower() for each in entry.tokens]
        at = next((at for at, word in enumerate(words) if word not in PREFIXES), 0)
        if not is_mnemonic(words[at]):
            raise CannotFollowError(f"`{text[:60]}` is not understood")
        is_wide = self._recorder.bits == 64
        if _ONLY_32_BIT.fullmatch(" ".join(words)) if is_wide else any(map(needs_64_bit, words)):
            raise RefusedError(f"`{text[:60]}` is not {self._recorder.bits}-bit code")
        parts = [each for each in _parts(entry.tokens, at + 1) if not each[0] or each[0][0].text != "{"][::-1]
        found = [self._argument(part, start, entry, words[at]) for part, start, _ in parts]
        extents = tuple((start, end) for _, start, end in parts)
        arguments, values = tuple(each[0] for each in found), tuple(each[1] for each in found)
        return _Parsed(words[at], arguments, extents, tuple(words[:at]), values)

    def _argument(self, tokens: list[Token], start: int, entry: Entry, word: str) -> tuple[Argument, Value]:
        words = [each.text.lower() for each in tokens]
        value, expression = self._operand(tokens, start, entry)
        registers = sorted(filter(is_register, value.terms), key=lambda name: value.terms[name] != 1)
        if "[" not in words:
            if registers and value != Value(0, {registers[0]: 1}):
                raise RefusedError(f"`{text_of(tokens)[:60]}` is no operand")
            plain = Direct(expression) if is_branch(word) else Immediate(expression)
            return Register(registers[0]) if registers else plain, value
        if len(registers) > 2:
            raise RefusedError(f"`{text_of(tokens)[:60]}` has too many registers")
        registers.sort(key=lambda name: name[1:] != "sp")
        segment = words[words.index(":") - 1] if ":" in words else None
        is_scaled = len(registers) == 1 and value.terms[registers[0]] != 1
        slots: list[Register | None] = [None] if is_scaled else []
        base, index = [*slots, *map(Register, registers), None, None][:2]
        is_relative = "rel" in words or (
            entry.is_relative and "abs" not in words and segment not in ("fs", "gs")
        )
        if is_relative and not registers and self._recorder.bits == 64:
            base = RIP
        size = next((_SIZES[each] for each in words[: words.index("[")] if each in _SIZES), None)
        return Memory(None if expression == Number(0) else expression, base, index, segment, size), value

    def _operand(self, tokens: list[Token], start: int, entry: Entry) -> tuple[Value, Expression]:
        """What it comes to, and the same without its registers."""
        words = [each.text.lower() for each in tokens]
        end = min((words.index(word) for word in ("{", "wrt") if word in words), default=len(words))
        kept = [
            token
            for token, word, after in zip(tokens[:end], words, [*words[1:], ""], strict=False)
            if word not in _QUALIFIERS and word not in "[]:" and not (after == ":" and is_register(word))
        ]
        value = evaluate(kept, lambda text: self._value(text, entry.scope))
        expression = self._expression(value, tokens, start, entry.scope)
        if "wrt" not in words:
            return value, expression
        special, modifiers = "".join(words[words.index("wrt") + 1 :][:1]), _MODIFIERS[self._recorder.bits]
        if special == "..gotpc":
            return value, Name(GOT_SYMBOL, start, start + 1)
        if special in modifiers and (special != "..got" or "[" in words):
            at = start + sum(len(each) + 1 for each in words[: words.index(special)])
            return value, Modified(modifiers[special], expression, at, at + len(special))
        if special == "..sym" and entry.sort is Sort.DATA:
            return value, expression
        raise CannotFollowError(f"`wrt {special}` is not read")

    def _value(self, text: str, scope: str) -> Value:
        if text in ("$", "$$"):
            return Value(0, {text: 1})
        if is_register(word := _FPU_REGISTER.sub(r"st(\1)", text.lower())):
            return Value(0, {word: 1})
        recorder, name = self._recorder, full_name(text, scope)
        self.named.add(name)
        if name in recorder.constants:
            return self._constant(name)
        if name in recorder.labels or recorder.attributes.get(name, frozenset()) & {"extern", "common"}:
            if is_register(name):
                raise CannotFollowError(f"`{text}` is named like a register")
            return Value(0, {name: 1})
        raise CannotFollowError(f"`{text}` is not defined")

    def _constant(self, name: str) -> Value:
        if name not in self.constants:
            tokens, scope = self._recorder.constants[name]
            value = evaluate(tokens, lambda text: self._value(text, scope))
            if "$" in value.terms or "$$" in value.terms:  # which mean another place where it is used
                if sum(value.terms.values()):
                    raise CannotFollowError(f"`{name}` counts from `$`")
                value = Value(None)
            self.constants[name] = value
        return self.constants[name]

    def _expression(self, value: Value, tokens: list[Token], start: int, scope: str) -> Expression:
        symbols = {name: count for name, count in value.terms.items() if not is_register(name)}
        if any(abs(count) > 1 for count in symbols.values()):
            if sum(symbols.values()):
                raise CannotFollowError(f"`{text_of(tokens)[:60]}` multiplies an address")
            return _UNKNOWN_NUMBER
        terms = [
            (count, Name("." if name[0] == "$" else name, *self._extent(name, tokens, start, scope)))
            for name, count in sorted(symbols.items(), key=lambda each: -each[1])
        ]
        number = _UNKNOWN_NUMBER if value.number is None else Number(value.number)
        first: Expression = terms.pop(0)[1] if terms and terms[0][0] > 0 and value.number == 0 else number
        return reduce(lambda left, term: Binary("+" if term[0] > 0 else "-", left, term[1]), terms, first)

    def _extent(self, name: str, tokens: list[Token], start: int, scope: str) -> tuple[int, int]:
        """Of the token that brings a symbol in, which may be a name that `equ` gave to it."""
        for token in tokens:
            if token.text == name or (is_name(token.text) and name in self._meant(token.text, scope)):
                break
            start += len(token.text) + 1
        return start, start + len(token.text)

    def _meant(self, text: str, scope: str) -> Sequence[str]:
        name = full_name(text, scope)
        return list(self.constants[name].terms) if name in self.constants else [name]


def _parts(tokens: list[Token], first: int) -> Iterator[tuple[list[Token], int, int]]:
    """The operands, each with its extent in the item's text."""
    start = sum(len(each.text) + 1 for each in tokens[:first])
    for part in split(tokens[first:]):
        end = start + sum(len(each.text) + 1 for each in part)
        yield part, start, end - 1
        start = end + 2
