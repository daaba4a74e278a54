"""The registers of 32-bit ARM, and what its instructions do to them.

The first sixteen double registers overlap the single ones, so those are the families that make them up.
"""

import re
from collections.abc import Sequence

from piclint.model.assembly import (
    Immediate,
    Instruction,
    Memory,
    Number,
    Option,
    Placeholder,
    Register,
)
from piclint.model.build import Build
from piclint.targets.arm.spellings import CONDITION
from piclint.targets.operations import (
    FLAGS,
    Control,
    Holder,
    LoadStoreProcessor,
    Operation,
    Row,
    Transfer,
    has_lane,
    is_written_back,
)
from piclint.targets.processor import Constraint, Convention, Kernel, constraint_of, numbered

_GENERAL = (*numbered("r", 0, 13), "lr")
_SINGLES = numbered("s", 0, 32)
_CLASSES = dict.fromkeys("rgXp", _GENERAL) | {"l": _GENERAL[:8], "h": _GENERAL[8:], "k": ("sp",)}
_CLASSES |= {"w": (*_SINGLES, *numbered("d", 16, 32)), "t": _SINGLES, "x": _SINGLES[:16], "Te": _GENERAL[::2]}
_CLASSES |= {"To": _GENERAL[1:12:2]}
_REGISTER = re.compile(r"r(\d|1[0-5])|[sdq]\d\d?")
_FAMILIES = {"r13": "sp", "r14": "lr", "r15": "pc"}
_OPPOSITES = ("eq ne", "cs cc", "hs lo", "mi pl", "vs vc", "hi ls", "ge lt", "gt le")
_SENSES = {
    name: sign * number
    for number, pair in enumerate(_OPPOSITES, 1)
    for name, sign in zip(pair.split(), (1, -1), strict=True)
}
_CONDITION = re.compile(f"(?=({CONDITION}))")
_MULTIPLE = re.compile(r"(v?(?:push|pop))|[vf]?(ld|st)m(ia|ib|da|db|fd|fa|ed|ea)?[sdx]?")
_STACK_MODES = {"ld": {"fd": "ia", "ed": "ib", "fa": "da", "ea": "db"}}
_STACK_MODES["st"] = {"fd": "db", "ed": "da", "fa": "ib", "ea": "ia"}
# Their first source may be left out, and is then the destination.
_TWO_SOURCES = re.compile(
    r"(ad[dc]|s[ub][bc]|rs[bc]|and|or[rn]|eor|bic|mul|[su]div|ls[lr]|as[lr]|ror|addw|subw)s?"
    r"|v(q|r?h|p)?(add|sub)w?|v(and|bic|or[rn]|eor|tst|div|abd|n?mul|p?m(ax|in)|a?c(eq|g[et]|l[et]))"
    r"|vq?r?sh(lu?|r)|vqr?dmulh|vr(ecp|sqrt)s"
)
_BARRIER = re.compile(r"mcr\s+p15\s*,.*,\s*c7\s*,\s*(c10\s*,\s*#?[45]|c5\s*,\s*#?4)\s*")
_PAIRS = re.compile(r"(ldr|str|(ld[ra]|st[rl])ex)d")


class ArmProcessor(LoadStoreProcessor):
    word = 4
    general = _GENERAL
    frame_pointers = ("r7", "r11")  # in Thumb code, and in ARM code
    clang_addresses_apart = True
    by_number = (*_GENERAL[:13], "sp", "lr", "pc", *_SINGLES)
    link = "lr"
    ambient = frozenset({"sp", "pc", "lr", "r9", "r11"})
    flags = frozenset({FLAGS})
    declares_flags = True
    sets_flags_unasked = True  # in Thumb-1
    convention = Convention(
        frozenset(_GENERAL[:4]), frozenset(_GENERAL[:2]), frozenset({*_GENERAL[:4], "r12"})
    )
    argument_order = _GENERAL[:4]
    kernel = Kernel("r7", _GENERAL[:7], (1, 248, 119, 173), (45, 91, 125, 192))
    kept_vectors = frozenset(_SINGLES[16:])
    families_per_vector = 4
    optional = frozenset(numbered("d", 16, 32))
    has_operand_pairs = True
    preserving_calls = ("__aeabi_read_tp",)

    def __init__(self) -> None:
        names = (*numbered("a", 1, 5), *numbered("v", 1, 9), "ip", "sp", "lr", "pc")
        self.aliases = dict(zip(names, numbered("r", 0, 16), strict=True))
        self.aliases |= {"sb": "r9", "sl": "r10", "fp": "r11"}

    def constraint(self, text: str) -> Constraint:
        return constraint_of(text, "UDTP", lambda name: _CLASSES.get(name, ()), "moVQUgX", "insIJKLMjGgXDP")

    def is_register(self, name: str) -> bool:
        return _REGISTER.fullmatch(name) is not None

    def families(self, name: str) -> tuple[str, ...]:
        name = name.lower().lstrip("%")
        name = self.aliases.get(name, name)
        if not self.is_register(name) or name[0] in "rs":
            return (_FAMILIES.get(name, name),)
        number = int(name[1:])
        if name[0] == "q":
            return (*self.families(f"d{2 * number}"), *self.families(f"d{2 * number + 1}"))
        return _SINGLES[2 * number : 2 * number + 2] or (name,)

    def clobbers(self, families: Sequence[str]) -> list[str]:
        """Two singles that make up a double are named as that."""
        doubles = {single: f"d{n // 2}" for n, single in enumerate(_SINGLES) if _SINGLES[n ^ 1] in families}
        return list(dict.fromkeys(doubles.get(family, family) for family in families))

    def size_of(self, name: str) -> int | None:
        return 8 if self.families(name)[0][0] == "d" else 4

    def is_vector(self, family: str) -> bool:
        return family in _CLASSES["w"]

    def types_in(self, family: str) -> str:
        return r"\w+\dx\d+_t"

    def is_used_unasked(self, family: str, build: Build) -> bool:
        return {"-mfloat-abi=soft", "-mgeneral-regs-only"}.isdisjoint(build.machine_flags)

    def is_always_known(self, family: str) -> bool:
        return family in _SINGLES

    def operation(self, instruction: Instruction) -> Operation | None:
        stem, condition = self._split(instruction.mnemonic.partition(".")[0])
        if multiple := _MULTIPLE.fullmatch(stem):
            operation = self._multiple(instruction, multiple)
        else:
            operation = self._single(instruction, stem)
        if operation is None:
            return None
        if operation.control is Control.SYSTEM and instruction.arguments != (Immediate(Number(0)),):
            return None  # the old ABI's, or not Linux's
        operation = self.completed(self._with_control(operation))
        if condition in ("", "al"):
            return operation
        return operation._replace(
            reads=(*operation.reads, FLAGS), conditional=True, condition=_SENSES[condition]
        )

    def _split(self, word: str) -> tuple[str, str]:
        """A condition ends the mnemonic in unified syntax, and may stand inside it in divided."""
        splits = [(word[: m.start()] + word[m.start() + 2 :], m[1]) for m in _CONDITION.finditer(word, 1)]
        known = (each for each in [(word, ""), *splits] if self._is_stem(each[0]))
        return next(known, (word, ""))

    def _is_stem(self, stem: str) -> bool:
        return bool(self.row(stem) or self._setting_row(stem) or _MULTIPLE.fullmatch(stem))

    def _setting_row(self, stem: str) -> Row | None:
        row = self.row(stem[:-1]) if stem.endswith("s") and stem[0] != "v" else None
        if row is None or not row.roles or row.traits & {"load", "store"}:
            return None
        return row._replace(traits=row.traits | {"sets"})

    def _single(self, instruction: Instruction, stem: str) -> Operation | None:
        row = self.row(stem) or self._setting_row(stem)
        if row is None:
            return None
        if _PAIRS.fullmatch(stem):
            return self._pair(instruction, row)
        text = instruction.text.text.lower()
        if _BARRIER.fullmatch(text):  # before ARMv7; the register's value does not matter
            return Operation((), ())
        sources = [each for each in instruction.arguments if not isinstance(each, Option)]
        if re.search(r"\b[ac]psr(_\w*[fnq]\w*)?\b", text) or (stem == "mrc" and Register("pc") in sources):
            row = Row("w", frozenset()) if stem == "mrs" else Row("", frozenset({"sets"}))
            return self.described(instruction, row)
        if stem == "vmov":
            row = self._move(instruction)
        elif _TWO_SOURCES.fullmatch(stem) and len(sources) == 2:
            row = row._replace(roles="m")
        if stem == "vsub" and ".i" in instruction.mnemonic:
            row = row._replace(traits=frozenset({"cancels"}))
        if "rrx" in text:
            row = Row(row.roles, row.traits - {"copy", "add", "subtract", "cancels"} | {"tests"})
        return self.described(instruction, row)

    def _move(self, instruction: Instruction) -> Row:
        """`vmov r0, r1, d0` has two destinations, and `vmov d0, r0, r1` one."""
        first, count = instruction.arguments[:1], len(instruction.arguments)
        if count < 3:
            return Row("w", frozenset())
        names = [getattr(each, "name", "")[:1] or getattr(each, "modifier", "") for each in first]
        return Row("w" if count == 3 and names[0] in ("d", "P", "e", "f") else "ww", frozenset())

    def _pair(self, instruction: Instruction, row: Row) -> Operation | None:
        """The second register of a pair may be left out."""
        arguments, at = instruction.arguments, int("store" in row.traits and row.roles == "w")
        if len(arguments) < at + 2:
            return None
        first, second = arguments[at : at + 2]
        if len(arguments) > at + 2 and not isinstance(second, Memory):
            return self.described(instruction, row)
        operation = self.described(instruction, Row(row.roles[:1], row.traits - {"whole"}))
        family = self.families(first.name)[0] if isinstance(first, Register) else ""
        if operation is None or family not in _GENERAL[:-1]:
            return operation
        implied = _GENERAL[_GENERAL.index(family) + 1]
        if "load" in row.traits:
            return operation._replace(writes=(*operation.writes, implied))
        return operation._replace(reads=(*operation.reads, implied))

    def _multiple(self, instruction: Instruction, mnemonic: re.Match[str]) -> Operation | None:
        arguments, is_stack = instruction.arguments, mnemonic[1] is not None
        last = len(arguments) - 1
        base = Register("sp") if is_stack or not arguments else arguments[0]
        if (
            last != 1 - is_stack
            or not isinstance(base, Register | Placeholder)
            or has_lane(instruction, last)
        ):
            return None
        whole = self.laid_out(instruction, range(last, last + 1))
        if not whole or instruction.text.text.rstrip().endswith("^"):
            return None
        verb = mnemonic[2] or ("ld" if mnemonic[1].endswith("pop") else "st")
        mode = "fd" if is_stack else mnemonic[3] or "ia"
        mode, size = _STACK_MODES[verb].get(mode, mode), sum(size for _, size in whole)
        start = {"ia": 0, "ib": 4, "da": 4 - size, "db": -size}[mode]
        moves = is_stack or is_written_back(instruction, 0)
        advance = Immediate(Number(size if mode[0] == "i" else -size)) if moves else None
        if all(holder in _GENERAL for holder, _ in whole):  # they lie in the order of their numbers
            whole = tuple(sorted(whole, key=lambda each: _GENERAL.index(str(each[0]))))
        listed: tuple[Holder, ...] = tuple(holder for holder, _ in whole)
        loads, bases = verb == "ld", self.held(base)
        transfer = Transfer(Memory(Number(start), base), loads, not loads, whole, advance)
        return Operation(bases + listed * (not loads), listed * loads + bases * moves, transfer=transfer)

    def _with_control(self, operation: Operation) -> Operation:
        """Any write to the PC is a jump."""
        if operation.control is Control.JUMP and operation.reads == ("lr",):
            return operation._replace(control=Control.RETURN)
        return operation._replace(control=Control.JUMP) if "pc" in operation.writes else operation
