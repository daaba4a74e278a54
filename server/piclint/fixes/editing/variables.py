"""How the C code at a statement can name a symbol, and what to call the symbol's operand."""

import os
import re
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import INPUTS, Lists
from piclint.fixes.editing.source import KEPT_FILES, CannotEdit, arguments_of, code_of, line_before
from piclint.model.references import Reference
from piclint.model.source import SourceFile, Span
from piclint.model.symbols import Symbol
from piclint.model.traced import Spelling

_CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx")
_CXX_CODE = re.compile(r"\b(class|namespace)\s+\w+\s*[{:]|\btemplate\s*<|\w::[A-Za-z_]")
_BRACE = re.compile(r'(?P<namespace>\bextern\s*"+\s*|\bnamespace\b[\s\w:]{0,200})?\{|\}')


def name_in_source(site: Site, symbol: Symbol) -> str:
    """Raises `CannotEdit` if no name leads to the symbol there."""
    name = symbol.shown_name
    local = site.statement.variables.get(name)
    if local is not None and (local.storage == "extern" or local.declaration == symbol.known_from):
        return name
    if symbol.known_from is None:
        raise CannotEdit(f"`{name}` is not declared in C")
    if not _precedes(symbol.known_from, site.statement.origin.outermost):
        raise CannotEdit(f"`{name}` is declared only after this statement")
    if name in _macros_of(site.statement.origin.outermost.file):
        raise CannotEdit(f"`{name}` is also a macro, which C would expand")
    if symbol.function and symbol.name.startswith("_Z"):
        raise CannotEdit(f"`{name}` may be overloaded")
    if _is_reference_or_member(symbol, symbol.known_from):
        raise CannotEdit(f"`{name}` is a reference, or a member that may be private")
    if "::" in name or _is_cxx_only(site.statement.origin.span.file):
        return f"::{name}"  # no local, member or inner namespace can hide this
    if local is not None or _is_declared_otherwise(site, name) or _may_be_member(site, symbol, name):
        raise CannotEdit(f"a local name hides `{name}`, and would have to be changed")
    return name


@lru_cache(maxsize=256)
def _macros_of(file: SourceFile) -> frozenset[str]:
    """Those without parameters, unless they stand for themselves."""
    return frozenset(re.findall(r"#[ \t]*define[ \t]+(\w+)[ \t]+(?!\1\b)\S", file.text))


@lru_cache(maxsize=256)
def _is_cxx_only(file: SourceFile) -> bool:
    """A `.h` file may have C readers too, unless it uses what only C++ has."""
    if file.path.endswith(_CXX_SUFFIXES):
        return True
    return "__cplusplus" not in file.text and _CXX_CODE.search(code_of(file)) is not None


def _may_be_member(site: Site, symbol: Symbol, name: str) -> bool:
    """Whether C++ code that uses a C header's macro declares the name again, in a class or a namespace."""
    file = site.statement.origin.outermost.file
    if not (_is_cxx(site) or _is_cxx_only(file)):
        return False
    own = {span.start for span in (symbol.known_from, symbol.declaration) if span and span.file is file}
    return any(found.start("name") not in own for found in re.finditer(_declaration(name), code_of(file)))


def _declaration(name: str) -> str:
    type_name = r"\b(?!return\b|else\b|do\b|case\b|sizeof\b|goto\b)[A-Za-z_]\w*"
    return rf"{type_name}\s+\**(?P<name>{re.escape(name)})\s*[=;,\[]"


def _is_declared_otherwise(site: Site, name: str) -> bool:
    """As an old-style parameter, an enumerator, a type, or in a branch of `#if` that was not read."""
    before, word = _function_so_far(site), re.escape(name)
    declared = _declaration(name)
    pattern = rf"^[^{{]*\b{word}\b|\benum\b[^;{{]*\{{[^}}]*\b{word}\b|\btypedef\b[^;]*\b{word}\b|{declared}"
    return name in before and re.search(pattern, before) is not None


@once_per_site
def _function_so_far(site: Site) -> str:
    """The code from the function's parameters to the statement. Empty if a macro makes the function."""
    file, end, _ = site.statement.origin.outermost
    code, edges = code_of(file), _outer_blocks(file)
    passed = bisect_left(edges, end)
    if passed % 2 == 0:
        return ""
    opening = edges[passed - 1]
    parameters = max(code.rfind("(", 0, opening), 0)
    return code[max(parameters, code.rfind("\n}", parameters, opening) + 1) : end]


@lru_cache(maxsize=KEPT_FILES)
def _outer_blocks(file: SourceFile) -> list[int]:
    """Where each opens and closes, in turn. Namespaces and `extern "C"` do not count."""
    code, depth = code_of(file), 0
    # Branches of `#if` can leave braces unpaired. Then one in the margin is taken to end a function.
    paired = code.count("{") == code.count("}")
    edges: list[int] = []
    for brace in _BRACE.finditer(code):
        was_open, at = depth > 0, brace.end() - 1
        if code[at] == "}":
            depth = max(depth - 1, 0) if paired or code[at - 1] != "\n" else 0
        elif was_open or not brace["namespace"]:
            depth += 1
        if was_open != (depth > 0):
            edges.append(at)
    return edges


def _is_reference_or_member(symbol: Symbol, declaration: Span) -> bool:
    """In C++ a reference's name means what it refers to, and a class's member may be private."""
    file, start, _ = declaration
    if re.search(r"&[\s\w:]*$", line_before(file, start)):
        return True
    scopes = (symbol.source_name or "").split("::")[:-1]
    return any(not re.search(rf"\bnamespace\b[\s\w:]*\b{re.escape(s)}\b", file.text) for s in scopes)


def may_be_incomplete(symbol: Symbol) -> bool:
    """Whether its type may have no size, which an "m" operand needs."""
    is_definition = symbol.defined and symbol.declaration == symbol.known_from
    if is_definition or symbol.size is not None or symbol.known_from is None:
        return False
    file, start, _ = symbol.known_from
    return re.search(r"\b(struct|union|class|void)\b[^*;{}]*$", line_before(file, start)) is not None


def declared_type(site: Site, name: str) -> str:
    """The words in front of a local's name in its declaration, or nothing."""
    variable = site.statement.variables.get(name)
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
    return site.statement.origin.outermost.file.path.endswith(".c") and not _is_cxx(site)


def _is_cxx(site: Site) -> bool:
    path = site.statement.origin.outermost.file.path
    return path.endswith(_CXX_SUFFIXES) or "++" in (site.build.language or "")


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


class Named(NamedTuple):
    operand: str
    variable: str  # the symbol's name in C, or the macro parameter that stands for it
    spelt: str | None  # the symbol's name, if the operand's name holds it

    @property
    def is_parameter(self) -> bool:
        return self.spelt is None


def name_for(draft: Draft, reference: Reference) -> Named:
    variable = name_in_source(draft.site, reference.symbol)
    origin = reference.text.origin
    if origin.spelling is Spelling.STRINGIFIED:
        for parameter, value in _parameters(draft.site).items():
            if value == reference.text.text:
                draft.uses_parameters = True
                return _named_for(parameter)
    if variable.lstrip(":") in _parameters(draft.site):
        raise CannotEdit(f"a macro's parameter hides `{variable.lstrip(':')}`, and would have to be renamed")
    name = re.sub(r"\W", "_", variable.rpartition(":")[2])
    # A macro such as FFmpeg's MANGLE may itself pass the symbol under its own name, in another build.
    for macro in origin.expansions:
        pattern = rf'define\s+{macro.macro}\(.*"%\['
        if macro.definition and "%[" in (text := macro.definition.file.text) and re.search(pattern, text):
            return Named(f"{name}_ref", variable, name)
    return Named(name, variable, name)


def address_of(symbol: Symbol, variable: str, offset: int | None = 0, const: bool = True) -> str:
    """C for its address, and so many bytes."""
    may_overload = variable.startswith("::") and symbol.size is None  # a C++ class may have its own `&`
    if not (symbol.array or symbol.function):
        variable = f"__builtin_addressof({variable})" if may_overload else f"&{variable}"
    if not offset:
        return variable
    return f"({'const ' * const}char *){variable} {'+' if offset > 0 else '-'} {abs(offset)}"


@once_per_site
def other_parameters(site: Site) -> list[tuple[Named, Symbol]]:
    """The variables among the arguments of the macro that spells the operand lists, in their order.

    Its expansions may use different ones, yet all must come to the same list.
    """
    found = []
    text = site.statement.origin.span.file.text
    for parameter, value in _parameters(site).items():
        # Looking up a name walks the unit again, which a macro's name is not worth.
        if value.isidentifier() and not re.search(rf"define\s+{value}\b", text):
            symbol = site.symbols.by_source_name(value)
            if symbol is not None and not symbol.function:
                name_in_source(site, symbol)
                found.append((_named_for(parameter), symbol))
    return found


@once_per_site
def _parameters(site: Site) -> dict[str, str]:
    try:
        return arguments_of(Lists(site.statement).level(INPUTS))
    except CannotEdit:
        return {}


def _named_for(parameter: str) -> Named:
    """The preprocessor would replace the parameter's own name in the list, but not in the template."""
    return Named(f"{parameter.lower()}_ref", parameter, None)
