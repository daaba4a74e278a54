"""The registers that a half-typed statement changes, for the completion of its clobbers."""

from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.assembly.assembler import assemble, initial_context
from piclint.languages.unit import KnownSymbols
from piclint.lsp.sketches import OUTPUTS, Sketch
from piclint.model.build import Build
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Form, Function, Operand, Statement
from piclint.model.traced import Origin, Spelt, Traced
from piclint.targets.base import Target


def changed_registers(sketch: Sketch, target: Target) -> list[str]:
    """As a clobber spells them, and apart from those of its operands."""
    operands = tuple(
        Operand(each.name and each.name.text, _text(each.constraint.text), _text(f"({each.expression})"))
        for each in sketch.entries
        if each.constraint
    )
    template = "".join(each.text for each in sketch.strings).replace("\\n", "\n").replace("\\t", "\t")
    count, build = len(sketch.lists(OUTPUTS)), Build(target.name)
    statement = Statement(
        Form.EXTENDED,
        _text("asm"),
        _text(template + "\n"),
        Function(""),
        frozenset(),
        operands[:count],
        operands[count:],
    )
    listing, _ = assemble(statement, target, initial_context(target, build))
    usage = Site(statement, listing, build, target, Symbols([listing], KnownSymbols())).usage
    changed = usage.written - usage.operands.outputs - usage.operands.inputs
    names = {usage.name(cell).lstrip("%") for cell in changed if isinstance(cell, str)}
    return [name for name in target.vocabulary.clobbers if name in names]


def _text(text: str) -> Traced:
    return Spelt(Origin(Span(SourceFile("", text), 0, len(text))))
