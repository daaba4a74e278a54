"""Reach the symbol through the GOT, with a scratch register. A thread-local becomes initial-exec.

These are the spellings of ELF alone, but they need no declaration in C and no operand for the symbol.
"""

from functools import partial

from piclint.analysis.site import Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.entering import check_reached
from piclint.fixes.editing.guarding import is_template_line
from piclint.fixes.editing.meaning import has_other_labels, has_plain_offset
from piclint.fixes.editing.neighbours import hands_over_flags
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_groups, rewrite_of_references
from piclint.fixes.labels import free_label
from piclint.fixes.x86 import addressing, rebasing, shapes
from piclint.fixes.x86.addressing import line, memory_text
from piclint.fixes.x86.rebasing import Base
from piclint.fixes.x86.rip_relative import check_reach
from piclint.fixes.x86.room import check_room
from piclint.fixes.x86.routines import routine_of
from piclint.fixes.x86.scratch import Borrowed, Scratch
from piclint.fixes.x86.stack import check_stack
from piclint.model.assembly import Direct, Immediate, Item, Memory
from piclint.model.references import Reference
from piclint.model.symbols import Binding, Kind, Use
from piclint.targets.x86 import X86
from piclint.targets.x86.effects import FLAGS
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.widths import integer_size

RARE_LABELS = 89  # few are written with a higher number

_CONDITIONS = ["a", "ae", "b", "be", "c", "e", "g", "ge", "l", "le", "o", "p", "s", "z"]
_OPPOSITES = {
    f"j{one}{each}": f"j{other}{each}" for each in _CONDITIONS for one, other in (("", "n"), ("n", ""))
}


@rewrite_of_references
def through_got(draft: Draft, references: list[Reference]) -> str | None:
    return _repair_all(draft, references, Scratch(draft)) if isinstance(draft.site.target, X86) else None


@rewrite_of_references
def through_got_saving(draft: Draft, references: list[Reference]) -> str | None:
    """The same where no register is shown to be free."""
    if not isinstance(draft.site.target, X86) or draft.site.takes_operands:
        return None
    draft.is_last_resort = True
    title = _repair_all(draft, references, Borrowed(draft))
    return title and f"{title}, saving a register"


def _spelt_together(site: Site, reference: Reference) -> list[Reference]:
    """What one `#if` can hold: the body of a macro, a line of the template, or else the statement."""

    def place(each: Reference) -> object:
        origin = each.item.text.origin_at(0)
        return origin.inside or (is_template_line(origin.span) and origin.span.place.line)

    return [each for each, _ in site.verdicts if place(each) == place(reference)] or [reference]


@rewrite_of_groups(_spelt_together)
def around_each(draft: Draft, references: list[Reference]) -> str | None:
    """i386, where a statement has no register to spare. It touches no operand, so it suits any macro."""
    if draft.site.target.name != "i386" or not draft.site.takes_operands:
        return None
    draft.is_last_resort = draft.is_for_target_alone = draft.is_for_pic_alone = True
    title = _repair_all(draft, references, Borrowed(draft))
    return title and f"{title}, saving a register, under `#if`"


def _repair_all(draft: Draft, references: list[Reference], scratch: Scratch) -> str | None:
    site = draft.site
    references = [r for r in references if r.operand is None and r.field.use is not Use.DATA]
    is_wide = site.target.pointer_size == 8
    mend = partial(repair_x86_64, draft, scratch) if is_wide else GotOnI386(draft, scratch, references).repair

    def repair(reference: Reference) -> None:
        mend(reference)
        scratch.give_back(reference)

    draft.try_each(references, repair, by_got=True)
    if not draft.repaired:
        return None
    if site.takes_operands and not draft.is_for_pic_alone:
        check_room(draft, scratch.operands_added)
    names = names_of(draft.repaired)
    if all(reference.kind.is_tls for reference in draft.repaired):
        return f"Reach {names} by initial-exec TLS"
    is_near = _is_own_label if site.target.pointer_size == 4 else lambda _, r: site.binds_locally(r.symbol)
    if all(is_near(draft, reference) for reference in draft.repaired):
        return f"Find {names} from the PC"
    return f"Reach {names} through the GOT"


def use_scratch(draft: Draft, reference: Reference, register: str) -> None:
    """The register has just been given the symbol's address, or a thread-local's offset."""
    if not shapes.is_immediate(reference):
        is_offset = reference.kind.is_tls
        rebasing.rebase(draft, reference, Base(register, is_scratch=True, is_offset=is_offset))
        return
    if not has_plain_offset(reference):
        rebasing.add_offset(draft, reference, Base(register))
        return
    if reference.addend:
        place = memory_text(reference, str(reference.addend), register)
        draft.insert_before(
            reference.item, line(reference, "lea" + "lq"[draft.registers.word // 8], place, register)
        )
    addressing.use_address(draft, reference, register)


def check_reference(draft: Draft, reference: Reference) -> None:
    shapes.check_plain(draft, reference)
    kind, argument = reference.kind, reference.field.argument
    if bool(reference.symbol.thread_local) != kind.is_tls and reference.symbol.thread_local is not None:
        raise CannotEdit("only an operand can mend a confusion of thread-local and ordinary")
    is_bare = isinstance(argument, Memory) and not (argument.segment or argument.has_register)
    is_offset = kind is Kind.TLS_LOCAL_EXEC and reference.relocation.name != "R_386_TLS_LE_32"
    instruction = shapes.instruction_of(reference)
    if is_offset and is_bare and reference.field.use is Use.ACCESS and not instruction.prefixes:
        raise CannotEdit("the access has no thread pointer")
    if kind.is_tls and not (is_offset or kind is Kind.TLS_INITIAL_EXEC_ABSOLUTE):
        raise CannotEdit("the whole TLS sequence has to be replaced")
    is_turned = instruction.mnemonic in _OPPOSITES and draft.site.target.pointer_size == 4
    if (
        isinstance(argument, Direct)
        and stem_of(instruction.mnemonic) not in ("call", "jmp")
        and not is_turned
    ):
        raise CannotEdit("a conditional branch cannot go through the GOT")


def repair_x86_64(draft: Draft, scratch: Scratch, reference: Reference) -> None:
    symbol = reference.symbol
    check_reference(draft, reference)
    check_reach(draft, reference)
    if reference.kind.is_tls:
        mnemonic, modifier = "movq", "@gottpoff"
    elif draft.site.binds_locally(symbol):
        mnemonic, modifier = "leaq", ""
    else:
        mnemonic, modifier = "movq", "@GOTPCREL"
    if modifier and not reference.kind.is_tls:
        draft.need_elf(modifier, reference)
    draft.check_spelling(reference)
    rip = "rip" if shapes.is_intel(reference) else "%%rip"
    place = memory_text(reference, symbol.name + modifier, rip)
    if modifier and _only_copies_address(draft, reference):
        _load_directly(draft, reference, "movq", place)
        return
    register = scratch.at(reference)
    draft.insert_before(reference.item, line(reference, mnemonic, place, register))
    use_scratch(draft, reference, register)


def _only_copies_address(draft: Draft, reference: Reference) -> bool:
    """Whether the instruction can itself be the one that loads the address."""
    step = draft.registers.step_of(reference.item)
    if step.stem == "lea":
        is_copy = not (shapes.indexes_of(reference) or reference.modifier)
    else:
        is_copy = step.stem in ("mov", "movq", "movabs") and isinstance(reference.field.argument, Immediate)
    is_whole = reference.addend == 0 and has_plain_offset(reference)
    return is_copy and is_whole and not (step.stores or step.in_memory)


def _load_directly(draft: Draft, reference: Reference, mnemonic: str, place: str) -> None:
    instruction = shapes.instruction_of(reference)
    if integer_size(instruction) in (None, draft.site.target.pointer_size):
        addressing.set_mnemonic(draft, instruction, mnemonic)
    else:
        addressing.widen_destination(draft, reference, mnemonic)
    draft.replace(instruction, shapes.argument_of(reference), place, reference.symbol.name)


class GotOnI386:
    def __init__(self, draft: Draft, scratch: Scratch, references: list[Reference]) -> None:
        self._draft = draft
        self._scratch = scratch
        # All the statements that use a macro must come to the same number.
        self._label = free_label(draft.site, after=RARE_LABELS * draft.is_for_pic_alone)
        # Symbols of this module all count from the GOT's address, so one fetch can serve the statement.
        all_near = all(self._is_near(each) and not _is_own_label(draft, each) for each in references)
        is_reserved = draft.site.takes_operands and not draft.is_for_pic_alone
        self._fetches_once = is_reserved and len(references) > 1 and all_near

    def repair(self, reference: Reference) -> None:
        draft, name = self._draft, reference.symbol.name
        check_reference(draft, reference)
        if shapes.is_intel(reference):
            raise CannotEdit("assemblers differ on how Intel syntax fetches the GOT's address")
        draft.check_spelling(reference)
        held = self._held(reference)
        got = "%" + self._draft.registers.name(held) if held else None
        if got is None and self._counts_from_pc(reference):
            self._from_pc(reference)
            return
        if shapes.instruction_of(reference).mnemonic in _OPPOSITES and held != "rbx":
            self._branch_around(reference, got)
            return
        if not reference.kind.is_tls:
            draft.need_elf("@GOT", reference)
        if held == "rbx" and isinstance(reference.field.argument, Direct) and reference.modifier is None:
            draft.append(reference.item, shapes.argument_of(reference), "@PLT")
        elif self._is_near(reference):
            rebasing.rebase(draft, reference, Base(got or self._fetched(reference), modifier="@GOTOFF"))
        elif reference.kind is Kind.TLS_INITIAL_EXEC_ABSOLUTE:
            rebasing.rebase(draft, reference, Base(got or self._fetched(reference), modifier="@gotntpoff"))
        elif (
            isinstance(reference.field.argument, Direct)
            and not reference.addend
            and has_plain_offset(reference)
        ):
            addressing.use_address(draft, reference, f"{name}@GOT({got or self._fetched(reference)})", name)
        else:
            register = self._scratch.at(reference) if got else self._fetched(reference)
            self._use(reference, *self._load(reference, got or register), register)

    def _held(self, reference: Reference) -> str | None:
        """The register that has the GOT's address already."""
        is_known = not (self._draft.is_for_pic_alone or routine_of(self._draft.site, reference.item).varies)
        held = self._draft.registers.got_register(reference.item) if is_known else None
        return held if isinstance(held, str) else None

    def _counts_from_pc(self, reference: Reference) -> bool:
        return _is_own_label(self._draft, reference)

    def _branch_around(self, reference: Reference, got: str | None) -> None:
        """A conditional jump cannot go through the GOT, but one that it skips can."""
        draft, jump, name = self._draft, shapes.instruction_of(reference), reference.symbol.name
        if reference.addend or not has_plain_offset(reference):
            raise CannotEdit("a conditional branch cannot go through the GOT")
        draft.need_elf("@GOT", reference)
        label = free_label(draft.site, after=self._label)
        draft.insert_before(jump, f"{_OPPOSITES[jump.mnemonic]} {label}f")
        slot = f"*{name}@GOT({got or self._fetched(reference)})"
        addressing.set_mnemonic(draft, jump, "jmp")
        draft.replace(jump, shapes.argument_of(reference), slot, name)
        draft.insert_after(jump, f"{label}:")

    def _use(self, reference: Reference, mnemonic: str, place: str, register: str) -> None:
        if _only_copies_address(self._draft, reference):
            _load_directly(self._draft, reference, mnemonic, place)
        else:
            self._draft.insert_before(reference.item, f"{mnemonic} {place}, {register}")
            use_scratch(self._draft, reference, register)

    def _from_pc(self, reference: Reference) -> None:
        """A label needs no GOT, so this is right in every object format."""
        draft, distance = self._draft, f"-{self._label}b"
        register = self._scratch.at(reference)
        self._insert_fetch(reference, self._fetch_pc(register))
        if self._is_near(reference):
            rebasing.rebase(draft, reference, Base(register, modifier=distance))
        else:
            self._use(reference, "leal", f"{reference.symbol.name}{distance}({register})", register)

    def _is_near(self, reference: Reference) -> bool:
        is_memory = isinstance(reference.field.argument, Memory) and not shapes.reads_slot(reference)
        is_local = self._draft.site.binds_locally(reference.symbol) and not reference.kind.is_tls
        is_plain = len(shapes.indexes_of(reference)) < 2 and not has_other_labels(self._draft.site, reference)
        return is_memory and is_local and is_plain

    def _load(self, reference: Reference, got: str) -> tuple[str, str]:
        """The mnemonic and the source that give the address, or a thread-local's offset."""
        name = reference.symbol.name
        if reference.kind.is_tls:
            return "movl", f"{name}@gotntpoff({got})"
        if self._draft.site.binds_locally(reference.symbol):
            return "leal", f"{name}@GOTOFF({got})"
        return "movl", f"{name}@GOT({got})"

    def _fetched(self, reference: Reference) -> str:
        """A register that has the GOT's address by the time of the reference."""
        draft, first = self._draft, self._draft.site.listing.items[0]
        item = reference.item
        if self._fetches_once and (first.section, first.modes) == (item.section, item.modes):
            check_reached(draft, reference.item)
            register = self._scratch.reserved(reference)
            if not draft.repaired:
                draft.surround(self._fetch_got(register, hands_over_flags(draft.site)), [])
            return register
        register = self._scratch.at(reference)
        self._insert_fetch(reference, self._fetch_got(register, keeps_flags(draft, item)))
        return register

    def _insert_fetch(self, reference: Reference, lines: list[str]) -> None:
        check_stack(self._draft, reference.item)
        self._draft.insert_before(reference.item, *lines)

    def _fetch_pc(self, register: str) -> list[str]:
        return [f"call {self._label}f", f"{self._label}: popl {register}"]

    def _fetch_got(self, register: str, keep_flags: bool) -> list[str]:
        distance = f"_GLOBAL_OFFSET_TABLE_+(.-{self._label}b)"
        add = f"leal {distance}({register})" if keep_flags else f"addl ${distance}"
        return [*self._fetch_pc(register), f"{add}, {register}"]


def keeps_flags(draft: Draft, item: Item) -> bool:
    """Whether code in front of an item must leave the flags alone."""
    routine = routine_of(draft.site, item)
    return (
        draft.is_for_pic_alone
        or routine.varies
        or hands_over_flags(draft.site)
        or not FLAGS.isdisjoint(routine.code.maybe_live[draft.site.listing.positions[item]])
    )


def _is_own_label(draft: Draft, reference: Reference) -> bool:
    is_defined = draft.site.listing.label(reference.symbol.name, reference.item) is not None
    return is_defined and reference.modifier is None and reference.symbol.binding is Binding.LOCAL
