"""Where fpc differs from gas, and the spellings that it accepts."""

from dataclasses import dataclass, replace

from piclint.model.assembly import Immediate, Memory, Refusal
from piclint.model.build import Build, Link
from piclint.model.dialect import Dialect
from piclint.model.references import Reference
from piclint.model.statement import Statement
from piclint.model.symbols import Kind, Use
from piclint.platforms.elf.judge import binds_locally
from piclint.targets.x86.spellings import RIP

# The others speak of C, or of gcc's contract with a template.
_RULES = {"absolute-address", "preemptible-reference", "call-without-plt", "read-only-pointer"}
_RULES |= {"got-misuse", "tls-model", "invalid-asm"}
_FETCH_GOT = "`call .L1; .L1: popl %ecx; addl $_GLOBAL_OFFSET_TABLE_+1,%ecx`"
_FOR_THREADVAR = "read `{}`, or take its address, in Pascal, and hand that over in a local or a parameter"
_FOR_TABLE = "keep the table in a Pascal typed constant, or branch with `cmp` and `je`; -Cg does not mend it"


@dataclass(frozen=True, eq=False)
class PascalBlock(Statement):
    """An `asm ... end`. Its template is the same code in the GNU assembler's words."""

    refusals: tuple[Refusal, ...] = ()  # spellings that other assemblers take, and fpc does not
    imported: frozenset[str] = frozenset()  # externals that name their library
    when: frozenset[str] = frozenset()  # the conditions around it that unknown symbols decide
    in_program: bool = False
    portable: bool = True  # False if the module uses a unit of Windows, DOS or OS/2


class PascalDialect(Dialect):
    is_translated = True
    adds_plt = False

    def __init__(self, block: PascalBlock, build: Build) -> None:
        self._block = block
        self._build = build
        self._is_wide = build.target == "x86-64"
        self.refusals = block.refusals

    def has_rule(self, rule: str) -> bool:
        return rule in _RULES

    def direct_call(self, reference: Reference) -> Reference | None:
        if reference.field.use is not Use.CALL or reference.modifier or self._build.link is not Link.SHARED:
            return None
        name = "R_X86_64_PC32" if self._is_wide else reference.relocation.name
        return replace(reference, relocation=replace(reference.relocation, name=name, kind=Kind.PC_RELATIVE))

    def message(self, rule: str, reference: Reference | None) -> str | None:
        if reference is None:
            return None
        name = reference.symbol.name
        if rule == "absolute-address" and isinstance(reference.field.argument, Immediate):
            return f"`{name}` is addressed absolutely, which leaves a text relocation or fails to link"
        if rule == "absolute-address" and not reference.symbol.function:
            return f"`{name}` is addressed absolutely, which fpc refuses under -Cg (error 7107)"
        if rule == "call-without-plt":
            bypass = f"this branch to `{name}` bypasses the PLT, which"
            if self._is_wide:
                return f"{bypass} cannot be linked into a shared library"
            return f"{bypass} leaves a text relocation on i386"
        if rule == "tls-model":
            return f"`{name}` is a threadvar, so its symbol does not lead to this thread's value"
        return None

    def advice(self, rule: str, reference: Reference | None) -> str | None:
        if reference is None:
            return f"write {_FETCH_GOT}; the `+1` is needed" if rule == "got-misuse" else None
        name, intel = reference.symbol.name, "intel" in reference.item.modes
        if reference.symbol.thread_local:
            return _FOR_THREADVAR.format(name)
        if reference.field.use is Use.DATA:
            return _FOR_TABLE
        spelling = (
            _wide_advice(reference, self._build, intel) if self._is_wide else _i386_advice(reference, intel)
        )
        return f"{spelling}; and compile every unit with -Cg"

    def conditions(self, rule: str, reference: Reference | None, given: tuple[str, ...]) -> tuple[str, ...]:
        if reference is None or not given:
            return given
        if rule == "got-misuse":
            return ("that register does not happen to hold it, which fpc does not promise",)
        is_imported = reference.symbol.name in self._block.imported and self._build.link is Link.SHARED
        return () if is_imported else given

    def doubts(self, pic_only: bool) -> tuple[str, ...]:
        doubts: tuple[str, ...] = ()
        if pic_only and self._block.in_program and "link" in self._build.assumed:
            doubts += ("this program is built position-independent",)
        if not self._block.portable and self._build.assumed & {"target", "link"}:
            doubts += ("it is built for an ELF system, though it is written for another",)
        return doubts


def _wide_advice(reference: Reference, build: Build, intel: bool) -> str:
    name, argument = reference.symbol.name, reference.field.argument
    slot = f"qword ptr [{name} wrt ..gotpcrel]" if intel else f"{name}@GOTPCREL(%rip)"
    relative = f"[rip + {name}]" if intel else f"{name}(%rip)"
    if reference.field.use is Use.CALL:
        return f"branch to `{slot}`" if intel else f"branch to `{name}@PLT`"
    if not binds_locally(reference.symbol, build):
        return f"load its address from `{slot}` into a register, and use that"
    if isinstance(argument, Memory) and (argument.base == RIP or not argument.has_register):
        return f"write `{relative}`"
    return f"take its address with `lea` from `{relative}` into a register, and use that"


def _i386_advice(reference: Reference, intel: bool) -> str:
    name = reference.symbol.name
    slot = f"[ecx].offset {name}" if intel else f"{name}@GOT(%ecx)"
    fetch = "with the GOT's address in ecx" if intel else f"after {_FETCH_GOT}"
    if reference.field.use is Use.CALL:
        return f"branch to `{'dword ptr ' if intel else '*'}{slot}`, {fetch}"
    return f"load its address from `{slot}`, {fetch}"
