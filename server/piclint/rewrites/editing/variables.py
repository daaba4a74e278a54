"""How the C code at a statement can name a symbol."""

import os
import re
from functools import lru_cache

from piclint.analysis.site import Site
from piclint.model.source import Span
from piclint.model.symbols import Symbol
from piclint.rewrites.editing.once import once_per_site
from piclint.rewrites.editing.source import CannotEdit, code_of, line_before

_CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx")


def name_in_source(site: Site, symbol: Symbol) -> str:
    """Raises `CannotEdit` if no name leads to the symbol there."""
    function = site.statement.function
    name = symbol.source_name or symbol.name
    local = function.variables.get(name) if function else None
    if local is not None and local.storage == "extern":
        return name
    if symbol.known_from is None:
        raise CannotEdit(f"`{name}` is not declared in C")
    if not _precedes(symbol.known_from, _place(site)):
        raise CannotEdit(f"`{name}` is declared only after this statement")
    if symbol.function and symbol.name.startswith("_Z"):
        raise CannotEdit(f"`{name}` may be overloaded")
    if _is_cxx(site):
        return f"::{name}"  # no local, member or inner namespace can hide this
    if local is not None:
        raise CannotEdit(f"a local variable hides `{name}`")
    return name


def declared_type(site: Site, name: str) -> str:
    """The words in front of a local's name in its declaration, or nothing."""
    function = site.statement.function
    variable = function.variables.get(name) if function else None
    if variable is None or variable.array:
        return ""
    file, start, _ = variable.declaration
    return re.split(r"[,;(){}]", code_of(file)[max(start - 80, 0) : start])[-1]


@lru_cache(maxsize=256)
def may_be_array(symbol: Symbol) -> bool:
    """Also behind a typedef, as far as the file that declares it shows."""
    if symbol.array or symbol.known_from is None:
        return True
    file, start, end = symbol.known_from
    words = set(re.findall(r"\w+", line_before(file, start) + file.text[start:end]))
    return not words.isdisjoint(re.findall(r"typedef\b[^;{]*?(\w+)\s*\[", code_of(file)))


def has_compound_literals(site: Site) -> bool:
    """They are lvalues in C only, and a header may be read as C++ too."""
    return _place(site).file.path.endswith(".c") and not _is_cxx(site)


def _is_cxx(site: Site) -> bool:
    return _place(site).file.path.endswith(_CXX_SUFFIXES) or "++" in (site.build.language or "")


@once_per_site
def _place(site: Site) -> Span:
    return site.statement.keyword.origin_at(0).outermost


@lru_cache(maxsize=256)
def _precedes(declaration: Span, statement: Span) -> bool:
    if declaration.file.path == statement.file.path:
        return declaration.start <= statement.start
    if (included := _inclusion(statement, declaration)) is not None:
        return included < statement.start
    if (included := _inclusion(declaration, statement)) is not None:
        return declaration.start < included
    return not declaration.file.path.endswith((".c", *_CXX_SUFFIXES[:5]))


def _inclusion(outer: Span, inner: Span) -> int | None:
    name = re.escape(os.path.basename(inner.file.path))
    match = re.search(rf'#\s*include\s*["<](?:[^">\n]*/)?{name}[">]', outer.file.text)
    return match.start() if match else None
