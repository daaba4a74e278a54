"""What a register must hold for a reference to be made from it."""

from typing import NamedTuple

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.source import CannotEdit
from piclint.languages.nasm.values import Value
from piclint.model.assembly import Instruction, Memory, Register
from piclint.model.symbols import Kind
from piclint.targets.x86.registers import GENERAL, is_register
from piclint.targets.x86.widths import register_size

_TAKE_A_REGISTER = frozenset(["mov", "push", "add", "sub", "cmp", "call", "jmp"])


class Base(NamedTuple):
    """A symbol's address plus an offset, or with no symbol the PC, which serves all the module's own."""

    symbol: str = ""
    offset: int = 0
    from_got: bool = False
    added: str = ""  # a register of the address, which then has room for this one

    @property
    def address(self) -> str:
        return self.symbol + f"{self.offset:+}" * bool(self.offset) + f"+{self.added}" * bool(self.added)


def value_of(code: Assembled, fault: Faulty) -> Value:
    return code.reading.values[fault.reference.item][fault.reference.field.position]


def base_for(code: Assembled, fault: Faulty) -> Base:
    """Raises `CannotEdit`."""
    reference, word = fault.reference, code.site.target.pointer_size
    item, name, argument = reference.item, reference.symbol.name, reference.field.argument
    if not isinstance(item, Instruction):
        raise CannotEdit("the table shares its section with code, or its section is named by a macro")
    value, from_got = value_of(code, fault), not code.site.binds_locally(reference.symbol)
    registers = {each: count for each, count in value.terms.items() if is_register(each)}
    is_plain = reference.modifier is None and len(value.terms) == len(registers) + 1
    if not is_plain or reference.kind not in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW, Kind.PC_RELATIVE):
        raise CannotEdit("it is more than a symbol and an offset")
    if name.startswith("..@") and (word == 8 or not isinstance(argument, Memory)):
        raise CannotEdit("its label is a macro's own")
    if isinstance(argument, Memory):
        if any(GENERAL[each].size != word for each in registers if each in GENERAL):
            raise CannotEdit("its index is narrower than an address")
        if argument.segment or {"byte", "word"} & {*item.text.text.lower().partition("[")[2].split()}:
            raise CannotEdit("the address has a segment or a size of its own")
        if len(registers) > 1 or not set(registers.values()) <= {1, 2, 4, 8}:
            added = next((each for each, scale in registers.items() if scale % 2 and each != "esp"), None)
            if from_got or word == 8 or added is None or name.startswith("..@"):
                raise CannotEdit("the address has no room for another register")
            return Base(name, added=added)
        return Base(name, 0, from_got) if from_got or word == 8 else Base()
    sizes = {register_size(each) for each in item.arguments if isinstance(each, Register)}
    sizes |= {each.size for each in item.arguments if isinstance(each, Memory)}
    if item.mnemonic not in _TAKE_A_REGISTER or sizes - {word} or value.number is None:
        raise CannotEdit(f"this `{item.mnemonic}` cannot take the address from a register")
    if value.number and (from_got or word == 8):
        raise CannotEdit("an offset is added to the address")
    return Base(name, value.number, from_got)
