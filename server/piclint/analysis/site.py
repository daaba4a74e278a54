"""One statement in one build: all that a rule or a rewrite may look at."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

from piclint.analysis.fit import refusals
from piclint.analysis.others import NoOthers, Others
from piclint.analysis.presumptions import Presumption, Presumptions
from piclint.analysis.references import Predictor
from piclint.analysis.registers import Registers
from piclint.analysis.registers.load_store import LoadStoreUsage
from piclint.analysis.registers.unset import Unset, unset_in
from piclint.analysis.registers.usage import Usage
from piclint.analysis.surroundings import Surroundings
from piclint.analysis.symbols import Symbols
from piclint.analysis.unit_text import UnitText
from piclint.languages.gas.dialect import GasDialect
from piclint.languages.pascal.dialect import PascalBlock, PascalDialect
from piclint.model.assembly import Item, Listing, Opaque, Refusal
from piclint.model.build import Build, Macros
from piclint.model.dialect import Dialect
from piclint.model.references import Reference
from piclint.model.statement import AssemblyFile, Form, Operand, Statement
from piclint.model.symbols import Binding, Linkage, Symbol
from piclint.model.traced import Traced
from piclint.platforms import PLATFORMS
from piclint.platforms.base import Objection, Platform, Verdict
from piclint.platforms.elf.judge import heeds_binding
from piclint.targets.base import Target
from piclint.targets.operations import LoadStoreProcessor

T = TypeVar("T")

_BINDS = re.compile(r"\b_*asm_*\s*\(")


@dataclass(frozen=True)
class Fault:
    """What a rule found. With no conditions it is certain, and becomes an error."""

    at: Traced | Item  # where the caret goes
    message: str
    help: str
    conditions: tuple[str, ...] = ()  # each completes "a fault only if ..."
    label: str | None = None
    related: tuple[tuple[Traced, str], ...] = ()
    # What the fault is about, as far as it applies, for the report and for rewrites.
    symbol: Symbol | None = None
    reference: Reference | None = None
    operand: Operand | None = None
    register: str | None = None  # by family, such as "rbx"
    registers: tuple[str, ...] = ()  # all of them, where one instruction is at fault for several
    formal: bool = False  # nothing in sight lets it do harm
    others: tuple["Fault", ...] = ()  # the same rule's further faults in the statement, which it stands for

    @property
    def text(self) -> Traced:
        return self.at.text if isinstance(self.at, Item) else self.at

    @property
    def item(self) -> Item | None:
        if isinstance(self.at, Item):
            return self.at
        return self.reference.item if self.reference else None


@dataclass(eq=False)
class Site:
    statement: Statement
    listing: Listing
    build: Build
    target: Target
    symbols: Symbols
    header_missing: bool = False
    # This statement as it reads when these macros are defined or undefined too; None if it is then left out.
    counterpart: Callable[[Macros], Statement | None] = lambda macros: None
    text: UnitText = field(default_factory=UnitText)
    others: Others = field(default_factory=NoOthers)
    linkage: Callable[[str], Linkage] = lambda name: Linkage()  # what other units make of a name
    type_names: set[str] = field(
        default_factory=set
    )  # what its fixes looked up, and another variant may change
    is_doubted: bool = False  # it stands under a condition on unknown macros
    facts: dict[object, object] = field(default_factory=dict)  # for `once_per_site`

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.target.object_format]

    @cached_property
    def dialect(self) -> Dialect:
        if isinstance(self.statement, AssemblyFile):
            return GasDialect(self.listing, self.statement.switches)
        if isinstance(self.statement, PascalBlock):
            return PascalDialect(self.statement, self.build)
        return Dialect()

    @cached_property
    def _prediction(self) -> Predictor:
        return Predictor(self.statement, self.listing, self.target, self.symbols)

    @property
    def references(self) -> list[Reference]:
        return self._prediction.references

    @cached_property
    def unread(self) -> list[tuple[Item, str]]:
        """The lines that may hide a reference, each with the reason."""
        opaque = [(i, i.reason) for i in self.listing.items if isinstance(i, Opaque) and i.reason]
        return [*opaque, *self._prediction.unread]

    @cached_property
    def refusals(self) -> list[Refusal]:
        """What the compiler or assembler will not accept."""
        return refusals(self.statement, self.listing, self.target)

    @cached_property
    def objections(self) -> dict[Reference, Objection]:
        """The references that are spelt for another platform."""
        found = ((each, self._objection(each)) for each in self.references if not self.build.is_elf)
        return {reference: objection for reference, objection in found if objection}

    def _objection(self, reference: Reference) -> Objection | None:
        symbol = reference.symbol
        label = self.symbols.label(symbol.name)
        # A function, or a name that is not known, may lie in this section, and a numeric label mostly does.
        may_be_code = symbol.function and symbol.defined
        is_unseen = symbol.binding is Binding.UNKNOWN and self.statement.form is not Form.FILE
        is_near = may_be_code or is_unseen or (symbol.defined and symbol.source_name is None)
        if label and not symbol.name[0].isdigit():
            is_near = label.section == reference.item.section
        return self.platform.objection(reference, is_near, self.build)

    @cached_property
    def verdicts(self) -> list[tuple[Reference, Verdict]]:
        """The references that a linker would refuse."""
        judged = (r for r in self.references if r not in self.objections and not self.presumptions.of(r))
        return [(reference, verdict) for reference in judged if (verdict := self.verdict(reference))]

    @property
    def presumed(self) -> list[tuple[Reference, Presumption]]:
        """Those that would be faults, but for what their names are taken to mean."""
        found = ((each, self.presumptions.of(each)) for each in self.references)
        return [(each, presumption) for each, presumption in found if presumption and self.verdict(each)]

    @cached_property
    def presumptions(self) -> Presumptions:
        return Presumptions(
            self.listing,
            self.references,
            [item for item, _ in self.unread],
            self.statement.form is Form.FILE,
            self.header_missing,
            self.build,
            self.target,
            self.symbols,
            self.linkage,
            self.text,
            self.statement.function.name if self.statement.function else None,
        )

    def verdict(self, reference: Reference) -> Verdict | None:
        relocation, symbol = reference.relocation, reference.symbol
        is_asked = heeds_binding(relocation, self.build)
        return self.platform.judge(relocation, self.linked(symbol) if is_asked else symbol, self.build)

    @cached_property
    def usage(self) -> Usage:
        """What the statement does to registers and memory."""
        processor = self.target.processor
        kind = LoadStoreUsage if isinstance(processor, LoadStoreProcessor) else Registers
        return kind(self.statement, self.listing, self.build, self.symbols, processor, self.takes_operands)

    @property
    def registers(self) -> Registers | None:
        """The same, with what only x86's rules and fixes ask. None on other targets."""
        return self.usage if isinstance(self.usage, Registers) else None

    @cached_property
    def unset(self) -> Unset:
        return unset_in(self.usage)

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.statement, self.symbols, self.text)

    @property
    def takes_operands(self) -> bool:
        """Whether the statement has operands, or could be given some."""
        function = self.statement.function
        return function is not None and not function.naked and self.statement.form is not Form.FILE

    def is_reserved(self, family: str) -> bool:
        """Whether a global variable is bound to a register, or a flag keeps it from the compiler."""
        if any(family in self.target.processor.families(name) for name in self.build.fixed_registers):
            return True
        binds = any(_BINDS.search(each.after) for each in self.text.passages("register"))
        if not (binds or self.text.is_in_a_macro("register")):
            return False
        return any(map(self.symbols.symbol, self.target.processor.spellings(family)))

    def may_mean_register(self, symbol: Symbol) -> bool:
        """Whether an undeclared name is that of an x86 register, as Intel syntax spells it."""
        processor = self.target.processor
        names = (name for family in processor.general for name in processor.spellings(family))
        return symbol.binding is Binding.UNKNOWN and self.target.has_dialects and symbol.name in names

    def linked(self, symbol: Symbol) -> Symbol:
        """As the linker sees it. The compiler and the assembler know only what the unit says."""
        found = self.platform.linked(symbol, self.linkage)
        # A macro from the missing header may make another name of it.
        return (
            symbol if found.foreign and self.header_missing and symbol.binding is Binding.UNKNOWN else found
        )

    def binds_locally(self, symbol: Symbol) -> bool:
        return self.platform.binds_locally(self.linked(symbol), self.build)

    def spelt(self, assembly: str) -> str:
        """Assembly text as this statement's template must write it."""
        return assembly.replace("%", "%%") if self.statement.form is Form.EXTENDED else assembly


def once_per_site(function: Callable[[Site], T]) -> Callable[[Site], T]:
    """Keeps a fact about a whole site: an assembly file is one, and may have thousands of faults."""

    def remembered(site: Site) -> T:
        if function not in site.facts:
            site.facts[function] = function(site)
        return cast(T, site.facts[function])

    return remembered
