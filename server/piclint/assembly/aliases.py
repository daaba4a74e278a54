"""In AT&T syntax, `CTX = %rdi` makes a name stand for a register."""

import re

from piclint.model.traced import Joined, StandIn, Traced

_REGISTER = re.compile(r"%[a-zA-Z]\w*")
_NAME = re.compile(r"(?<=[\s,(*:])[A-Za-z_.][\w.$]*")


class RegisterAliases:
    def __init__(self) -> None:
        self.registers: dict[str, str] = {}

    def assign(self, name: str, value: str) -> None:
        value = value.strip()
        if register := value if _REGISTER.fullmatch(value) else self.registers.get(value):
            self.registers[name] = register
        else:
            self.registers.pop(name, None)

    def spelt_out(self, instruction: Traced) -> Traced:
        """The grammar knows a register only by its `%`."""
        parts: list[Traced] = []
        position = 0
        for name in _NAME.finditer(instruction.text):
            if register := self.registers.get(name[0]):
                parts += [
                    instruction.cut(position, name.start()),
                    StandIn(register, instruction.cut(*name.span())),
                ]
                position = name.end()
        return Joined([*parts, instruction.cut(position)]) if parts else instruction
