"""In AT&T syntax, `CTX = %rdi` makes a name stand for a register, and `noprefix` lets `rdi` do so."""

import re
from collections.abc import Callable
from typing import TypeAlias

from piclint.model.traced import Joined, StandIn, Traced

_REGISTER = re.compile(r"%[a-zA-Z]\w*")
# A word in front of another is a prefix, as `gs` is in `rep gs movsb`.
_NAME = re.compile(r"(?<=[\s,(*:])[A-Za-z_.][\w.$]*+(?!\s+\w)")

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
        parts: list[Traced] = []
        position = 0
        for name in _NAME.finditer(instruction.text):
            if register := self._register(name[0], is_bare):
                parts += [
                    instruction.cut(position, name.start()),
                    StandIn(register, instruction.cut(*name.span())),
                ]
                position = name.end()
        return Joined([*parts, instruction.cut(position)]) if parts else instruction
