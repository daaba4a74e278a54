"""Reaches symbols from a base register, which is set once for each region."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.source import CannotEdit, line_before, line_break
from piclint.fixes.nasm.bases import Base, base_for
from piclint.fixes.nasm.doubts import REFERENCE, offset_doubts, weigh
from piclint.fixes.nasm.macros import PACKAGES, is_elf_only, redefined_word
from piclint.fixes.nasm.patch import Patch, Shift
from piclint.fixes.nasm.regions import Region, regions_for
from piclint.fixes.nasm.wrapping import Readers, spans_for
from piclint.fixes.x86.routines import routine_of
from piclint.languages.nasm.tokens import tokens_in
from piclint.languages.nasm.values import Value
from piclint.model.assembly import Instruction
from piclint.model.source import Span
from piclint.targets.x86.registers import sized_name

# The most bytes that each adds.
_SETTING, _FROM_GOT = 18, 12

_REST_OF_LINE = re.compile(r"(?:\\\r?\n|[^\r\n])*")
_REL = re.compile(r"(?i)\brel[ \t]+\Z")


class _Plan(NamedTuple):
    regions: Mapping[Faulty, Region]
    spans: Mapping[Faulty, Span]  # the text that is to name the register
    is_plain: bool  # it is spelt without macros

    def links(self, fault: Faulty) -> tuple[object, ...]:
        """What the fault's repair may have in common with others."""
        if fault not in self.spans:
            return ()
        runs = self.regions[fault].runs
        return self.spans[fault], *(routine_of(code.site, code.items[each.start]) for code, each in runs)


class FromBase:
    def __init__(
        self, codes: Sequence[Assembled], faults: Mapping[Faulty, Assembled], readers: Readers
    ) -> None:
        self.refused: dict[Faulty, str] = {}
        self._codes = codes
        self._code_of = faults
        self._readers = readers
        self._word = codes[0].site.target.pointer_size
        self._prefix = PACKAGES[self._word].prefix
        self._bases: dict[Faulty, Base] = {}
        counts = Counter(each.reference.item for each in faults)
        for fault, code in faults.items():
            try:
                if counts[fault.reference.item] > 1 and isinstance(fault.reference.item, Instruction):
                    raise CannotEdit("the instruction has two addresses")
                self._bases[fault] = base_for(code, fault)
            except CannotEdit as error:
                self.refused[fault] = str(error)

    def patches(self) -> Iterator[tuple[Patch, Patch | None]]:
        """Each with a costlier one for the same faults, if that needs nothing of the routines' callers."""
        best, wary = self._plan(trusts_callers=True), _Plan({}, {}, False)
        if any(each.premises for each in best.regions.values()):
            wary = self._plan(trusts_callers=False)
        for fault in self._bases.keys() - best.spans.keys():
            is_shared = fault in best.regions
            self.refused[fault] = (
                "its text is also used for something else"
                if is_shared
                else "no register can be set in front of it"
            )
        links = {fault: (*best.links(fault), *wary.links(fault)) for fault in best.spans}
        for faults in _connected(links):
            patch = self._patch(best, faults)
            rests = any(best.regions[each].premises for each in faults)
            yield (
                patch,
                self._patch(wary, faults) if rests and wary.spans.keys() == best.spans.keys() else None,
            )

    def _plan(self, trusts_callers: bool) -> _Plan:
        regions = regions_for(self._codes, self._bases, trusts_callers) if self._bases else {}
        is_plain = self._word == 8 and self._can_spell_out(regions)
        kinds = {fault: region.family if is_plain else None for fault, region in regions.items()}
        return _Plan(regions, spans_for(self._readers, kinds, alone=self._word == 8), is_plain)

    def _patch(self, plan: _Plan, faults: list[Faulty]) -> Patch:
        patch = Patch(self._title(faults, plan.regions), faults, needs_macros=not plan.is_plain)
        regions = list(dict.fromkeys(plan.regions[each] for each in faults))
        for region in regions:
            self._set(patch, region, plan.is_plain)
        for fault in faults:
            self._use(patch, fault, plan.regions[fault], plan.spans[fault], plan.is_plain)
            patch.doubts += offset_doubts(self._code_of[fault], fault)
        patch.keep_comments_aligned()
        if word := redefined_word(self._codes[0].reading.inputs):
            patch.doubts.append(f"the repair writes `{word}`, which is also the name of a macro")
        self._weigh(patch, regions)
        return patch

    def _can_spell_out(self, regions: Mapping[Faulty, Region]) -> bool:
        """With no macros: if the file is for x86-64 alone, and for ELF or else the same everywhere."""
        inputs = self._codes[0].reading.inputs
        if any("%if" in file.text.lower() for file in inputs.files):
            return False
        is_wide = any(
            re.search(r"(?i)\br([a-ds][xip]|[db][ip]|\d+)\b", i.text.text) for i in self._codes[0].items
        )
        is_portable = all(
            each.family in ("r10", "r11") and not each.base.from_got for each in regions.values()
        )
        return is_wide and (is_portable or is_elf_only(inputs))

    def _title(self, faults: list[Faulty], regions: Mapping[Faulty, Region]) -> str:
        names = list(dict.fromkeys(f"`{each.reference.symbol.name}`" for each in faults))
        registers = dict.fromkeys(sized_name(regions[each].family, self._word) for each in faults)
        others = f" and {len(names) - 1} more" if names[1:] else ""
        return f"Reach {names[0]}{others} from {' or '.join(registers)}"

    def _set(self, patch: Patch, region: Region, is_plain: bool) -> None:
        code, positions = region.runs[0]
        model = next(
            e for e in code.reading.entries[positions.start :] if e.tokens[0].text.isalnum() and e.tokens[1:]
        )
        register, base = sized_name(region.family, self._word), region.base
        if is_plain:
            lines = [_spelt_out(register, base)]
            patch.added.add(tuple(each.text for each in tokens_in(lines[0])))
        else:
            register = register.upper() if model.tokens[0].text.isupper() else register
            lines = self._by_macros(register, base, region.is_pushed)
        is_unmoved = region.is_pushed and region.has_no_op
        lines += [
            f"%undef {each} ; only a no-op uses it here" for each in _stack_pointers(region) if is_unmoved
        ]
        first, last = region.first.span, region.last.span
        indent = _indent(first, model.line.span)
        _insert_before(patch, first, lines, indent)
        if region.is_pushed:
            end = match.end() if (match := _REST_OF_LINE.match(last.file.text, last.end)) else last.end
            text = f"{line_break(last.file, end)}{indent}PIC_POP {register}"
            patch.replace(Span(last.file, end, end), text, last)
            patch.shifts += [
                Shift(each, at, None, Value(4)) for each, run in region.runs for at in run if not is_unmoved
            ]
        patch.premises |= region.premises

    def _by_macros(self, register: str, base: Base, is_pushed: bool) -> list[str]:
        operands = f"{register}, {base.address}" if base.symbol else register
        if base.from_got:
            return [*[f"PIC_PUSH {register}"] * is_pushed, f"{self._prefix}GOT {operands}"]
        return [f"{self._prefix}{'PUSH' if is_pushed else 'BASE'} {operands}"]

    def _use(self, patch: Patch, fault: Faulty, region: Region, span: Span, is_plain: bool) -> None:
        register, base = sized_name(region.family, self._word), region.base
        rel = _REL.search(span.file.text, max(span.start - 20, 0), span.start)
        whole = span._replace(start=rel.start()) if rel else span  # nasm warns of `rel` beside a register
        if is_plain:
            patch.replace(whole, register)
        elif rel and self._word == 4:
            patch.replace(whole, f"PIC_RIP({span.text})")
        else:
            patch.wrap(whole, f"{self._prefix}REL")
        by = Value(-base.offset, {register: 1, **{each: -1 for each in (base.symbol, base.added) if each}})
        patch.shifts.append(Shift(self._code_of[fault], fault.position, fault.reference.field.position, by))

    def _weigh(self, patch: Patch, regions: list[Region]) -> None:
        """What it rests on in the routines that grow."""
        growth: dict[Assembled, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for region in regions:
            for code, positions in region.runs:
                growth[code][positions.start] += _SETTING + _FROM_GOT * bool(region.base.symbol)
                growth[code][positions.stop - 1] += region.is_pushed
        for shift in patch.shifts:
            if shift.argument is not None or "esp" in shift.code.items[shift.position].text.text.lower():
                growth[shift.code][shift.position] += REFERENCE
        for code, added in growth.items():
            weigh(patch, code, added)


def _stack_pointers(region: Region) -> list[str]:
    """As it spells them."""
    tokens = (token for code, run in region.runs for at in run for token in code.reading.entries[at].tokens)
    return sorted({each.text for each in tokens if each.text.lower() == "esp"})


def _spelt_out(register: str, base: Base) -> str:
    if base.from_got:
        return f"mov {register}, [rel {base.symbol} wrt ..got]"
    return f"lea {register}, [rel {base.symbol}]"


def _indent(line: Span, model: Span) -> str:
    """That of the line, or for a label or a directive that of the instruction after it."""
    leads = (line_before(each.file, each.start).lstrip("\ufeff") for each in (line, model))
    is_code = not (line.text.endswith(":") or line.text.startswith("%"))
    indents = [re.sub(r"\S", " ", lead) for lead in leads]
    return (indents[0] if is_code else "") or indents[1] or indents[0] or "\t" * (not is_code)


def _insert_before(patch: Patch, line: Span, added: list[str], indent: str) -> None:
    """A label that shares the line stays in front."""
    lead, end = line_before(line.file, line.start).lstrip("\ufeff"), line_break(line.file, line.start)
    if lead.strip():
        at, text = line.start, "".join(f"{each}{end}{indent}" for each in added)
    else:
        at, text = line.start - len(lead), "".join(f"{indent}{each}{end}" for each in added)
    patch.replace(Span(line.file, at, at), text, line)


def _connected(links: Mapping[Faulty, tuple[object, ...]]) -> Iterator[list[Faulty]]:
    """The faults that stand or fall together, since they share a routine or an edit."""
    sharing: dict[object, list[Faulty]] = defaultdict(list)
    for fault, keys in links.items():
        for key in keys:
            sharing[key].append(fault)
    seen: set[Faulty] = set()
    for first in (each for each in links if each not in seen):
        group = [first]
        seen.add(first)
        for fault in group:
            fresh = dict.fromkeys(
                each for key in links[fault] for each in sharing.pop(key, ()) if each not in seen
            )
            group += fresh
            seen.update(fresh)
        yield group
