"""How the C code at a statement can name a symbol, and what to call the symbol's operand."""

import os
import re
from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.analysis.unit_text import Definition, Passage
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import INPUTS, Lists
from piclint.fixes.editing.macros import behind, varies
from piclint.fixes.editing.source import (
    KEPT_FILES,
    CannotEdit,
    arguments_of,
    branch_at,
    code_of,
    hosts,
)
from piclint.fixes.editing.types import may_be_qualified, may_be_reference, spelling_of
from piclint.languages.c.entities import ANONYMOUS
from piclint.model.references import Reference
from piclint.model.source import SourceFile, Span
from piclint.model.symbols import Symbol
from piclint.model.traced import Spelling
from piclint.preprocessor.tokens import masked

_OVER_ALIGNED = r"(?i)align|__m\d|vector"
_CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx")
_CXX_CODE = re.compile(r"\b(class|namespace)\s+\w+\s*[{:]|\btemplate\s*<|\w::[A-Za-z_]")
_TYPE_NAME = r"\b(?!return\b|else\b|do\b|case\b|sizeof\b|goto\b|extern\b)[A-Za-z_]\w*\b"
_TYPE_KEYWORD = r"\b(int|char|short|long|signed|unsigned|float|double|const|volatile|\w+_t)\b"
_PLAIN_PRAGMA = re.compile(r"\s*(weak\b[^=]*$|GCC\s+(?!poison))")
_CHANGES_MEANING = re.compile(
    r"deprecated|unavailable|overloadable|weakref|abi_tag|__seg_[fg]s|address_space|=\s*delete\b"
)
_DATA_CLAUSES = re.compile(r"[pP]ragma\W+(acc\b|omp\b(\\\r?\n|.)*(default|target|teams))")
_VARIABLE_SIZE = rf"alloca\b|{_TYPE_NAME}[\s*]+\w+(\[[^]]*\])*\[[^]]*\b(?!sizeof)[a-z]"
_INNER_FUNCTION = re.compile(rf"\[[&=][^]]*\]|{_TYPE_NAME}[\s*]+(?!if\b)\w+\s*\([^()]*\)\s*\{{")
_NOT_C89 = re.compile(r"\b(inline|long\s+long|asm|u?int\d+_t)\b|\bfor\s*\(\s*\w+\s+\w")
_BRACE = re.compile(r'(?P<namespace>\bextern\s*"+\s*|\bnamespace\b[\s\w:]{0,200})?\{|\}')


def name_in_source(site: Site, symbol: Symbol) -> str:
    """Raises `CannotEdit` if no name leads to the symbol there."""
    name = symbol.shown_name
    local = site.statement.variables.get(name)
    if any(each.parameters is None and each.body != name for each in site.text.definitions(name)):
        raise CannotEdit(f"`{name}` is also a macro, which C would expand")
    if local is not None and (local.storage == "extern" or local.declaration == symbol.known_from):
        if _is_cxx(site) and may_be_reference(site, local.declaration):
            raise CannotEdit(f"`{name}` is a reference")
        return name
    if symbol.known_from is None:
        raise CannotEdit(f"`{name}` is not declared in C")
    if symbol.in_function and not _is_in_open_block(site, symbol.known_from):
        raise CannotEdit(f"`{name}` is declared only in another block")
    if not _precedes(symbol.known_from, site.statement.origin.outermost):
        raise CannotEdit(f"`{name}` is declared only after this statement")
    _check_harmless(site, symbol, symbol.known_from)
    if "::" in name or _is_cxx_only(site.statement.origin.span.file):
        return f"::{name}"  # no local, member or inner namespace can hide this
    if re.search(r"#\s*include\b", _function_so_far(site, with_head=True).partition("(")[2]):
        raise CannotEdit(f"a file that the function includes may hide `{name}`")
    is_hidden = local or _is_declared_otherwise(site, name) or _is_declared_by_macro(site, name)
    if is_hidden or _may_be_member(site, symbol, name):
        raise CannotEdit(f"a local name hides `{name}`, and would have to be changed")
    return name


def _check_harmless(site: Site, symbol: Symbol, declaration: Span) -> None:
    """To name a symbol in C must mean no more than to name it in assembly."""
    name, function = symbol.shown_name, site.statement.function
    pragmas = (each for each in site.text.pragmas(name) if not _PLAIN_PRAGMA.match(each))
    if any(pragmas) or site.text.is_in_a_macro("redefine_extname"):
        raise CannotEdit(f"a `#pragma` may give `{name}` another meaning")
    texts = [each.before + each.after for each in site.text.passages(name)]
    texts += [each.body for _, each in behind(site, sorted(symbol.macros))]
    if mark := _CHANGES_MEANING.search(" ".join(texts)):
        raise CannotEdit(f"`{name}` is declared with `{mark[0]}`, which bears on naming it in C")
    if not symbol.function and re.search(r"\bvoid\s*$", spelling_of(site, declaration)[0]):
        raise CannotEdit(f"`{name}` is `void`, so the compiler would warn")
    is_shared_inline = function and function.inline and "static" not in function.heading
    if symbol.static and is_shared_inline and not _is_cxx(site):
        raise CannotEdit(f"C lets no inline function but a static one name the static `{name}`")
    if site.text.is_system(declaration.file.path) and _may_be_renamed(site, name, declaration.file):
        raise CannotEdit(f"a system header may give `{name}` another meaning, under a macro or in C++")
    if _DATA_CLAUSES.search(_source_so_far(site)):
        raise CannotEdit(f"an OpenMP directive may give this code its own `{name}`, or none")
    _check_cxx(site, symbol, declaration)


def _check_cxx(site: Site, symbol: Symbol, declaration: Span) -> None:
    name = symbol.shown_name
    is_open = any(each.before.rstrip().endswith("inline") for each in site.text.passages("namespace"))
    is_open |= site.text.is_in_a_macro("namespace")
    if (is_open or ANONYMOUS in symbol.name) and site.symbols.by_source_name(name) is None:
        raise CannotEdit(f"`{name}` has a namesake that an inline or unnamed namespace brings in")
    if symbol.thread_local and _is_cxx(site) and any(map(_may_run_code, site.text.passages(name))):
        raise CannotEdit(f"naming `{name}` in C++ may run its initialiser")
    if symbol.function and (symbol.name.startswith("_Z") or _may_be_overloaded(site, name)):
        raise CannotEdit(f"`{name}` may be overloaded")
    if _is_reference_or_member(site, symbol, declaration):
        raise CannotEdit(f"`{name}` is a reference, or a member that may be private")


def _may_be_renamed(site: Site, name: str, header: SourceFile) -> bool:
    """As `lseek` is by -D_FILE_OFFSET_BITS=64. The other branches of a system header are never read."""
    is_c = site.statement.origin.outermost.file.path.endswith(".c") and not _is_cxx(site)
    return not is_c or len(re.findall(rf"\b{re.escape(name)}\b", code_of(header))) != 1


def _source_so_far(site: Site) -> str:
    """`_function_so_far` with its strings, and the directive in front of the function."""
    file, end, _ = site.statement.origin.outermost
    return file.text[end - len(_function_so_far(site, with_head=True)) : end]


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
    # The global's own declarations are `extern`, but for its definition.
    found = (each for each in site.text.passages(name) if "extern" not in each.before.rpartition("{")[2])
    return sum(map(_may_declare, found)) > symbol.defined


def _may_declare(passage: Passage) -> bool:
    is_enumerator = re.search(r"\benum\b[^}]*[{,]\s*$|\busing\b", passage.before)
    is_typed = re.search(rf"{_TYPE_NAME}[\s*&>]+$", passage.before) and re.match(
        r"\s*([=,\[({:]|$)", passage.after
    )
    return bool(is_enumerator or is_typed)


def _may_run_code(passage: Passage) -> bool:
    is_constant = (
        re.fullmatch(r"[\s\d\[\]]*(=[-\s\d{},xa-fA-F]*)?", passage.after) and "extern" not in passage.before
    )
    return "thread_local" in passage.before and not is_constant


def _may_be_overloaded(site: Site, name: str) -> bool:
    """Of a function with C linkage."""
    if not (_is_cxx(site) or _is_cxx_only(site.statement.origin.outermost.file)):
        return False
    passages = {*site.text.live_passages(name), *site.text.passages(name)}
    signatures = {
        re.sub(r"\s|\).*", "", each.after, flags=re.DOTALL) for each in passages if _may_declare(each)
    }
    return len(signatures) > 1 or site.text.is_in_a_macro(name)


def _declaration(name: str) -> str:
    """As the first name after a type, or a later one."""
    earlier = r"\w+\s*(=[^,;()]*|\[[^]]*\])?,[\s*]*"
    opening = rf"{_TYPE_NAME}[\s*]+|{_TYPE_NAME}[\s*]*\(\s*\*[\s*(]*|{_TYPE_KEYWORD}[\s*(]+"
    return rf"({opening})({earlier})*\b{re.escape(name)}\s*([=;,\[()]|__|asm\b)"


def _is_declared_by_macro(site: Site, name: str) -> bool:
    """In any of its definitions, by that name or as an argument."""
    code, macros = _macros_so_far(site)
    for macro, definition, body in macros:
        is_passed = name in code and re.search(rf"\b{macro}\s*\([^()]*\b{re.escape(name)}\b", code)
        names = [name] if name not in (definition.parameters or ()) else []
        for word in (*names, *(definition.parameters or () if is_passed else ())):
            if word in body and re.search(rf"{_declaration(word)}|\benum\b[^}}]*\b{word}\b", body + ";"):
                return True
    return False


@once_per_site
def _macros_so_far(site: Site) -> tuple[str, list[tuple[str, Definition, str]]]:
    """The function's code up to the statement, and each definition of its macros with the code in that."""
    code = _function_so_far(site, with_head=True)
    found = behind(site, re.findall(r"\b[A-Za-z_]\w*", code))
    return code, [(macro, definition, masked(definition.body)) for macro, definition in found]


def _is_declared_otherwise(site: Site, name: str) -> bool:
    """As an old-style parameter, an enumerator, a type, or in a branch of `#if` that was not read."""
    before, word = _function_so_far(site), re.escape(name)
    declared = _declaration(name)
    pattern = rf"^[^{{]*\b{word}\b|\benum\b[^;{{]*\{{[^}}]*\b{word}\b|\btypedef\b[^;]*\b{word}\b|{declared}"
    return name in before and re.search(pattern, before) is not None


def _is_in_open_block(site: Site, declaration: Span) -> bool:
    file, end, _ = site.statement.origin.outermost
    steps = ((brace == "{") - (brace == "}") for brace in code_of(file)[declaration.start : end])
    return declaration.file is file and min(accumulate(steps), default=0) >= 0


def _function_so_far(site: Site, with_head: bool = False) -> str:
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


def _is_reference_or_member(site: Site, symbol: Symbol, declaration: Span) -> bool:
    """In C++ a reference's name means what it refers to, and a class's member may be private."""
    file = declaration.file
    if not symbol.function and may_be_reference(site, symbol.declaration or declaration):
        return True
    scopes = (symbol.source_name or "").split("::")[:-1]
    return any(not re.search(rf"\bnamespace\b[\s\w:]*\b{re.escape(s)}\b", file.text) for s in scopes)


def has_compound_literals(site: Site) -> bool:
    """They are lvalues in C only, and a header may be read as C++ too."""
    file = site.statement.origin.outermost.file
    is_c89 = any(
        re.fullmatch(r"-std=(ansi|\D+(89|90)|iso9899:199[04]\d*)", flag) for flag in site.build.compiler.flags
    )
    return file.path.endswith(".c") and not (_is_cxx(site) or is_c89 or "__cplusplus" in file.text)


def compound_literal(site: Site, type_: str, value: str) -> str:
    """Marked as an extension where the file may be built as C89 with -pedantic."""
    return f"{'__extension__' * _may_be_c89(site.statement.origin.outermost.file)}({type_}){{{value}}}"


@lru_cache(maxsize=KEPT_FILES)
def _may_be_c89(file: SourceFile) -> bool:
    return _NOT_C89.search(code_of(file)) is None and re.search(r"(?m)^[^\"*\n]*//", file.text) is None


def has_variable_frame(site: Site) -> bool:
    """Whether the function may use `alloca`, or an array whose length is no constant."""
    file, start, _ = site.statement.origin.outermost
    if not _may_vary(file):
        return False
    code = _function_so_far(site) + code_of(file)[start:].partition("\n}")[0]
    return re.search(_VARIABLE_SIZE, code) is not None


@lru_cache(maxsize=KEPT_FILES)  # a generated file may have thousands of functions, and no brace in the margin
def _may_vary(file: SourceFile) -> bool:
    return re.search(_VARIABLE_SIZE, code_of(file)) is not None


def may_have_variable_type(site: Site, names: set[str]) -> bool:
    """Whether one of these locals, or a type of the function, has a bound that is worked out as it runs."""
    code = _function_so_far(site, with_head=True)
    wanted = "|".join(map(re.escape, names & site.statement.variables.keys())) or "$^"
    declared = rf"{_TYPE_NAME}[\s*(]+({wanted})|\btypedef\b[^;\[]*"
    return re.search(rf"({declared})[\s)]*(\[[^]]*\])*\[[^]]*\b[a-z]", code) is not None


def may_be_outside_frame(site: Site, name: str) -> bool:
    """Whether a local is reached through a pointer: a reference, a capture or an array of variable length."""
    variable = site.statement.variables.get(name)
    if variable is None or may_have_variable_type(site, {name}):
        return variable is not None
    if _INNER_FUNCTION.search(_function_so_far(site).partition("{")[2]):
        return True
    is_cxx = _is_cxx(site) or not site.statement.origin.outermost.file.path.endswith(".c")
    return is_cxx and may_be_reference(site, variable.declaration)


def has_base_pointer(site: Site) -> bool:
    """clang keeps a further register where a frame is both over-aligned and of variable size."""
    file, start, _ = site.statement.origin.outermost
    if not has_variable_frame(site):
        return False
    return bool(re.search(_OVER_ALIGNED, _function_so_far(site) + code_of(file)[start:].partition("\n}")[0]))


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
    _check_declared_throughout(draft, reference)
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


def _check_declared_throughout(draft: Draft, reference: Reference) -> None:
    """The operand is there in every build, also in those whose template does not name the symbol."""
    statement, declaration = draft.site.statement, reference.symbol.known_from
    own, origin = branch_at(statement.origin.outermost), reference.text.origin
    hosts_of_all = {expansion.macro for expansion in statement.origin.expansions}
    by_macro = any(varies(draft.site, host.macro) for host in hosts(origin) if host.macro not in hosts_of_all)
    around = set(branch_at(declaration) if declaration else ()) - set(own)
    inner = set(branch_at(origin.outermost)) - set(own)
    if around and (by_macro or not _tested_by(around).isdisjoint(_tested_by(inner))):
        draft.doubt(
            f"`{reference.symbol.shown_name}` may not be declared in every build that has the operand"
        )


def _tested_by(directives: set[Span]) -> set[str]:
    words = {word for each in directives for word in re.findall(r"\w+", each.text)}
    return words - {"if", "ifdef", "ifndef", "elif", "defined"}


def address_of(site: Site, symbol: Symbol, variable: str, offset: int | None = 0, const: bool = True) -> str:
    """C for its address, and so many bytes."""
    may_overload = variable.startswith("::") and symbol.size is None  # a C++ class may have its own `&`
    if not (symbol.array or symbol.function):
        variable = f"__builtin_addressof({variable})" if may_overload else f"&{variable}"
    if not offset:
        return variable
    start = cast(site, symbol, "char *", variable, const)
    return f"{start} {'+' if offset > 0 else '-'} {abs(offset)}"


def cast(site: Site, symbol: Symbol, pointer: str, address: str, const: bool) -> str:
    """Keeps `volatile`, and is no old-style cast where the address shows that this is C++."""
    name = (
        f"{'const ' * const}{'volatile ' * may_be_qualified(site, symbol.declaration, 'volatile')}{pointer}"
    )
    if "::" in address:
        return f"reinterpret_cast<{name}>({address})"
    return f"({name})({address})" if " " in address else f"({name}){address}"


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
