"""Repairs to a symbol's declaration."""

import re

from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.source import CannotEdit, branch_at, code_of, conditionals_in, line_before
from piclint.fixes.editing.strategy import rewrite
from piclint.languages import is_fragment
from piclint.model.source import Span
from piclint.model.symbols import Binding, Symbol

# All that may come before a declaration: the end of another, a preprocessor line, and a linkage.
_BEFORE = re.compile(r"(?s:.*)(?:[;{}]|^[ \t]*#(?:\\ ?\n|.)*)\s*|\s*", re.MULTILINE)
_OPENING = re.compile(r'(?:\[\[.*?\]\]\s*)*(?:extern\s*"+\s*|extern\s+|static\s+)?')
_ANOTHER_NAME = re.compile(r"(?:\[[^]]*\]|\s)*(?:=[^;{(]*)?,")
LOOK_BACK = 2000


@rewrite
def mark_used(draft: Draft, fault: Fault) -> str | None:
    if fault.symbol is None or fault.symbol.known_from is None:
        return None
    symbol, name = fault.symbol, fault.symbol.source_name
    _add_attribute(draft, fault.symbol.known_from, "used")
    if _may_need_others(draft.site, symbol) and not _is_assembled_with(draft.site, fault.symbol.known_from):
        draft.doubt(f"a build without this statement would keep `{name}` too, and may lack what it needs")
    return f"Keep `{name}` with `__attribute__((used))`"


def _may_need_others(site: Site, symbol: Symbol) -> bool:
    """A function may, and so may an initial value that holds an address."""
    values = (each.after.partition("=")[2] for each in site.text.passages(symbol.source_name or symbol.name))
    names = {name for value in values for name in re.findall(r"\b[A-Za-z_]\w*", value)}
    return bool(symbol.function) or any(map(site.symbols.by_source_name, names))


def _is_assembled_with(site: Site, declaration: Span) -> bool:
    """Whether every build that has the declaration has the statement."""
    statement, function = site.statement, site.statement.function
    place = statement.origin.outermost
    branches = branch_at(place)
    if place.file is not declaration.file or branches != branch_at(declaration)[: len(branches)]:
        return False
    may_be_dropped = statement.may_be_dropped or statement.dead or statement.folded
    if may_be_dropped or conditionals_in(extent_of(statement)):
        return False
    if function is None or not (function.inline or "static" in function.heading):
        return True
    return site.surroundings.is_called and not is_fragment(place.file.path)


@rewrite
def hide_symbol(draft: Draft, fault: Fault) -> str | None:
    site, symbol = draft.site, fault.symbol
    if symbol is None or symbol.binding is Binding.LOCAL or symbol.weak or symbol.thread_local:
        return None
    if fault.reference is None and site.target.name != "x86-64":  # no address is a constant there
        return None
    draft.doubt(
        f"hiding `{symbol.name}` takes it out of the library's interface, and it must be defined there"
    )
    label = site.symbols.label(symbol.name)
    if symbol.known_from is not None and label is None:
        _add_attribute(draft, symbol.known_from, 'visibility("hidden")')
    elif fault.item is not None:
        own = site.listing.label(symbol.name, fault.item)
        draft.insert_before(own or fault.item, f".hidden {symbol.name}")
    else:
        return None
    return f"Give `{symbol.shown_name}` hidden visibility"


def _add_attribute(draft: Draft, name: Span, attribute: str) -> None:
    file, search = name.file, draft.site.build.search
    system = (f"{search.root}/usr/include/", *search.system, *search.after)
    if file.path.startswith(system) or re.match(r"/usr/[^/]+/include/", file.path):
        raise CannotEdit("it is declared in a system header")
    code, low = code_of(file), max(name.start - LOOK_BACK, 0)
    before = _BEFORE.match(code, low + file.text.startswith("\ufeff", low), name.start)
    start = before.end() if before else name.start
    if draft.site.text.definitions(word := attribute.partition("(")[0]):
        draft.doubt(f"the repair writes `{word}`, which is also the name of a macro")
    if name.text.endswith(")") or "define" in line_before(file, name.start).split()[:2]:
        draft.doubt("a macro declares it, and may not take an attribute in front")
    if code[:start].rstrip().endswith("}") and not re.search(r"\w", code[start : name.start]):
        raise CannotEdit("it is declared together with a type or another variable's initialiser")
    if "," in code[start : name.start] or _ANOTHER_NAME.match(code, name.end):
        draft.doubt("the attribute would apply to the other names in the declaration too")
    opening = _OPENING.match(code, start, name.start)
    start = opening.end() if opening else start
    text = f"__attribute__(({attribute})) "
    draft.change(Span(file, start, start), text, draft.site.statement.origin, harmless=True)
