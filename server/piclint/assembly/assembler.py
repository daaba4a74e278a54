"""Reads a template as the assembler would, and lists the labels, instructions and data that it comes to."""

from dataclasses import replace
from functools import cache

from piclint.assembly.context import Context
from piclint.assembly.expander import Expander
from piclint.assembly.placeholders import substitute
from piclint.assembly.recorder import Recorder
from piclint.model.assembly import Listing, Number
from piclint.model.build import Build
from piclint.model.statement import Statement
from piclint.targets.base import Target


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
    dialect = int("intel" in context.compilers.modes) if target.has_dialects else None
    text, refusals = substitute(statement, dialect)
    recorder = Recorder(statement, target, context)
    expander = Expander(recorder, context.macros)
    expander.run(expander.statements_of(text))
    for line, reason in statement.unread:
        recorder.opaque(line, reason)
    idle = tuple(expander.idle.runs()) if recorder.whole_file else ()
    return replace(recorder.listing(refusals), idle=idle), recorder.context_after(expander.macros)
