"""The registers of AArch64, and what its instructions do to them."""

import re

from piclint.model.assembly import Direct, Immediate, Instruction, Number, Register
from piclint.model.build import Build
from piclint.targets.operations import FLAGS, Control, LoadStoreProcessor, Operation, Row
from piclint.targets.processor import Constraint, Convention, Kernel, constraint_of, numbered

_GENERAL = numbered("x", 0, 31)
_CLASSES = {"r": _GENERAL, "g": _GENERAL, "X": _GENERAL, "p": _GENERAL, "k": ("sp",)}
_CLASSES |= {"w": numbered("v", 0, 32), "x": numbered("v", 0, 16), "y": numbered("v", 0, 8)}
_CLASSES |= {"Up": numbered("p", 0, 16), "Uc": numbered("x", 8, 16)}
_REGISTER = re.compile(r"([xwrvzbhsdqp])(\d\d?)|w?sp|[xw]zr")
_RANDOM_NUMBERS = {"rndr", "rndrrs", "s3_3_c2_c4_0", "s3_3_c2_c4_1"}  # the flags tell of success
_MATRIX = re.compile(r"\bz(a|a\d+[hv]?|t0)\b", re.IGNORECASE)
_SIZES = {"x": 8, "d": 8, "q": 16, "v": 16}


class AArch64Processor(LoadStoreProcessor):
    word = 8
    general = _GENERAL
    frame_pointers = ("x29",)
    lends_frame_pointer = clang_addresses_apart = True
    by_number = (*numbered("x", 0, 31), "sp", *numbered("v", 0, 32))
    link = "x30"
    ambient = frozenset({"sp", "x18", "x29", "x30"})
    flags = frozenset({FLAGS})
    declares_flags = True
    convention = Convention(frozenset(_GENERAL[:9]), frozenset(_GENERAL[:2]), frozenset(_GENERAL[:19]))
    argument_order = _GENERAL[:8]
    kernel = Kernel("x8", _GENERAL[:6], (93, 94, 139), (214, 215, 222, 226))
    kept_vectors = frozenset(numbered("v", 8, 16))

    def __init__(self) -> None:
        self.aliases = {"fp": "x29", "lr": "x30", "ip0": "x16", "ip1": "x17"}

    def constraint(self, text: str) -> Constraint:
        # Names that start with U have three letters, of which the second tells the kind.
        text = re.sub(r"^[^[]*", lambda m: re.sub(r"(U[pc])\w", r"\1", re.sub(r"U[mt]\w", "m", m[0])), text)
        return constraint_of(text, "UD", lambda name: _CLASSES.get(name, ()), "moVQgX", "insSIJKLMNYZgXD")

    def is_register(self, name: str) -> bool:
        return _REGISTER.fullmatch(name) is not None

    def families(self, name: str) -> tuple[str, ...]:
        name = re.split("[./]", name.lower())[0]
        found = _REGISTER.fullmatch(name := self.aliases.get(name, name))
        if found is None or found[1] is None:
            return () if name.endswith("zr") else (name.removeprefix("w"),)
        return (("x" if found[1] in "xwr" else "p" if found[1] == "p" else "v") + found[2],)

    def spellings(self, family: str) -> list[str]:
        return [*super().spellings(family), "w" + family[1:], "r" + family[1:]]

    def size_of(self, name: str) -> int | None:
        return 8 if name in ("sp", "fp", "lr") else _SIZES.get(name[0])

    def is_vector(self, family: str) -> bool:
        return family[0] in "vp" and family[1:].isdigit()

    def types_in(self, family: str) -> str:
        return r"sv\w+_t" if family[0] == "p" else r"\w+\dx\d+_t|sv\w+_t"

    def is_used_unasked(self, family: str, build: Build) -> bool:
        if family[0] == "p":
            return any("sve" in flag or "armv9" in flag for flag in build.machine_flags)
        return "-mgeneral-regs-only" not in build.machine_flags

    def is_always_known(self, family: str) -> bool:
        return family[0] == "v"

    def operation(self, instruction: Instruction) -> Operation | None:
        row = self._refined(instruction, self.row(instruction.mnemonic))
        operation = self.described(instruction, row)
        if operation is None:
            return None
        first = instruction.arguments[0] if instruction.arguments else None
        if operation.control is Control.SYSTEM and first != Immediate(Number(0)):
            return None  # another kernel's
        if instruction.mnemonic == "br" and operation.reads == (self.link,):
            return operation._replace(control=Control.RETURN)
        is_predicated = any(getattr(each, "name", "").endswith("/m") for each in instruction.arguments)
        return self.completed(operation._replace(merges=operation.merges or is_predicated))

    def _refined(self, instruction: Instruction, row: Row | None) -> Row | None:
        """For the forms whose arguments change what the mnemonic does."""
        mnemonic, arguments = instruction.mnemonic, instruction.arguments
        words = [getattr(each.value, "text", "").lower() for each in arguments if isinstance(each, Direct)]
        if _MATRIX.search(instruction.text.text):
            return None
        if row and "nzcv" in words:
            return row._replace(traits=frozenset({"sets" if mnemonic == "msr" else "tests"}))
        if row and mnemonic == "mrs" and not _RANDOM_NUMBERS.isdisjoint(words):
            return row._replace(traits=frozenset({"sets"}))
        if mnemonic in ("orr", "bic") and len(arguments) > 1 and isinstance(arguments[1], Immediate):
            return Row("m", frozenset())
        is_scalable = bool(arguments) and isinstance(arguments[0], Register) and arguments[0].name[0] in "zp"
        if row and is_scalable and row.traits & {"whole", "copy"}:
            return row._replace(traits=row.traits - {"whole", "copy"})
        return row
