"""The text of the function around a statement, in every branch of `#if`: its language, locals and frame."""

import re
from bisect import bisect_left
from functools import lru_cache

from piclint.analysis.site import Site
from piclint.fixes.editing.source import (
    KEPT_FILES,
    branch_at,
    code_of,
)
from piclint.fixes.editing.types import may_be_reference
from piclint.model.source import SourceFile, Span

CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx")
_CXX_CODE = re.compile(r"\b(class|namespace)\s+\w+\s*[{:]|\btemplate\s*<\s*(class|typename|>)")
_LIKE_CXX = re.compile(r"\w::[A-Za-z_]|\btemplate\s*<")  # C may have these too
DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:\\ ?\n|.)*")
TYPE_NAME = r"\b(?!return\b|else\b|do\b|case\b|sizeof\b|goto\b|extern\b)[A-Za-z_]\w*\b"
_VARIABLE_BOUND = re.compile(r"[\s)]*(\[[^]]*\])*\[[^]]*\b[a-z]")
_INNER_FUNCTION = re.compile(rf"\[[&=][^]]*\]|{TYPE_NAME}[\s*]+(?!if\b)\w+\s*\([^()]*\)\s*\{{")
_NOT_C89 = re.compile(r"\b(inline|asm|u?int\d+_t)\b|\bfor\s*\(\s*\w+\s+\w")
_BRACE = re.compile(r'(?P<namespace>\bextern\s*"+\s*|\bnamespace\b[\s\w:]{0,200})?\{|\}')


def source_so_far(site: Site) -> str:
    """`function_so_far` with its strings, and the directive in front of the function."""
    file, end, _ = site.statement.origin.outermost
    return file.text[end - len(function_so_far(site, with_head=True)) : end]


def is_cxx_only(site: Site) -> bool:
    """Whether no C compiler can read the statement's text, so that a fix may be written in C++."""
    file = site.statement.origin.span.file
    is_named_so = file.path.endswith(CXX_SUFFIXES) and site.text.definitions("__cplusplus")
    return bool(is_named_so) or _always_has_cxx(file)


@lru_cache(maxsize=256)
def _always_has_cxx(file: SourceFile) -> bool:
    """C never sees what stands under `#if` or in a macro, and has `::` too, in asm and attributes."""
    code = DIRECTIVE.sub(lambda found: " " * len(found[0]), code_of(file))
    return any(not branch_at(Span(file, *found.span())) for found in _CXX_CODE.finditer(code))


def may_be_cxx(site: Site) -> bool:
    """Some trees give a C++ compiler files whose suffix is C's."""
    return is_cxx(site) or _looks_like_cxx(site.statement.origin.outermost.file)


@lru_cache(maxsize=256)
def _looks_like_cxx(file: SourceFile) -> bool:
    code = code_of(file)
    return "__cplusplus" not in code and bool(_CXX_CODE.search(code) or _LIKE_CXX.search(code))


def function_so_far(site: Site, with_head: bool = False) -> str:
    """From the function's parameters, or its start, to the statement. Empty if a macro makes the function."""
    file, end, _ = site.statement.origin.outermost
    code, edges = code_of(file), _outer_blocks(file)
    passed = bisect_left(edges, end)
    if passed % 2 == 0:
        return ""
    opening = edges[passed - 1]
    if with_head:
        return code[max(code.rfind(";", 0, opening), code.rfind("}", 0, opening)) + 1 : end]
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


def has_compound_literals(site: Site) -> bool:
    """They are lvalues in C only, and a header may be read as C++ too."""
    file = site.statement.origin.outermost.file
    is_c89 = any(
        re.fullmatch(r"-std=(ansi|\D+(89|90)|iso9899:199[04]\d*)", flag) for flag in site.build.compiler.flags
    )
    return file.path.endswith(".c") and not (is_cxx(site) or is_c89 or "__cplusplus" in file.text)


def compound_literal(site: Site, type_: str, value: str) -> str:
    """Marked as an extension where the file may be built as C89 with -pedantic."""
    return f"{'__extension__' * _may_be_c89(site.statement.origin.outermost.file)}({type_}){{{value}}}"


@lru_cache(maxsize=KEPT_FILES)
def _may_be_c89(file: SourceFile) -> bool:
    return _NOT_C89.search(code_of(file)) is None and re.search(r"(?m)^[^\"*\n]*//", file.text) is None


def may_have_variable_type(site: Site, names: set[str]) -> bool:
    """Whether one of these locals, or a type of the function, has a bound that is worked out as it runs."""
    code = function_so_far(site, with_head=True)
    wanted = "|".join(map(re.escape, names & site.statement.variables.keys())) or "$^"
    declared = rf"{TYPE_NAME}[\s*(]+({wanted})|\btypedef\b[^;\[]*"
    if re.search(f"({declared}){_VARIABLE_BOUND.pattern}", code):
        return True
    # Any pointer may have taken its type from such an array.
    named = (site.statement.variables[name] for name in names & site.statement.variables.keys())
    return declares_variable_bound(site) and any(each.size is None for each in named)


def declares_variable_bound(site: Site) -> bool:
    """For any local in scope, wherever it stands in a list of declarators."""
    places = (each.declaration for each in site.statement.variables.values())
    return any(_VARIABLE_BOUND.match(code_of(file), end) for file, _, end in places)


def may_be_outside_frame(site: Site, name: str) -> bool:
    """Whether a local is reached through a pointer: a reference, a capture or an array of variable length."""
    variable = site.statement.variables.get(name)
    if variable is None or may_have_variable_type(site, {name}):
        return variable is not None
    if _INNER_FUNCTION.search(function_so_far(site).partition("{")[2]):
        return True
    is_c = site.statement.origin.outermost.file.path.endswith(".c") and not may_be_cxx(site)
    return not is_c and may_be_reference(site, variable.declaration)


def is_cxx(site: Site) -> bool:
    path = site.statement.origin.outermost.file.path
    is_included = bool(site.text.definitions("__cplusplus"))
    return path.endswith(CXX_SUFFIXES) or "++" in (site.build.language or "") or is_included
