"""What stands at one place in an asm statement, for hover and go-to-definition."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice

from piclint.analysis.fit import Fit
from piclint.analysis.site import Site
from piclint.check.checker import Checker
from piclint.check.views import View
from piclint.languages import NASM, language_in
from piclint.lsp.session import Checked
from piclint.model.assembly import (
    Binary,
    Data,
    Expression,
    Instruction,
    Item,
    Modified,
    Name,
    Unary,
    expression_of,
)
from piclint.model.references import Reference
from piclint.model.source import InputError, LimitError, Span
from piclint.model.statement import Form, Operand
from piclint.model.symbols import Symbol
from piclint.model.traced import Traced

MAX_SUBJECTS = 200  # text in a macro may be read thousands of times
_OPERAND = re.compile(r"%%|%(?P<modifier>cc|[a-zA-Z]?)(?:(?P<number>[0-9]{1,9})|\[(?P<name>\w+)\])")


@dataclass(frozen=True)
class Subject:
    """One reading of the text under the cursor, in one statement and build."""

    site: Site
    extent: tuple[int, int]
    definition: Span | None


@dataclass(frozen=True)
class SymbolUse(Subject):
    symbol: Symbol
    item: Item
    reference: Reference | None  # None if the assembler works it out itself


@dataclass(frozen=True)
class ModifierUse(Subject):
    written: str
    reference: Reference | None


@dataclass(frozen=True)
class OperandUse(Subject):
    """A placeholder in the template, or the operand's constraint."""

    number: int
    operand: Operand
    modifier: str = ""


@dataclass(frozen=True)
class GotoUse(Subject):
    label: str


def subjects_at(checker: Checker, checked: Checked, offset: int) -> list[Subject]:
    """From the first unit that reads this character of the checked file, on each target that it suits."""
    cursor = _Cursor(checked.path, offset)
    if checked.facts:
        checker.link_by(checked.facts)
    for job, variants in groupby(checked.variants, key=lambda variant: variant[0]):
        with suppress(InputError, LimitError, RecursionError):
            if language_in(job.path, checker.files) is NASM:
                sites: Iterator[Site] = (
                    site for _, build, _ in variants for site in checker.nasm_sites(job, build)
                )
            else:
                units = checker.units(job)
                sites = cursor.sites([units.view(build, assumptions) for _, build, assumptions in variants])
            found = (subject for site in sites for subject in cursor.subjects(site))
            if subjects := list(islice(found, MAX_SUBJECTS)):
                return subjects
    return []


@dataclass(frozen=True)
class _Cursor:
    path: str
    offset: int

    def sites(self, views: list[View]) -> Iterator[Site]:
        keys = (
            key
            for view in views
            for key, (statement, _) in view.statements.items()
            if any(
                path == self.path and start <= self.offset < end for path, start, end in statement.footprint
            )
        )
        for key in dict.fromkeys(keys):
            fits = {view: view.statements[key][1].fit for view in views if key in view.statements}
            best = max(*fits.values(), Fit.UNREADABLE)
            yield from (view.site(key) for view, fit in fits.items() if fit == best)

    def subjects(self, site: Site) -> list[Subject]:
        return [*self._constraints(site)] or [*self._placeholders(site)] or [*self._names(site)]

    def _extent(self, text: Traced) -> tuple[int, int] | None:
        for path, start, end in text.sources() if text.text else ():
            if path == self.path and start <= self.offset < end:
                return start, end
        return None

    def _constraints(self, site: Site) -> Iterator[Subject]:
        for number, operand in enumerate(site.statement.operands):
            if extent := self._extent(operand.constraint):
                yield OperandUse(site, extent, None, number, operand)

    def _placeholders(self, site: Site) -> Iterator[Subject]:
        statement = site.statement
        operands = dict(enumerate(statement.operands))
        labels = dict(enumerate(statement.labels, statement.first_label_number))
        for match in _OPERAND.finditer(statement.template.text) if statement.form is Form.EXTENDED else ():
            if match[0] == "%%" or not (extent := self._extent(statement.template.cut(*match.span()))):
                continue
            number = int(match["number"]) if match["number"] else statement.number_of(match["name"])
            if number is None:
                continue
            if operand := operands.get(number):
                definition = operand.expression.origin.span
                yield OperandUse(site, extent, definition, number, operand, match["modifier"])
            elif label := labels.get(number):
                yield GotoUse(site, extent, label.origin.span, label.text)

    def _names(self, site: Site) -> Iterator[Subject]:
        for item in filter(lambda item: self._extent(item.text), site.listing.items):
            for value in _values(item):
                references = [r for r in site.references if r.item is item and r.field.value == value]
                for node in _nodes(value):
                    text = item.text.cut(node.start, node.end)
                    if not (extent := self._extent(text)):
                        continue
                    if isinstance(node, Modified):
                        yield ModifierUse(site, extent, None, text.text, next(iter(references), None))
                    else:
                        reference = next((r for r in references if r.symbol.name == node.text), None)
                        yield from _symbol_use(site, extent, node.text, item, reference)


def _symbol_use(
    site: Site, extent: tuple[int, int], name: str, item: Item, reference: Reference | None
) -> Iterator[SymbolUse]:
    symbol = reference.symbol if reference else site.symbols.resolve(name)
    label = site.listing.label(name, item)
    definition = label.text.origin.span if label else symbol.declaration
    # Where registers have no `%`, they are names too.
    if reference or definition or symbol.defined:
        yield SymbolUse(site, extent, definition, symbol, item, reference)


def _values(item: Item) -> Iterator[Expression]:
    if isinstance(item, Data):
        yield from item.values
    elif isinstance(item, Instruction):
        yield from filter(None, map(expression_of, item.arguments))


def _nodes(value: Expression) -> Iterator[Name | Modified]:
    if isinstance(value, Modified | Unary):
        yield from _nodes(value.value)
    elif isinstance(value, Binary):
        yield from _nodes(value.left)
        yield from _nodes(value.right)
    if isinstance(value, Name | Modified):
        yield value
