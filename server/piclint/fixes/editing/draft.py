"""The edits that one strategy makes to one statement's template and operand lists."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, count, pairwise

from piclint.analysis.registers import Registers
from piclint.analysis.site import Site
from piclint.fixes.editing import respelling
from piclint.fixes.editing.captures import capture_doubts
from piclint.fixes.editing.distances import far_doubts, rebinding_doubts
from piclint.fixes.editing.encoded import encoded_doubt
from piclint.fixes.editing.formats import is_for_elf
from piclint.fixes.editing.functions import compound_literal
from piclint.fixes.editing.guarding import guarded
from piclint.fixes.editing.lengths import length_doubt, length_premises
from piclint.fixes.editing.lists import CLOBBERS, INPUTS, OUTPUTS, Lists, extent_of, is_in_every_branch_of
from piclint.fixes.editing.macros import (
    can_be_dropped,
    may_add_suffix,
    may_hold_percent,
    only_decorates,
    varying_in,
)
from piclint.fixes.editing.meaning import doubts_of_spelling, is_address
from piclint.fixes.editing.neighbours import is_entered_by_others, jumps_across, shares_state
from piclint.fixes.editing.numbering import Numbering
from piclint.fixes.editing.plt import plt_doubt, plt_premises
from piclint.fixes.editing.prefixes import follows_prefix_byte, start_of_prefixes
from piclint.fixes.editing.reach import reach_doubt
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.sharing import sharing_in, uses_to_account_for
from piclint.fixes.editing.source import CannotEdit, conditionals_in
from piclint.fixes.editing.syntaxes import may_also_be_intel
from piclint.fixes.editing.types import is_number
from piclint.fixes.editing.vetoes import vetoes
from piclint.model.assembly import UNIQUE_NUMBER, Instruction, Item, with_operands
from piclint.model.findings import Edit, Fact, Mark, Premise, Proposal, Switch
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import MAX_OPERANDS, Form, Operand
from piclint.model.traced import Origin, Traced


class Draft:
    """New assembly text is given as extended asm writes it, with `%%eax` and `%[name]`, in every form of
    statement. `old` is cut from the text of `item`. Each method raises `CannotEdit` if the source does not
    allow the edit.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.doubts: list[str] = []
        self.uses_parameters = False  # an operand names a macro's parameter, whose argument must stay
        self.also_right_on: tuple[str, ...] = ()  # other targets
        self.refused: dict[Reference, str] = {}
        self.repaired: list[Reference] = []
        self.early: list[Operand] = []  # the outputs that were given `&`
        self.additions: tuple[list[str], list[str], list[str]] = ([], [], [])  # outputs, inputs, clobbers
        self.premises: list[Premise] = []
        self.is_for_target_alone = False  # it is wrong on any other, even where the old text is not
        self.is_last_resort = False
        self.can_be_guarded = True
        self.is_for_pic_alone = False  # it is slower than the old text, so other builds keep that
        self._elf_only: list[str] = []  # the doubts that an `#if` for ELF would lift
        self._harmless: list[Change] = []
        self._spare: list[Change] = []  # those of the changes that only widen the operand lists
        self._statement = site.statement
        self._template = site.statement.template
        self._sharing = sharing_in(site)
        self._numbering = Numbering(site, self._is_replaced)
        self._changes: list[Change] = []
        self._replaced: list[range] = []  # of the template
        self._repeated: list[tuple[Change, int]] = []  # each with how often the assembler reads its line

    @property
    def registers(self) -> Registers:
        assert self.site.registers is not None  # only x86 strategies ask
        return self.site.registers

    def doubt(self, reason: str) -> None:
        """Make the fix unsafe. The reason completes "no safe fix: ..."."""
        self.doubts.append(reason)

    def count_on(self, fact: Fact, name: str) -> None:
        """The fix is safe only if the tree bears this out."""
        self.premises.append(Premise(fact, name))

    # The template

    def replace(
        self, item: Item, old: Traced, new: str, name: str | None = None, keeps_length: bool = False
    ) -> None:
        """`name` is a symbol that both texts hold, so that a macro's parameter can go on spelling it."""
        start, end = self.extent(old)
        self._replaced.append(range(start, end))
        change = respelling.replaced(self._template, start, end, new, name, not self.uses_parameters)
        self._note(item, start, change, None if keeps_length else False)

    def append(self, item: Item, old: Traced, new: str) -> None:
        start, end = self.extent(old)
        self._note(item, start, respelling.inserted(self._template, end, new))

    def prepend(self, item: Item, old: Traced, new: str) -> None:
        start, _ = self.extent(old)
        self._note(item, start, respelling.in_front_of_macros(self._template, start, new))

    def insert_before(self, item: Item, *lines: str) -> None:
        """After the item's labels, and before its prefixes."""
        start, _ = self.extent(item.text.cut(0, 1))
        if isinstance(item, Instruction) and item.prefixes:
            start = start_of_prefixes(self._template.text, start)
        if follows_prefix_byte(self.site, item):
            self.doubt(
                "the `.byte` in front of the instruction may be its prefix, and new code would part them"
            )
        self._note(
            item, start, respelling.lines_before(self._template, start, _styled(lines, item)), grows=True
        )

    def insert_after(self, item: Item, *lines: str) -> None:
        start, end = self.extent(item.text.cut(len(item.text.text) - 1))
        self._note(item, start, respelling.lines_after(self._template, end, _styled(lines, item)), grows=True)

    def surround(self, first: list[str], last: list[str]) -> None:
        """Put lines at the very start and the very end of the template."""
        if conditionals_in(extent_of(self._statement)):
            self.doubt("the template may start or end otherwise in another branch of `#if`")
        if not self.site.listing.items:
            raise CannotEdit("the template is empty, so the register itself is what it is for")
        start = len(self._template.text) - len(self._template.text.lstrip())
        self._changes.append(respelling.lines_before(self._template, start, first))
        self._changes += [respelling.lines_at_end(self._template, last)] if last else []

    def rewrite(self, start: int, end: int, new: str) -> None:
        """Replace part of the template that is in no item, such as a directive."""
        self._replaced.append(range(start, end))
        self._changes.append(respelling.replaced(self._template, start, end, new))

    def text_of(self, old: Traced) -> str:
        """Some of an item's text, for use in new text."""
        start, end = self.extent(old)
        text = self._template.text[start:end]
        if macro := varying_in(self.site, self._template.cut(start, end)):
            self.doubt(f"`{macro}` may stand for something else in another build")
        return text if self._statement.form is Form.EXTENDED else text.replace("%", "%%")

    def mentions(self, operand: Operand) -> int:
        """How often the template names an operand."""
        number = self._statement.operands.index(operand)
        found = re.findall(rf"%%|(%(?:cc|[a-zA-Z])?(?:{number}\b|\[{operand.name}\]))", self._template.text)
        return sum(map(bool, found))

    def check_spelling(self, reference: Reference, is_added_to: bool = False) -> None:
        """For a strategy that writes out the symbol, or adds to it. A macro that spells it may do so too."""
        for macro in respelling.wrappers(self._template, *self.extent(reference.text))[-1:]:
            reason = f"`{macro.macro}` may spell the symbol otherwise in another build"
            if not can_be_dropped(self.site, macro.macro, macro.use.file.path) or (
                is_added_to and may_add_suffix(self.site, macro.macro)
            ):
                self.doubt(reason)
            elif not is_added_to and macro.definition and only_decorates(self.site, macro.macro):
                self._need_elf(reason, reference)  # where names have no prefix

    def need_elf(self, spelling: str, reference: Reference) -> None:
        """The fix needs an `#if`, unless the code is known to be for ELF alone."""
        reason = f"`{spelling}` is for ELF alone, and nothing keeps this code from Windows or Darwin"
        self._need_elf(reason, reference)

    def _need_elf(self, reason: str, reference: Reference) -> None:
        if not (self.doubts or is_for_elf(self.site, reference)):
            self._elf_only.append(reason)

    def extent(self, text: Traced) -> tuple[int, int]:
        """Where some of an item's text stands in the template."""
        extents = [text.extent_in(self._template, index) for index in range(len(text.text))]
        found = [extent for extent in extents if extent is not None]
        steps = pairwise(found)
        if not found or len(found) < len(extents) or any(b != a and b[0] != a[1] for a, b in steps):
            raise CannotEdit("an assembler macro puts its text together from pieces")
        return found[0][0], found[-1][1]

    def _note(self, item: Item, start: int, change: Change, grows: bool | None = False) -> None:
        """`grows` is None for a change that keeps the length, and True for one that adds instructions."""
        if isinstance(item, Instruction) and grows is not None:
            self._check_length(item, grows or ";" in change.text)
        self._changes.append(change)
        self._repeated.append((change, self._sharing.readings(item)))
        if self._sharing.is_macro_argument(item, start):
            self.doubt("it is an argument of an assembler macro, which may use it in other ways too")

    def _check_length(self, instruction: Instruction, grows: bool) -> None:
        site = self.site
        if (
            reason := length_doubt(site, instruction)
            or reach_doubt(site, instruction, grows)
            or plt_doubt(site)
            or encoded_doubt(site, instruction, grows)
        ):
            self.doubt(reason)
        if not site.takes_operands and jumps_across(site):
            self.doubt("the asm statements around it may count on its length")
        self.premises += length_premises(site, instruction) | plt_premises(site)

    def _is_replaced(self, index: int) -> bool:
        return any(index in replaced for replaced in self._replaced)

    def try_each(
        self, references: Iterable[Reference], repair: Callable[[Reference], object], by_got: bool = False
    ) -> None:
        """Sort references into `repaired` and `refused`, with no trace of the edits for the latter."""
        for reference in references:
            lists = (self.doubts, self.early, self._changes, self._harmless, self._replaced, self._repeated)
            lengths = [(each, len(each)) for each in (*lists, self.premises, self._elf_only, *self.additions)]
            try:
                repair(reference)
                self.doubts += doubts_of_spelling(self.site, reference)
                self.doubts += far_doubts(self.site, reference)
                self.doubts += rebinding_doubts(self.site, reference)
                self.premises += is_address(self.site, reference, by_got)
                self.repaired.append(reference)
            except CannotEdit as error:
                self.refused[reference] = str(error)
                for each, length in lengths:
                    del each[length:]

    # The operand lists

    def add_input(self, name: str, constraint: str, expression: str) -> str:
        """Returns the operand's name, which differs from `name` if that is taken."""
        return self._add(INPUTS, name, constraint, expression)

    def add_output(self, name: str, constraint: str, expression: str) -> str:
        return self._add(OUTPUTS, name, constraint, expression)

    def _add(self, section: int, name: str, constraint: str, expression: str) -> str:
        self._need_operands()
        for entry in self.additions[section]:
            if entry.endswith(f'] "{constraint}"({expression})') and entry.startswith(f"[{name}"):
                return entry[1:].partition("]")[0]
        taken = {o.name for o in self._statement.operands} | {label.text for label in self._statement.labels}
        taken |= {entry[1:].partition("]")[0] for each in self.additions for entry in each}
        names = chain([name], (f"{name}{number}" for number in count(2)))
        name = next(n for n in names if n not in taken and not self.site.text.definitions(n))
        self.additions[section].append(f'[{name}] "{constraint}"({expression})')
        return name

    def compound_literal(self, type_: str, value: str) -> str:
        self.count_on(Fact.BUILT_WITHOUT, Switch.CXX)
        return compound_literal(self.site, type_, value)

    def add_clobber(self, name: str) -> None:
        self._need_operands()
        present = {clobber.text.lstrip("%") for clobber in self._statement.clobbers}
        if name not in present and f'"{name}"' not in self.additions[CLOBBERS]:
            self.additions[CLOBBERS].append(f'"{name}"')

    def make_early(self, operand: Operand) -> None:
        """Give an output `&`."""
        if "," in operand.constraint.text:
            raise CannotEdit("an output with several alternatives would need `&`")
        if "&" not in operand.constraint.text and operand not in self.early and not self._is_held(operand):
            self.early.append(operand)
            self._changes.append(respelling.inserted(operand.constraint, 1, "&"))
            self._spare.append(self._changes[-1])

    def _is_held(self, operand: Operand) -> bool:
        """As with "=a" and "a", where `&` is refused. No address can then join an input that is a number."""
        slots = self.site.usage.operands.slots
        cells = set(slots[self._statement.operands.index(operand)].cells)
        inputs = (each for each in slots if not each.output and not each.operand.is_matching)
        rivals = [each for each in inputs if cells.intersection(each.cells)]
        is_filled = cells <= {cell for each in rivals for cell in each.cells}
        if rivals and not (is_filled and all(is_number(self.site, each.operand) for each in rivals)):
            raise CannotEdit("an output would need `&`, but an input asks for the same register")
        return bool(rivals)

    def change(self, span: Span, text: str, anchor: Origin, harmless: bool = False) -> None:
        """Any other edit. A harmless one is right for every statement that shares the text."""
        (self._harmless if harmless else self._changes).append(Change(span, text, anchor))

    def respell(self, old: Traced, new: str) -> None:
        """Replace all of a constraint or a clobber."""
        self._changes.append(respelling.within_literal(old, new))

    @property
    def can_add_output(self) -> bool:
        return self._numbering.can_add_output

    def _need_operands(self) -> None:
        if not self.site.takes_operands:
            raise CannotEdit("asm in a naked function or outside any function can have no operands")

    # The result

    def proposal(self, strategy: str, title: str) -> Proposal:
        statement = self._statement
        self._map_texts(lambda text: text.replace(UNIQUE_NUMBER, "%="))  # in a label's name
        if self._repeated and may_also_be_intel(self.site):
            self.count_on(Fact.BUILT_WITHOUT, Switch.INTEL_SYNTAX)
        if any(self.additions):
            self._extend()
        elif statement.form is not Form.EXTENDED:
            self._map_texts(lambda text: text.replace("%%", "%"))
        self._sharing.check(self._changes, self._repeated)
        self.doubts += vetoes(self.site, self._changes)
        self.doubts += capture_doubts(self.site, [*self._changes, *self._harmless])
        doubts = [*self.doubts, *self._elf_only[:1]]
        plain = self._proposal(strategy, title, self._changes, self._harmless, doubts)
        is_sure = len(plain.doubts) == len(self._elf_only[:1])
        copy = (
            guarded(self.site, [*self._changes, *self._harmless], self._conditions)
            if is_sure and self._changes and self.can_be_guarded
            else None
        )
        only_on = self.site.target.name
        if copy is None:
            reason = f"it is right on {only_on} alone, and no `#if` can keep it from other targets"
            return replace(plain, doubts=(*plain.doubts, reason)) if self.is_for_target_alone else plain
        kept_apart = replace(self._proposal(f"{strategy} on {only_on}", title, copy, [], []), only_on=only_on)
        if self.is_for_target_alone:
            return kept_apart
        title = f"{title}, under `#if`"
        return replace(plain, guarded=replace(kept_apart, title=title, is_last_resort=True))

    @property
    def _conditions(self) -> list[str]:
        return ["__PIC__", "__ELF__"] if self.is_for_pic_alone else ["__ELF__"] * bool(self._elf_only)

    def _proposal(
        self, strategy: str, title: str, changes: list[Change], harmless: list[Change], doubts: list[str]
    ) -> Proposal:
        written, seen = uses_to_account_for(changes, doubts.append)
        edits = _edits([*changes, *harmless])
        claims = dict.fromkeys(  # in order, since the first that is contested gives the reason for a refusal
            (_mark_of(change), edits[change.span]) for change in changes
        )
        return Proposal(
            strategy,
            title,
            tuple(edits.values()),
            tuple(dict.fromkeys(map(with_operands, doubts))),
            tuple(claims),
            frozenset(mark for mark in map(_mark_of, self._spare) if not self.additions[OUTPUTS]),
            self.also_right_on,
            written,
            seen,
            alone=self.site.takes_operands and not self.is_for_pic_alone,
            premises=frozenset(self.premises),
            is_last_resort=self.is_last_resort,
        )

    def _map_texts(self, edit: Callable[[str], str]) -> None:
        self._changes = [change._replace(text=edit(change.text)) for change in self._changes]
        self._repeated = [(change._replace(text=edit(change.text)), n) for change, n in self._repeated]

    def _extend(self) -> None:
        statement = self._statement
        outputs, inputs, _ = self.additions
        added = len(outputs) + len(inputs) + sum('"+' in output for output in outputs)
        if statement.first_label_number + len(statement.labels) + added > MAX_OPERANDS:
            raise CannotEdit(f"the statement would have more than {MAX_OPERANDS} operands")
        if (outputs or inputs) and is_entered_by_others(self.site):
            self.doubt("another statement may jump into this one, when the operands are not in place")
        in_template = list(self._changes)
        if statement.form is Form.BASIC:
            self._make_extended()
        moved = list(self._numbering.changes(len(outputs), added))
        if outputs:
            self._map_texts(lambda text: self._numbering.renumbered(text, len(outputs)))
        self._changes += moved
        lists = Lists(statement)
        if outputs and not statement.outputs and "volatile" not in statement.qualifiers:
            self._harmless.append(lists.made_volatile())
        entries = list(lists.changes(self.additions))
        only_memory = self.additions == ([], [], ['"memory"']) and statement.form is Form.EXTENDED
        (self._harmless if only_memory else self._changes).extend(entries)
        self._spare += entries if statement.form is Form.EXTENDED and self._replaced else []
        self.doubts += lists.doubts
        if not all(is_in_every_branch_of(entry, in_template) for entry in entries):
            self.doubt("its operand lists differ from one branch of `#if` to another")

    def _make_extended(self) -> None:
        if conditionals_in(extent_of(self._statement)):
            raise CannotEdit("it is basic asm with `#if` inside, and only this branch could be made extended")
        if macro := may_hold_percent(self.site):
            self.doubt(f"`{macro}` would need its `%` doubled in every build")
        self.add_clobber("memory")  # as basic asm does
        for special in re.finditer(r"[%{}]" if self.site.target.has_dialects else "%", self._template.text):
            if not self._is_replaced(special.start()):
                self._changes.append(respelling.replaced(self._template, *special.span(), "%" + special[0]))
        if shares_state(self.site):
            self.doubt("the asm statements around it may hand over registers, which an operand could disturb")


def _styled(lines: Iterable[str], item: Item) -> list[str]:
    return [respelling.styled(line, item.text) if isinstance(item, Instruction) else line for line in lines]


def _mark_of(change: Change) -> Mark:
    return change.anchor.span.file.path, change.anchor.span.start


def _edits(changes: list[Change]) -> dict[Span, Edit]:
    """A macro's body may get the same change many times. Different insertions at one place are joined."""
    texts: dict[Span, Counter[str]] = {}
    for change in changes:
        texts.setdefault(change.span, Counter())[change.text] += 1
    if any(len(each) > 1 and span.start < span.end for span, each in texts.items()):
        raise CannotEdit("the uses of one macro would need different edits to its body")
    return {span: Edit.of(span, "".join(each)) for span, each in texts.items()}
