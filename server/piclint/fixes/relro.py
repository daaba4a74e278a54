"""Move stored addresses to `.data.rel.ro`, which is writable only while the loader works."""

import re
from bisect import bisect_left
from itertools import takewhile

from piclint.analysis.site import Fault, Site, once_per_site
from piclint.fixes.editing.alignment import alignment_doubt
from piclint.fixes.editing.code_addresses import by_section, users_by_name
from piclint.fixes.editing.distances import RELRO, merging_doubts, parting_doubts, parting_premises
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.functions import is_cxx
from piclint.fixes.editing.narrow import narrow_doubt
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.model.assembly import Binary, Data, Instruction, Item, Label, Name, Unary, leaves, values_in
from piclint.model.findings import Premise
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.model.symbols import Kind, Section, Use
from piclint.targets.x86 import X86

SECTION = f'{RELRO}, "aw"'

_SWITCH = re.compile(
    r"(?i)\.(?:push)?section[ \t]+([^\n;#/]*[^\s;#/])|(?<![\w.])\.(?:text|data|bss|previous|popsection)\b"
)
_ONLY_DATA = re.compile(r"(?i)(?:\s|;|[\w.$%=]+:|\.(?:long|quad|int|dc\.[al]|[48]byte)\b[^\n;]*)*")
_DATA = r"\.(?i:long|quad|int|word|short|dc\.|[248]?byte|asci|string|zero|skip|fill)"
_MORE_DATA = re.compile(
    r"[\s;]*\.(?!(?i:(?:p2|b)?align|globl|global|type|text|(?:pop|push)?section|previous|cfi_)|L\w*:)"
)


@rewrite
def to_relro(draft: Draft, fault: Fault) -> str | None:
    reference = fault.reference
    if reference is None:
        return None
    if reference.kind is not Kind.ABSOLUTE:
        raise CannotEdit(
            "the entries must grow to a pointer's size, and the code that reads them must follow"
        )
    draft.doubts += filter(None, [narrow_doubt(draft.site)])
    if reference.item.section in _code_sections(draft.site):
        _move_table(draft, reference)
    else:
        _rename_section(draft, reference)
    return "Put the addresses in `.data.rel.ro`"


def _rename_section(draft: Draft, reference: Reference) -> None:
    name = reference.item.section.name
    start, _ = draft.extent(reference.item.text.cut(0, 1))
    switches = _switches(draft.site)
    earlier = bisect_left(switches, start, key=re.Match.start)
    if not earlier or _section_of(switches[earlier - 1]) != name:
        if name.startswith(".text"):
            return _move_table(draft, reference)
        raise CannotEdit("the section is chosen somewhere else")
    if not name.startswith(".rodata"):
        raise CannotEdit(f"other code may look for the data in `{name}`; give that section the flag `w`")
    # All its parts move, so that what lay together still does.
    parts = [each for each in switches if _section_of(each) == name]
    if any(re.search(r'"[^",]*[^"a,][^",]*"', each[1].partition(",")[2]) for each in parts):
        draft.doubt(f"`{name}` has flags that `.data.rel.ro` would not")
    if _has_parts_elsewhere(draft.site, name) or name in _nameless_sections(draft.site):
        draft.doubt(f"the data may go on in another part of `{name}`")
    doubts, premises = _parting(draft.site)[name]
    draft.doubts += doubts
    draft.premises += premises
    for each in parts:
        draft.rewrite(*each.span(1), SECTION)
    return None


@once_per_site
def _parting(site: Site) -> dict[str, tuple[list[str], set[Premise]]]:
    sections = {each.item.section.name for each in site.references if isinstance(each.item, Data)}
    return {name: (list(parting_doubts(site, name)), parting_premises(site, name)) for name in sections}


@once_per_site
def _nameless_sections(site: Site) -> set[str]:
    """Those whose first data can be found only from another file's part. In `.rodata` any label will do."""
    found = set()
    for items in by_section(site) if site.statement.form is Form.FILE else ():
        labels = [
            each.name
            for each in takewhile(lambda each: isinstance(each, Label), items)
            if isinstance(each, Label)
        ]
        marks = site.listing.attributes
        if not any(
            name.isdigit() or name in users_by_name(site) or "global" in marks.get(name, ())
            for name in labels
        ):
            found.update([items[0].section.name] * (items[0].section.name != ".rodata" or not labels))
    return found


def _has_parts_elsewhere(site: Site, name: str) -> bool:
    """In a file that `.include` names, or in another asm statement with no label, or one that is measured."""
    entering = rf"(?i:section)[ \t]+{re.escape(name)}\b"
    if site.statement.form is Form.FILE:
        return any(re.search(entering, each.text) for each in (site.statement.includes or {}).values())
    rest = r'(?:[^\n;\\]|\\")*(?:\\n|;)(?:[\s"]|\\t|\.[bp2]*align[^;\\]*(?:\\n|;))*'
    text = site.statement.origin.outermost.file.text
    is_parted = len(re.findall(entering, text)) > len(re.findall(entering, site.statement.template.text))
    return re.search(entering + rest + _DATA, text) is not None or (is_parted and _is_measured(text))


def _is_measured(text: str) -> bool:
    """Whether a label of some asm in a C file is subtracted or compared."""
    labels = set(re.findall(r'(?:["; ]|\\[nt])([A-Za-z_.][\w.]*):', text))
    operator = r"(?:-(?![->])|[<>]=?|[!=]=)"
    before = re.findall(rf"([\w.]+)[\s)]*{operator}", text)
    after = re.findall(rf"{operator}\s*(?:\([\w\s*]+\))?[\s(&]*([\w.]+)", text)
    return not labels.isdisjoint((*before, *after))


def _move_table(draft: Draft, reference: Reference) -> None:
    """A table among the instructions, with its label."""
    site, template = draft.site, draft.site.statement.template.text
    items, at = site.listing.items, site.listing.positions[reference.item]
    first = last = at
    while first and isinstance(items[first - 1], Data):
        first -= 1
    while last + 1 < len(items) and isinstance(items[last + 1], Data):
        last += 1
    label = items[first - 1] if first else None
    is_never_run = _is_never_run(items[first - 2] if first > 1 else None)
    if not (isinstance(site.target, X86) and isinstance(label, Label) and is_never_run):
        raise CannotEdit("the code around it finds the data by its place")
    start, _ = draft.extent(label.text)
    _, end = draft.extent(items[last].text.cut(len(items[last].text.text) - 1))
    if not _ONLY_DATA.fullmatch(template, start, end) or _MORE_DATA.match(template, end):
        raise CannotEdit("the table is mixed with other data")
    has_neighbour = any(isinstance(item, Data) for item in items[last + 2 : last + 3]) or any(
        each.position in (first - 1, last + 2) and each.section == label.section.name and not each.alignment
        for each in site.listing.fillers
    )
    if _has_distances(site) or has_neighbour or _is_counted_from(site, label):
        draft.doubt("the code may count on where the table lies")
    taken = {
        each.symbol.name
        for each in site.references
        if isinstance(each.item, Instruction) and each.field.use is not Use.CALL
    }
    is_named = label.name.isdigit() or any(r.symbol.name == label.name for r in site.references)
    is_named |= site.statement.form is not Form.FILE or "global" in site.listing.attributes.get(
        label.name, ()
    )
    if not is_named or any(
        isinstance(each, Label) and each.name in taken and each.section == label.section
        for each in items[last + 1 : last + 2]
    ):
        draft.doubt("the code may find the table from the label after it")
    if _heads_code(site, label, last):
        draft.doubt("the table lies right in front of code, and one may be found from the other")
    if _may_be_discarded(site, label):
        draft.doubt("the linker may discard this copy of the code, and would keep a table outside its group")
    draft.doubts += filter(None, [*merging_doubts(site), alignment_doubt(site, items[last])])
    draft.need_elf(RELRO, reference)
    draft.insert_before(label, f".pushsection {SECTION}", f".balign {_alignment(site, label)}")
    draft.insert_after(items[last], ".popsection")


def _heads_code(site: Site, label: Label, last: int) -> bool:
    """Code with no label follows; or a routine does, and no instruction here has a use for the table."""
    following = [each for each in site.listing.items[last + 1 : last + 2] if each.section == label.section]
    is_used = (
        label.name.isdigit() or label.name in users_by_name(site) or site.statement.form is not Form.FILE
    )
    return any(isinstance(each, Instruction) or not is_used for each in following)


def _may_be_discarded(site: Site, label: Label) -> bool:
    """In a COMDAT group, as C++ puts its inline functions and templates."""
    flags = (each[1].partition(",")[2] for each in _switches(site) if _section_of(each) == label.section.name)
    is_grouped = any(re.match(r'\s*"\w*[G?]', each) for each in flags)
    in_cxx = site.statement.function is not None and is_cxx(site)
    return is_grouped or in_cxx or label.section.name.startswith(".gnu.linkonce")


def _alignment(site: Site, label: Label) -> int:
    """What it had among the code. The start of a section is aligned for all that follows."""
    position = site.listing.positions[label]
    fillers = (each for each in site.listing.fillers if each.section == label.section.name)
    return max([site.target.pointer_size, *(e.alignment for e in fillers if position in (0, e.position))])


def _is_counted_from(site: Site, label: Label) -> bool:
    """The assembler subtracts only a label in the section of the other."""
    listing = site.listing
    values = [*listing.assignments.values(), *(each for item in listing.items for each in values_in(item))]
    for value in values:
        if isinstance(value, Binary):
            names = (each.text for each in leaves(value.right) if isinstance(each, Name))
            if value.operator == "-" and {label.name, f"{label.name}b", f"{label.name}f"}.intersection(names):
                return True
            values += (value.left, value.right)
        elif isinstance(value, Unary):
            values.append(value.value)
    return False


def _is_never_run(last: Item | None) -> bool:
    """Whether control never comes to what follows an item."""
    return last is None or (isinstance(last, Instruction) and last.mnemonic.startswith(("jmp", "ret", "ud2")))


@once_per_site
def _code_sections(site: Site) -> set[Section]:
    return {instruction.section for instruction in site.listing.instructions}


@once_per_site
def _switches(site: Site) -> list[re.Match[str]]:
    return list(_SWITCH.finditer(site.statement.template.text))


def _section_of(switch: re.Match[str]) -> str | None:
    return switch[1] and switch[1].partition(",")[0].strip().strip('"')


@once_per_site
def _has_distances(site: Site) -> bool:
    listing = site.listing
    values = (value for item in listing.items if isinstance(item, Data) for value in item.values)
    differences = (
        v for v in (*values, *listing.assignments.values()) if isinstance(v, Binary) and v.operator == "-"
    )
    return any(any(leaves(difference.right)) for difference in differences)
