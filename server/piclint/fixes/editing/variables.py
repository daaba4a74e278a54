"""What to call a symbol's operand, and the C that gives its address."""

import re
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import INPUTS, Lists
from piclint.fixes.editing.lookup import name_in_source
from piclint.fixes.editing.macros import varies
from piclint.fixes.editing.source import (
    CannotEdit,
    arguments_of,
    branch_at,
    hosts,
)
from piclint.fixes.editing.types import may_be_qualified, stays_within
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.symbols import Symbol
from piclint.model.traced import Spelling

_NUMBER = "__SIZE_TYPE__"  # as wide as a pointer, with no header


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
    if stays_within(site, symbol, offset):
        start = cast(site, symbol, "char *", variable, const)
    else:  # C has no pointer outside its object, and gcc warns of one
        start = f"reinterpret_cast<{_NUMBER}>({variable})" if "::" in variable else f"({_NUMBER}){variable}"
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
