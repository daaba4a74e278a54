"""Whether a reference means the same symbol in every build, and whether that is an address at all."""

import re
from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.macros import may_add_to
from piclint.fixes.editing.source import line_before
from piclint.model.assembly import Instruction, Memory, Name, leaves
from piclint.model.build import Link
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Symbol, Use
from piclint.model.traced import Spelling

_LIKE_A_LINKERS = re.compile(r"_(?!Z)\w*|[^a-z]*")


def doubts_of_spelling(site: Site, reference: Reference) -> Iterator[str]:
    if macro := may_add_to(site, reference.text):
        yield f"`{macro}` may add to the symbol in another build"
    symbol, is_value = reference.symbol, reference.field.use not in (Use.CALL, Use.ACCESS)
    if site.may_mean_register(symbol):
        yield f"`{symbol.name}` may mean the register"
    if symbol.weak and not symbol.defined and is_value and site.binds_locally(symbol):
        yield f"`{symbol.shown_name}` is weak and may be null, which no distance from the PC gives"
    if _is_indirect(site, symbol):
        yield f"`{symbol.shown_name}` is an indirect function, and its distance may lead to the resolver"
    if is_value and symbol.function is not False and _is_protected(site, reference):
        yield f"`{symbol.name}` is protected, and a program may know it by the address of its PLT entry"
    prefixes = getattr(reference.item, "prefixes", ())
    if any(prefix.startswith(("addr", "data", "rex")) for prefix in prefixes):
        yield "a prefix changes the width of the address or of an operand"
    if site.listing.is_redefined(symbol.name):
        yield f"`{symbol.name}` stands for different places in turn"
    alias = reference.text.text
    if reference.operand is None and alias in site.listing.assignments:
        file = reference.text.origin.outermost.file
        name = re.escape(alias)
        assigned = re.findall(rf"\.(?i:set|equ\w*|eqv)\s+{name}\b|\b{name}\s*=", file.text)
        if (
            len(assigned) != 1
            or alias in site.listing.variables
            or re.search(r"(?i)\.(rep|irp|macro)", site.statement.template.text)
        ):
            yield f"`{alias}` is an assembler variable, and may stand for something else"


def _is_indirect(site: Site, symbol: Symbol) -> bool:
    """The compiler gets the address right, where it is given as an operand."""
    if "indirect" in site.listing.attributes.get(symbol.name, ()):
        return True
    is_open = symbol.function and symbol.source_name and not site.takes_operands
    return bool(is_open) and any("ifunc" in e.before + e.after for e in site.text.passages(symbol.shown_name))


def _is_protected(site: Site, reference: Reference) -> bool:
    if site.takes_operands or reference.kind not in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW):
        return False
    return reference.symbol.protected or reference.symbol.name in _protected(site)


@once_per_site
def _protected(site: Site) -> set[str]:
    return _declared(site, "protected")


def _declared(site: Site, directive: str) -> set[str]:
    names = " ".join(re.findall(rf"(?i)\.{directive}\b([^;\n]*)", site.statement.template.text))
    return set(re.findall(r"[\w.$]+", names))


def has_plain_offset(reference: Reference) -> bool:
    """Whether its offset is spelt in digits right there, so that it is the same in every build and turn."""
    item, value = reference.item, reference.field.value
    if reference.addend is None or len(list(leaves(value))) > 1:
        return False
    if not isinstance(item, Instruction):
        return True
    argument, level = item.argument_text(reference.field.position), item.text.origin_at(0).inside
    digits = (
        argument.origin_at(match.start())
        for match in re.finditer(r"(?<![\w.:\u27e6])\d\w*(?<![bf])\b|0x", argument.text)
    )
    return all(origin.inside == level and origin.spelling is not Spelling.MADE for origin in digits)


def has_other_labels(site: Site, reference: Reference) -> bool:
    """As in `table + (end - start)`, where the assembler may apply a modifier to the wrong name."""
    names = (each for each in leaves(reference.field.value) if isinstance(each, Name))
    return sum(evaluate(each, site.listing.assignments) is None for each in names) > 1


def is_address(site: Site, reference: Reference, by_got: bool = False) -> list[Premise]:
    """What it takes to be sure. A linker may make a symbol a number, which only its GOT slot gives right."""
    symbol, argument = reference.symbol, reference.field.argument
    if symbol.defined or reference.field.use is Use.CALL or reference.kind.is_tls:
        return []
    if site.binds_locally(symbol):
        facts = [Fact.DIRECT] if symbol.function else [Fact.DIRECT, Fact.DEFINED]
        return [Premise(fact, symbol.name) for fact in facts]
    if symbol.function:
        return []
    is_offset = isinstance(argument, Memory) and argument.base is not None and reference.modifier is None
    if reference.field.use is Use.ACCESS and not is_offset and site.build.link is not Link.PIE:
        return []
    may_be_macro = (is_offset or reference.field.use is not Use.ACCESS) and _may_be_macro(site, symbol.name)
    no_number = Fact.DECLARED if may_be_macro else Fact.NO_NUMBER
    if by_got:  # unless its definition hides it
        return [Premise(no_number, symbol.name)]
    declared = line_before(symbol.known_from.file, symbol.known_from.start) if symbol.known_from else ""
    is_suspect = (
        symbol.weak
        or _LIKE_A_LINKERS.fullmatch(symbol.name)
        or re.search(r"extern\s+(const\s+)?(char|void)\s+$", declared)
    )
    return [Premise(Fact.DEFINED if is_suspect else no_number, symbol.name)]


def _may_be_macro(site: Site, name: str) -> bool:
    """Whether -D may supply it, going by this file alone."""
    is_preprocessed = site.statement.origin.span.file.path.endswith((".S", ".sx"))
    return is_preprocessed and name not in site.listing.attributes and name not in _plain_symbols(site)


@once_per_site
def _plain_symbols(site: Site) -> set[str]:
    """The names that are declared `.extern`, called, or read and written with no register."""
    found = _declared(site, "extern")
    for each in site.references:
        has_base = isinstance(each.field.argument, Memory) and each.field.argument.base is not None
        if each.field.use is Use.CALL or each.modifier or (each.field.use is Use.ACCESS and not has_base):
            found.add(each.symbol.name)
    return found
