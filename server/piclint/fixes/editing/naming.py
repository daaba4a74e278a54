"""What to call a symbol's operand, and how its expression spells the symbol."""

import re
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import INPUTS, Lists
from piclint.fixes.editing.source import CannotEdit, arguments_of
from piclint.fixes.editing.variables import name_in_source
from piclint.model.references import Reference
from piclint.model.symbols import Symbol
from piclint.model.traced import Spelling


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
