"""The registers of RISC-V, and what its instructions do to them."""

import re

from piclint.model.assembly import Instruction, Memory, Register
from piclint.model.build import Build
from piclint.model.compiler import value_of
from piclint.targets.operations import Control, LoadStoreProcessor, Operation, Row
from piclint.targets.processor import Constraint, Convention, Kernel, constraint_of, numbered

_ARGUMENTS = numbered("a", 0, 8)
_INTEGERS = ("zero", "ra", "sp", "gp", "tp", *numbered("t", 0, 3), "s0", "s1", *_ARGUMENTS)
_INTEGERS += (*numbered("s", 2, 12), *numbered("t", 3, 7))
_FLOATS = (*numbered("ft", 0, 8), "fs0", "fs1", *numbered("fa", 0, 8), *numbered("fs", 2, 12))
_FLOATS += numbered("ft", 8, 12)
_VECTORS = numbered("v", 0, 32)
_GENERAL = ("ra", *_INTEGERS[5:])
_CLASSES = dict.fromkeys("rgXpR", _GENERAL) | {"f": _FLOATS, "cr": _INTEGERS[8:16], "cf": _FLOATS[8:16]}
_CLASSES |= {"vr": _VECTORS, "vd": _VECTORS[1:], "vm": _VECTORS[:1]}
_REGISTERS = frozenset((*_INTEGERS, *_FLOATS, *_VECTORS))
_SETS_STATUS = re.compile(r"fs(csr|sr|rmi?|flagsi?)")


class RiscVProcessor(LoadStoreProcessor):
    word = 8
    general = _GENERAL
    frame_pointers = ("s0",)
    link = "ra"
    ambient = frozenset({"sp", "gp", "tp", "ra", "s0"})
    by_number = (*_INTEGERS, *_FLOATS)
    flags = frozenset()
    convention = Convention(
        frozenset(_ARGUMENTS), frozenset(_ARGUMENTS[:2]), frozenset((*_ARGUMENTS, *numbered("t", 0, 7)))
    )
    argument_order = _ARGUMENTS
    kernel = Kernel("a7", _ARGUMENTS[:6], (93, 94, 139), (214, 215, 222, 226))
    kept_vectors = frozenset(numbered("fs", 0, 12))
    has_post_index = False

    def __init__(self) -> None:
        numbers = (*numbered("x", 0, 32), *numbered("f", 0, 32))
        self.aliases = dict(zip(numbers, (*_INTEGERS, *_FLOATS), strict=True)) | {"fp": "s0"}

    def constraint(self, text: str) -> Constraint:
        return constraint_of(text, "vc", lambda name: _CLASSES.get(name, ()), "moVAgX", "insSIJKgX")

    def is_register(self, name: str) -> bool:
        return name in _REGISTERS

    def families(self, name: str) -> tuple[str, ...]:
        name = name.removesuffix(".t")
        name = self.aliases.get(name, name)
        return () if name == "zero" else (name,)

    def size_of(self, name: str) -> int | None:
        return None if name[0] == "v" else 8

    def is_vector(self, family: str) -> bool:
        return family in _FLOATS or family in _VECTORS

    def types_in(self, family: str) -> str:
        return r"v(u?int|float|bool)\d\w*_t" if family in _VECTORS else "float|double"

    def is_used_unasked(self, family: str, build: Build) -> bool:
        extensions = value_of(build.machine_flags, "-march=")[4:]
        if family in _VECTORS:
            return "v" in extensions.partition("_")[0] or "_zve" in extensions or "_v" in extensions
        return not extensions or re.search("[gfd]", extensions.partition("_")[0]) is not None

    def is_always_known(self, family: str) -> bool:
        return family not in _VECTORS

    def operation(self, instruction: Instruction) -> Operation | None:
        mnemonic, arguments = instruction.mnemonic, instruction.arguments
        row = self.row(mnemonic)
        if _SETS_STATUS.fullmatch(mnemonic) and len(arguments) == 1:
            row = Row("", frozenset())
        elif mnemonic in ("jal", "jalr", "call") and len(arguments) > 1:
            return self._linking(instruction)
        elif row and row.traits & {"load", "store"} and self._takes_scratch(instruction):
            return self._by_symbol(instruction, row)
        operation = self.described(instruction, row)
        if operation and mnemonic == "jr" and operation.reads == ("ra",):
            return operation._replace(control=Control.RETURN)
        return operation and self.completed(operation)

    def _takes_scratch(self, instruction: Instruction) -> bool:
        """`sw a0, symbol, t0`."""
        arguments = instruction.arguments
        is_plain = "." not in instruction.mnemonic and len(arguments) == 3
        return is_plain and not any(isinstance(each, Memory) for each in arguments)

    def _by_symbol(self, instruction: Instruction, row: Row) -> Operation | None:
        operation = self.described(instruction, Row((row.roles or "r") + "rw", row.traits - {"whole"}))
        if operation is None or operation.transfer is None:
            return None
        return operation._replace(transfer=operation.transfer._replace(address=instruction.arguments[1]))

    def _linking(self, instruction: Instruction) -> Operation | None:
        """With another link than `ra`, the routine has a convention of its own."""
        first = instruction.arguments[0]
        link = self.families(first.name) if isinstance(first, Register) else None
        if link not in ((), ("ra",)):
            return None
        operation = self.described(instruction, Row("w", frozenset({"call" if link else "jump"})))
        return operation and self.completed(operation)
