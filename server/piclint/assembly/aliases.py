"""Names for registers: AT&T's `CTX = %rdi`, a bare `rdi` under `noprefix`, and ARM's `ctx .req r0`."""

import re
from collections.abc import Callable, Iterable
from typing import TypeAlias

from piclint.model.traced import Joined, StandIn, Traced

_REGISTER = re.compile(r"%[a-zA-Z]\w*")
# A word in front of another is a prefix, as `gs` is in `rep gs movsb`.
_NAME = re.compile(r"(?<=[\s,(*:])[A-Za-z_.][\w.$]*+(?!\s+\w)")
_REQUEST = re.compile(r"(?i)([\w.$]+)\s+\.req\s+(\w+)\s*")
_WORD = re.compile(r"(?<=[\s,\[{+-])[A-Za-z_][\w$]*")

IsBare: TypeAlias = Callable[[str], bool]  # whether a word is a register as it stands, with no `%`


class RegisterAliases:
    def __init__(self) -> None:
        self.registers: dict[str, str] = {}

    def _register(self, name: str, is_bare: IsBare) -> str | None:
        return f"%{name}" if is_bare(name) else self.registers.get(name)

    def assign(self, name: str, value: str, is_bare: IsBare) -> None:
        value = value.strip()
        if register := value if _REGISTER.fullmatch(value) else self._register(value, is_bare):
            self.registers[name] = register
        else:
            self.registers.pop(name, None)

    def spelt_out(self, instruction: Traced, is_bare: IsBare) -> Traced:
        """The grammar knows a register only by its `%`."""
        return _replaced(
            instruction, _NAME.finditer(instruction.text), lambda name: self._register(name, is_bare)
        )


class RequestedAliases:
    """Those of ARM and AArch64, which ignore case."""

    def __init__(self) -> None:
        self.registers: dict[str, str] = {}

    def request(self, line: str, is_register: IsBare) -> bool:
        """Whether the line is a `.req` of a known register. Any other takes the name's meaning away."""
        if not (found := _REQUEST.fullmatch(line.lower())):
            return False
        name, register = found[1], self.registers.get(found[2], found[2])
        self.drop(name)
        if not is_register(register):
            return False
        if not is_register(name):  # the assembler keeps its own names
            self.registers[name] = register
        return True

    def drop(self, name: str) -> None:
        self.registers.pop(name.lower(), None)

    def spelt_out(self, instruction: Traced, symbols: list[range]) -> Traced:
        """A symbol may have an alias's name, so the parts of the text that hold one stay."""
        words = (
            each for each in _WORD.finditer(instruction.text) if not any(each.start() in s for s in symbols)
        )
        return _replaced(instruction, words, lambda name: self.registers.get(name.lower()))


def _replaced(
    text: Traced, words: Iterable[re.Match[str]], register_of: Callable[[str], str | None]
) -> Traced:
    parts: list[Traced] = []
    position = 0
    for word in words:
        if register := register_of(word[0]):
            parts += [text.cut(position, word.start()), StandIn(register, text.cut(*word.span()))]
            position = word.end()
    return Joined([*parts, text.cut(position)]) if parts else text
