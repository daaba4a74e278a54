"""Carries out NASM's `%` directives and macros, and hands each line that is left to a `Recorder`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from piclint.languages.nasm.blocks import Block, Line, blocks_of, where
from piclint.languages.nasm.defines import Define, Defines
from piclint.languages.nasm.macros import Call, Macro, macro_of
from piclint.languages.nasm.recorder import Recorder
from piclint.languages.nasm.tokens import (
    CannotFollowError,
    RefusedError,
    Token,
    in_place_of,
    is_name,
    pasted,
    split,
    text_of,
    tokens_in,
)
from piclint.model.build import Macros
from piclint.model.source import SourceFile
from piclint.model.traced import Expansion

MAX_LINES = 200_000  # that are carried out, in one reading
MAX_DEPTH = 100

_VERSION = {"NASM_MAJOR": "2", "NASM_MINOR": "16", "NASM_VERSION_ID": "0x02100100", "NASM_VER": '"2.16.01"'}
_PARAMETER = re.compile(r"%\{?(0|[1-9]\d{0,8}|%[^}]+|\$+[^}]+)\}?")
_DEFINING = re.compile(r"(i?)(x?define|assign)")
_TEST = re.compile(r"(?:el)?if(n?)(|def|macro|idni?|num|id|str|empty|token|ctx)")
_HEEDLESS = ("warning", "line", "note")


class Run(NamedTuple):
    """One pass through a block."""

    depth: int
    bounds: list[int]  # how many items there were before each of its lines, and after the last


class _Exit(Exception):
    """Of `%exitrep` or `%exitmacro`."""


def bits_of(output: str) -> int:
    return 64 if output == "elf64" else 32


class Preprocessor:
    def __init__(
        self, recorder: Recorder, includes: Mapping[str, SourceFile], output: str, macros: Macros
    ) -> None:
        self.runs: dict[Block, list[Run]] = defaultdict(list)
        self.compared: set[str] = set()  # the macros whose values some `%if` used
        self.defines = Defines()
        self._recorder = recorder
        self._includes = includes
        self._macros: dict[str, list[Macro]] = defaultdict(list)  # by name in lower case, the latest first
        self._calls: list[Call] = []
        self._contexts: list[tuple[str, int]] = []
        self._counts: Counter[str] = Counter()
        self._depth = self._lines = 0
        self.line: Line | None = None  # that is being carried out
        for name, value in {**_VERSION, "OUTPUT_FORMAT": output, "BITS": str(bits_of(output))}.items():
            for spelling in (f"__{name}__", f"__?{name}?__"):
                self.defines.add(spelling, Define((), tokens_in(value)))
        for name, text in macros:
            if text is None:
                self.defines.remove(name)
            else:
                self._define("", "define", tokens_in(f"{name} {text}"))

    def run(self, block: Block) -> None:
        if self._depth > MAX_DEPTH:
            raise CannotFollowError(f"it is nested past the limit of {MAX_DEPTH} levels")
        items = self._recorder.entries
        bounds = [len(items)]
        self.runs[block].append(Run(self._depth, bounds))
        self._lines += len(block.lines) + 1
        if self._lines > MAX_LINES:
            raise CannotFollowError(f"it expands past the limit of {MAX_LINES:,} lines")
        self._depth += 1
        try:
            for line in block.lines:
                self.line = line
                (self._directive if line.word else self._code)(line)
                bounds.append(len(items))
        except _Exit as stop:
            if block.opening is None:
                raise CannotFollowError(f"`%{stop}` has nothing to leave") from None
            raise
        finally:
            self._depth -= 1

    def _substituted(self, tokens: list[Token]) -> list[Token]:
        """With the parameters and local names of the macro that is running."""
        if not any(each.text[0] == "%" for each in tokens):
            return tokens
        result: list[Token] = []
        for token in tokens:
            is_special = token.text[0] == "%" and token.text not in ("%", "%%", "%+", "%[")
            result += self._parameter(token) if is_special else (token,)
        self.defines.spend(len(result))
        while opened := [at for at, each in enumerate(result) if each.text == "%["]:
            start = opened[-1]
            end = next((at for at in range(start, len(result)) if result[at].text == "]"), len(result))
            inside = self.defines.expanded(pasted(result[start + 1 : end], by_operator=False))
            result[start : end + 1] = in_place_of(result[start], inside)
        return pasted(result, by_operator=False)

    def _parameter(self, token: Token) -> list[Token]:
        if token.text == "%00" and self._calls and self._calls[-1].label:
            return in_place_of(token, self._calls[-1].label)
        name = match[1] if (match := _PARAMETER.fullmatch(token.text)) else ""
        level = len(name) - len(name.lstrip("$"))
        if 0 < level <= len(self._contexts):
            return [token._replace(text=f"..@{self._contexts[-level][1]}.{name[level:]}")]
        if not name or level or not self._calls:
            raise CannotFollowError(f"`{token.text[:60]}` is not read")
        call = self._calls[-1]
        if name == "0":
            return [token._replace(text=str(len(call.arguments)))]
        if name[0] == "%":
            return [token._replace(text=call.prefix + name[1:])]
        return in_place_of(token, call.arguments[int(name) - 1]) if int(name) <= len(call.arguments) else []

    def _expanded(self, tokens: list[Token]) -> list[Token]:
        return self.defines.expanded(self._substituted(tokens))

    def _number(self, tokens: list[Token]) -> int:
        return self._recorder.number(self.defines.expanded(tokens))

    def _code(self, line: Line) -> None:
        tokens = self._expanded(line.tokens)
        expansions = self._calls[-1].expansions if self._calls else ()
        # A label, with or without its colon, may stand before a macro's name.
        for at in (0, 2 if tokens[1:] and tokens[1].text == ":" else 1):
            if at < len(tokens) and (macro := self._macro_for(tokens[at].text, tokens[at + 1 :])):
                label = tokens[:1] if at and macro.takes_label else []
                if at and not label:
                    self._recorder.line([tokens[0], Token(":")], line, expansions)
                self._call(macro, label, tokens[at + 1 :], line, expansions)
                return
        self._recorder.line(tokens, line, expansions)

    def _macro_for(self, name: str, rest: list[Token]) -> Macro | None:
        for macro in self._macros.get(name.lower(), ()):
            if macro.takes(name, len(split(rest))) and all(each.macro is not macro for each in self._calls):
                return macro
        return None

    def _call(
        self, macro: Macro, label: list[Token], rest: list[Token], line: Line, outer: tuple[Expansion, ...]
    ) -> None:
        self._counts[macro.name] += 1
        definition = macro.body.opening.tokens[1].trail[0] if macro.body.opening else None
        use = Expansion(macro.name, line.span, definition, outer[0].macro if outer else None)
        prefix = f"..@{macro.name}.{self._counts[macro.name]}."
        self._calls.append(Call(macro, macro.arguments(rest), prefix, (use, *outer), label))
        self._until("exitmacro", lambda: self.run(macro.body))
        self._calls.pop()

    def _until(self, word: str, action: Callable[[], None]) -> bool:
        """Whether it ran to its end."""
        try:
            action()
        except _Exit as stop:
            if str(stop) != word:
                raise CannotFollowError(f"`%{stop}` is not read here") from None
            return False
        return True

    def _directive(self, line: Line) -> None:
        word = line.word
        if word.startswith("if"):
            if arm := next(
                (each for each in line.blocks if each.opening and self._holds(each.opening)), None
            ):
                self.run(arm)
        elif word in ("error", "fatal"):
            raise RefusedError(f"it stops at `{text_of(line.tokens)[:60]}`")
        elif word in ("exitrep", "exitmacro"):
            raise _Exit(word)
        elif word not in _HEEDLESS:
            self._with_operands(line, self._substituted(line.tokens[1:]))

    def _with_operands(self, line: Line, rest: list[Token]) -> None:
        word = line.word
        if (defining := _DEFINING.fullmatch(word)) and rest:
            self._define(defining[1], defining[2], rest)
        elif word == "undef" and rest:
            self.defines.remove(rest[0].text)
        elif word in ("macro", "imacro") and rest:
            macro = macro_of(self.defines.expanded(rest), word == "imacro", line.blocks[0])
            self._macros[macro.name.lower()].insert(0, macro)
        elif word == "rep":
            for _ in range(self._number(rest)):
                if not self._until("exitrep", lambda: self.run(line.blocks[0])):
                    break
        elif word == "rotate" and self._calls and (arguments := self._calls[-1].arguments):
            by = self._number(rest) % len(arguments)
            arguments[:] = arguments[by:] + arguments[:by]
        elif word == "include" and (name := text_of(self.defines.expanded(rest))[1:-1]) in self._includes:
            self.run(blocks_of(self._includes[name]))
        elif word == "push":
            self._counts[""] += 1
            self._contexts.append((text_of(rest).lower(), self._counts[""]))
        elif word == "pop" and self._contexts:
            self._contexts.pop()
        else:
            raise CannotFollowError(f"`{text_of(line.tokens)[:60]}` is not read")

    def _define(self, any_case: str, kind: str, rest: list[Token]) -> None:
        name, body, parameters = rest[0].text, rest[1:], tuple[str, ...]()
        if kind != "assign" and body and body[0].text == "(" and not body[0].spaced:
            end = next((at for at, each in enumerate(body) if each.text == ")"), len(body))
            parameters, body = tuple(map(text_of, split(body[1:end]))), body[end + 1 :]
        is_cut = not parameters and bool(body) and not body[0].spaced and body[0].text[0].isalnum()
        if is_cut or not all(map(is_name, (name, *parameters))):
            raise CannotFollowError(f"`%{kind} {text_of(rest)[:60]}` is not read")
        if kind == "assign":
            body = tokens_in(str(self._number(body)))
        elif kind == "xdefine":
            body = self.defines.expanded(body)
        self.defines.add(name, Define(parameters, body), bool(any_case))

    def _holds(self, line: Line) -> bool:
        self.line = line
        if line.word == "else":
            return True
        test = _TEST.fullmatch(line.word)
        if test is None:
            raise CannotFollowError(f"`%{line.word}` is not read")
        return self._is_so(test[2], self._substituted(line.tokens[1:])) != bool(test[1])

    def _is_so(self, kind: str, rest: list[Token]) -> bool:
        if kind == "def":
            return any(each.text in self.defines for each in rest)
        if kind == "ctx":
            return any(each.text.lower() == name for each in rest for name, _ in self._contexts[-1:])
        self.defines.used = self.compared
        tokens = self.defines.expanded(rest)
        self.defines.used = set()
        texts = [each.text for each in tokens]
        if not kind:
            return bool(self._recorder.number(tokens))
        if kind in ("idn", "idni") and "," in texts:
            texts = [_unquoted(text.lower() if kind == "idni" else text) for text in texts]
            return texts[: texts.index(",")] == texts[texts.index(",") + 1 :]
        if kind == "macro" and len(texts) == 1:
            return any(each.takes(texts[0], each.least) for each in self._macros.get(texts[0].lower(), ()))
        first = next((text for text in texts if kind != "num" or text not in ("+", "-")), " ")
        answers = {"num": first[0].isdigit(), "id": is_name(first), "str": first[0] in "'\"`"}
        answers |= {"empty": not texts, "token": len(texts) == 1}
        if kind not in answers:
            raise CannotFollowError(f"`%if{kind} {text_of(rest)[:60]}` is not read")
        return answers[kind]


def _unquoted(text: str) -> str:
    """Strings are equal whatever their quotes."""
    return "'" + text[1:-1] if text[0] in "'\"`" else text


def located(error: CannotFollowError, line: Line | None) -> CannotFollowError:
    return type(error)(f"{where(line)}: {error}") if line else error
