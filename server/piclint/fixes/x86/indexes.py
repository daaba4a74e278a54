"""x86-64: a C cast that makes a 32-bit index as wide as the pointer that it is added to."""

import re

from piclint.analysis.site import Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.types import OF_64_BITS, Type, is_integer, type_of_operand
from piclint.fixes.x86.shapes import indexes_of
from piclint.model.assembly import Memory, Placeholder
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Operand

_SCALE = re.compile(r",\s*([248])\s*\)")
_CUT_DOWN = re.compile(  # by its last operator, to 28 bits
    r"\(([^|^?]*|\([^?]*\)\s*)(>>\s*([4-9]|\d\d)|&\s*(\d{1,8}|0[xX][\da-fA-F]{1,7}))[uU]?\s*\)"
)
_TOP_BITS = re.compile(r"\b(0[xX][\da-fA-F]{8}|\d{9})|<<=? (29|3[01])\b")


def widen_index(draft: Draft, reference: Reference, number: int) -> None:
    """An address of 32 bits wraps round, so that a large unsigned index counts backwards."""
    site, operand = draft.site, draft.site.statement.operands[number]
    kind = type_of_operand(site, operand)
    if kind in OF_64_BITS:
        return
    if reason := _obstacle(site, operand, number):
        draft.doubt(reason)
        return
    may_wrap = (kind is not Type.SIGNED or _sets_top_bits(site)) and not _is_small(site, operand)
    scales = _scales(site, number) if may_wrap else {1}
    if may_wrap and (len(scales) > 1 or len(indexes_of(reference)) > 1):
        draft.doubt(f"the sum with `%{number}` may be meant to wrap round at 32 bits")
    before, after = "(__PTRDIFF_TYPE__)" + "(int)" * (kind is not Type.SIGNED), ""
    if (scale := max(scales)) > 1:  # which pushes the top bits out
        before, after = "(__PTRDIFF_TYPE__)(int)(", f" * {scale}u) / {scale}"
    _surround(draft, operand, before, after, harmless=kind is Type.SIGNED and not after)


def _obstacle(site: Site, operand: Operand, number: int) -> str | None:
    statement = site.statement
    arguments = (argument for each in site.listing.instructions for argument in each.arguments)
    used_bare = (a.number for a in arguments if isinstance(a, Placeholder) and a.modifier in ("", "q"))
    if operand in statement.outputs or number in used_bare or not is_integer(site, operand):
        return f"`%{number}` must be as wide as a pointer, and its type is not known"
    if site.usage.operands.slots[number].cell in site.usage.written:
        return f"the template changes `%{number}`, and a 32-bit result would lose its sign"
    if re.search(rf"%[zZ]({number}\b|\[{operand.name}\])", statement.template.text):
        return f"`%{number}` must be as wide as a pointer, and a suffix is taken from its type"
    if operand.is_matching:
        return f"`%{number}` must be as wide as a pointer, and so would the output that it is tied to"
    if (variable := statement.variables.get(operand.bare)) and variable.register:
        return f"`%{number}` must be as wide as a pointer, and a cast would take it out of its register"
    if operand.expression.origin_at(0).inside != statement.keyword.origin.inside:
        return f"`%{number}` must be as wide as a pointer, and a macro spells it for others too"
    return None


def _sets_top_bits(site: Site) -> bool:
    """A signed index is small, unless the function shows that it may carry a tag."""
    function = site.statement.function
    return function is not None and _TOP_BITS.search(" ".join(function.body.words)) is not None


def _is_small(site: Site, operand: Operand) -> bool:
    variable, slot = site.statement.variables.get(operand.bare), site.statement.operands.index(operand)
    is_narrow = variable is not None and variable.size in (1, 2)
    is_masked = _CUT_DOWN.fullmatch(operand.expression.text)
    number = site.surroundings.number_in(site.usage.operands.slots[slot])
    return is_narrow or is_masked is not None or (number is not None and number < 2**28)


def _scales(site: Site, number: int) -> set[int]:
    """1 stands for any other use too."""
    found: set[int] = set()
    for instruction in site.listing.instructions:
        for at, each in enumerate(instruction.arguments):
            parts = (each.base, each.index) if isinstance(each, Memory) else (each, None)
            base, index = (isinstance(part, Placeholder) and part.number == number for part in parts)
            scale = _SCALE.search(instruction.argument_text(at).text)
            found.update([1] * base, [int(scale[1]) if scale else 1] * index)
    return found


def _surround(draft: Draft, operand: Operand, before: str, after: str, harmless: bool) -> None:
    text = operand.expression.text
    first, last = operand.expression.origin_at(0), operand.expression.origin_at(len(text) - 1)
    if not (text[1:-1].strip().isidentifier() and first.inside is None):
        before, after = f"{before}(", f"){after}"
    draft.change(Span(first.span.file, first.span.end, first.span.end), before, first, harmless)
    if after:
        draft.change(Span(last.span.file, last.span.start, last.span.start), after, last, harmless)
