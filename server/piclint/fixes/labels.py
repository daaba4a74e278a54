"""Labels: a free number for inserted code, and a label of its own for each copy of a statement."""

import re
from collections import Counter
from functools import lru_cache
from itertools import count

from piclint.analysis.site import Fault, Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.neighbours import is_named_by_others
from piclint.fixes.editing.source import KEPT_FILES, CannotEdit, code_of
from piclint.fixes.editing.strategy import rewrite
from piclint.model.assembly import Label
from piclint.model.source import SourceFile
from piclint.model.statement import Form

UNIQUE_MARK = "_asm"  # clang counts `%=` from 0, so `step%=` would be the program's own `step0`

_HOLDS_VALUE = re.compile(r"\.(long|quad|word|[248]byte|[xd]word|int|short|hword|byte)", re.IGNORECASE)
_NAMES_A_PLACE = re.compile(
    r"(b[lx]?\.?(eq|ne|[cv][cs]|h[is]|l[eost]|mi|pl|g[et]|al)?[uz]?|[ct]bn?z|adr[lp]?|ldr|j\w*|call|tail|l?la)"
    rf"(\.[nw])?|{_HOLDS_VALUE.pattern}|\.size",
    re.IGNORECASE,
)


@rewrite
def make_labels_unique(draft: Draft, fault: Fault) -> str | None:
    """All of a statement's, since it cannot be copied while one is left."""
    site, items = draft.site, (each.item for each in (fault, *fault.others))
    labels = [each for each in items if isinstance(each, Label) and re.fullmatch(r"[\w.$]+", each.name)]
    if not labels:
        return None
    named = f"`{labels[0].name}`" if len(labels) == 1 else f"{len(labels)} labels"
    if site.statement.form is Form.EXTENDED:
        for label in labels:
            _append_number(draft, label, _uses(draft, label))
        return f"Make {named} unique, with `%=`"
    number = 0
    for label in labels:
        number = free_label(site, number)
        _make_numeric(draft, label, _uses(draft, label), number)
    return f"Replace {named} with {'a numeric label' if len(labels) == 1 else 'numeric ones'}"


def _uses(draft: Draft, label: Label) -> list[tuple[int, int]]:
    """Where the template names it, its definition included."""
    site = draft.site
    if sum(isinstance(item, Label) and item.name == label.name for item in site.listing.items) > 1:
        raise CannotEdit("it is not known which of the two labels each use means")
    if "global" in site.listing.attributes.get(label.name, ()):
        raise CannotEdit(f"`{label.name}` is global, so other code may use its name")
    if label.section.writable:
        draft.doubt(
            f"each copy of the statement would get its own `{label.name}`, which may be meant to be one"
        )
    word = re.compile(rf"(?<![\w.%\[]){re.escape(label.name)}(?![\w.$])")
    text = site.statement.template.text
    for item in site.listing.items:
        for match in word.finditer(item.text.text):
            draft.extent(item.text.cut(*match.span()))  # which refuses a name that `.irp` or a macro builds
    spelt = [match.span() for match in word.finditer(text)]
    quoted = (start for start, end in spelt if text[start - 1 : end + 1] == f'"{label.name}"')
    if any(not _line_before(text, start).startswith((".asci", ".string")) for start in quoted):
        raise CannotEdit(f"`{label.name}` is also spelt in quotes")
    uses = [(start, end) for start, end in spelt if not _is_other_word(text, start, end)]
    if _words(label.text.origin.span.file)[label.name] > len(spelt) or site.others.use_label(label.name):
        draft.doubt(f"`{label.name}` is also named outside this statement")
    if not all(_is_surely_label(site, start, end) for start, end in uses):
        draft.doubt(f"`{label.name}` may also stand for a keyword of the assembler")
    return uses


def _append_number(draft: Draft, label: Label, uses: list[tuple[int, int]]) -> None:
    stem = label.name + UNIQUE_MARK
    if any(word.startswith(stem) for word in _words(label.text.origin.span.file) if word[-1].isdigit()):
        draft.doubt(f"`{stem}%=` may come out as a name that is in use")
    for start, end in uses:
        draft.rewrite(start, end, f"{stem}%=")


def _make_numeric(draft: Draft, label: Label, uses: list[tuple[int, int]], number: int) -> None:
    if any("intel" in item.modes for item in draft.site.listing.items):
        raise CannotEdit("Intel syntax reads `1b` as a binary number")
    leads = (_line_before(draft.site.statement.template.text, start).strip() for start, _ in uses)
    if any(re.fullmatch(r"\.\w+", each) and not _HOLDS_VALUE.fullmatch(each) for each in leads):
        raise CannotEdit(f"a directive names `{label.name}`, and would not take a number")
    definition, _ = draft.extent(label.text)
    for start, end in uses:
        draft.rewrite(
            start, end, f"{number}{'' if start == definition else 'f' if start < definition else 'b'}"
        )


def _line_before(text: str, start: int) -> str:
    """Without its labels."""
    return re.sub(r"^(\s*[\w.$%=]+:)*\s*", "", re.split(r"[\n;]", text[:start])[-1])


def _is_other_word(text: str, start: int, end: int) -> bool:
    """A mnemonic, or part of a string, that is spelt as the label is."""
    line = re.split(r"[\n;]", text[:start])[-1]
    is_first = re.fullmatch(r"(\s*[\w.$%=]+:)*\s*((lock|rep\w*)\s+)*", line) is not None
    return line.count('"') % 2 == 1 or (is_first and not re.match(r"\s*[:=]", text[end:]))


def _is_surely_label(site: Site, start: int, end: int) -> bool:
    """`gt`, `lsl` and `progbits` may each be a label too. Only AT&T's instructions have no bare keywords."""
    text = site.statement.template.text
    line = _line_before(text, start)
    if not line or text[start] == "." or "_" in text[start:end] or _NAMES_A_PLACE.fullmatch(line.split()[0]):
        return not line.endswith(("@", ":")) or "_" in text[start:end]
    is_att = site.registers is not None and not any("intel" in each.modes for each in site.listing.items)
    return is_att and not line.startswith(".") and not line.endswith("@")


@lru_cache(maxsize=KEPT_FILES)
def _words(file: SourceFile) -> Counter[str]:
    """How often each possible label stands outside comments."""
    text = "".join(old if new == '"' else new for old, new in zip(file.text, code_of(file), strict=True))
    text = re.sub(r"\\[nt]", " ", text)
    found = re.findall(r"(?<![\w.%\[])[\w.$]+", text)
    return Counter(found + [word.lstrip("$") for word in found if word[0] == "$"])


def free_label(site: Site, after: int = 0) -> int:
    """A number that comes between no existing label and its uses, also in the branches of `#if` not taken."""
    free = (number for number in count(after + 1) if str(number) not in _numbers_taken(site))
    return next(number for number in free if not is_named_by_others(site, str(number)))


@once_per_site
def _numbers_taken(site: Site) -> set[str]:
    statement = site.statement
    file = statement.template.origin_at(0).outermost.file
    # Basic asm goes on from one statement to the next.
    source = extent_of(statement).text if statement.form is Form.EXTENDED else file.text
    taken = {*_numbers_in(source), *_numbers_in(statement.template.text)}
    taken |= {item.name for item in site.listing.items if isinstance(item, Label)}
    padded = {each for each in taken if each.isdecimal() and each[0] == "0"}  # which may be read as octal
    octal = {str(int(each, 8)) for each in padded if max(each) < "8"}
    return taken | octal | {each.lstrip("0") for each in padded}


@lru_cache(maxsize=KEPT_FILES)  # an interpreter may have a statement for each of its hundreds of opcodes
def _numbers_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<!\d)(\d+)(?:[bf]\b|:)", text))
