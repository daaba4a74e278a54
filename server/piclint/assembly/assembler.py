"""Reads a template as the assembler would, and lists the labels, instructions and data that it comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from piclint.assembly.expander import Expander
from piclint.assembly.macros import AssemblerMacro
from piclint.assembly.placeholders import substitute
from piclint.assembly.recorder import Recorder
from piclint.assembly.sections import Sections
from piclint.model.assembly import Expression, Listing, Number
from piclint.model.build import Build
from piclint.model.statement import Statement
from piclint.targets.base import Target


@dataclass(frozen=True, eq=False)
class Context:
    """What one statement leaves behind for the next, since the assembler reads them all as one file."""

    modes: frozenset[str]
    sections: Sections = field(default_factory=Sections)
    macros: Mapping[str, AssemblerMacro] = field(default_factory=dict)
    assignments: Mapping[str, Expression] = field(default_factory=dict)


def initial_context(target: Target, build: Build) -> Context:
    """What the build's flags leave for the first statement. Builds that agree on it get the same object."""
    return _initial_context(target, target.initial_modes(build), build.assembler_constants)


@cache
def _initial_context(
    target: Target, modes: frozenset[str], constants: tuple[tuple[str, int], ...]
) -> Context:
    """Readings are looked up by their context alone, so no two targets may share one."""
    return Context(modes, assignments={name: Number(value) for name, value in constants})


def assemble(statement: Statement, target: Target, context: Context) -> tuple[Listing, Context]:
    """Raises `LimitError` for a template that expands without end."""
    dialect = int("intel" in context.modes) if target.has_dialects else None
    text, refusals = substitute(statement, dialect)
    # The compiler switches to a function's own section before its code.
    sections = context.sections if statement.function is None else context.sections.after(".text", "")
    recorder = Recorder(statement, target, context.modes, sections, context.assignments)
    expander = Expander(recorder, context.macros)
    expander.run(expander.statements_of(text))
    for line, reason in statement.unread:
        recorder.opaque(line, reason)
    idle = tuple(expander.idle.runs()) if recorder.whole_file else ()
    return replace(recorder.listing(refusals), idle=idle), _context_after(context, recorder, expander.macros)


def _context_after(before: Context, recorder: Recorder, macros: Mapping[str, AssemblerMacro]) -> Context:
    """The same object if nothing changed, so that later statements can be looked up by it."""
    in_function = recorder.statement.function is not None
    same_section = in_function or recorder.sections.current == before.sections.current
    now = (
        before.modes if in_function else recorder.modes,
        before.sections if same_section else recorder.sections,
        macros,
        recorder.assignments,
    )
    return (
        before if now == (before.modes, before.sections, before.macros, before.assignments) else Context(*now)
    )
