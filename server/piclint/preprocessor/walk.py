"""Walks through one unit: carries out its directives, and hands over the text that is live.

Nothing is expanded here. The reader decides which text is worth that.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeAlias

from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError
from piclint.model.unit import Assumptions
from piclint.preprocessor.arms import Chooser
from piclint.preprocessor.conditions import ASSUMED, HEADER_MISSING, Conditions
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.includes import FRAGMENT_SUFFIXES, is_standard_header
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import UNDEFINED, Macro, built_in
from piclint.preprocessor.parts import UNTERMINATED, Conditional, Definitions, Directive, Text
from piclint.preprocessor.pragmas import pragma_entries
from piclint.preprocessor.predefined import predefined
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Cursor, Header, Segment
from piclint.preprocessor.table import MacroTable, note
from piclint.preprocessor.tokens import spelling
from piclint.targets import TARGETS

MAX_INCLUDE_DEPTH = 64
MAX_INCLUDES = 20_000

# Entries of the macro table.
NAMES_UNSEEN = "<names unseen>"  # some header was not found, if only a standard one
REJECTED = "<rejected>"

# Takes an include, the path that it names, and what follows it.
_Stop: TypeAlias = Callable[[Directive, str, Cursor], bool]


class Walk:
    def __init__(
        self, library: Library, path: str, build: Build, language: str, assumptions: Assumptions = ()
    ) -> None:
        """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""
        target = TARGETS[build.target]
        self.library = library
        self.build = build
        self.main = library.scan_unit(path)
        self.environment = library.environment(build)
        self.system_folders = self.environment.includes.system_folders
        self.table = MacroTable()
        conditions = Conditions(self.table, target, build, self.environment.results, self.environment.exists)
        self._chooser = Chooser(self.table, conditions, library.search)
        self.guesses: frozenset[str] = frozenset()  # the guessed macros on which reaching this point depended
        self.every_branch_matters = False  # as in the middle of an asm statement
        self.segment = Segment(self.main, shared=False)
        self.log = [self.segment]  # all the segments so far
        self._open_headers: list[Header] = []
        self._runaway: set[str] = set()  # those that were open when includes nested too deeply
        self._includes = 0
        self._write(predefined(target, build, language))
        self._write(self.environment.entry)
        self._write({ASSUMED + n: UNDEFINED if v is None else built_in(n, str(v)) for n, v in assumptions})

    @cached_property
    def files(self) -> set[ScannedFile]:
        """All that were read, once the walk has ended."""
        return set().union(*[segment.files for segment in self.log])

    def is_system(self, file: ScannedFile) -> bool:
        return file is not self.main and file.path.startswith(self.system_folders)

    def texts(self) -> Iterator[Text]:
        if self.main.path.endswith(FRAGMENT_SUFFIXES):  # whatever includes it may define anything first
            self._write(note(HEADER_MISSING))
        for name in self.build.search.forced:
            directive = Directive(self.main, "include", "", 0, 0)
            if path := self._locate(directive, f'"{name}"'):
                yield from self._include(directive, path)
        yield from self._texts(Cursor(self.main.parts, 0, self.guesses))

    def _texts(self, cursor: Cursor | None, stops_at: _Stop | None = None) -> Iterator[Text]:
        """It ends at an include for which `stops_at` holds, and leaves the rest to the caller."""
        while cursor is not None:
            parts, start, guesses, cursor = cursor
            for index in range(start, len(parts)):
                part = parts[index]
                self.guesses = guesses
                if isinstance(part, Text):
                    self.segment.steps.append(part)
                    yield part
                elif isinstance(part, Definitions):
                    self._write(part.under(guesses))
                elif isinstance(part, Conditional):
                    if inner := self._choose(part, Cursor(parts, index + 1, guesses, cursor)):
                        cursor = inner
                        break
                elif not part.is_include:
                    self._carry_out(part)
                elif path := self._locate(part, part.text):
                    if stops_at and stops_at(part, path, Cursor(parts, index + 1, guesses, cursor)):
                        return
                    yield from self._include(part, path)

    def _write(self, macros: Mapping[str, Macro]) -> None:
        self.table.update(macros)
        self.segment.steps.append(macros)
        self.segment.writes.append(macros)

    def _choose(self, conditional: Conditional, after: Cursor) -> Cursor | None:
        opening = conditional.arms[0].directive
        in_system = self.is_system(opening.file)
        self._chooser.every_branch_matters = self.every_branch_matters
        try:
            arm, guesses = self._chooser.choose(
                conditional.arms, in_system, self.guesses, self.segment.events
            )
        except LimitError as error:
            self._unchecked(opening, str(error))
            return None
        if arm is None:
            return None
        return Cursor(arm.parts, 0, self.guesses | guesses if guesses else self.guesses, after)

    def _carry_out(self, directive: Directive) -> None:
        if directive.kind == "pragma":
            self._write(pragma_entries(directive.text, directive.file.path, self.table))
        elif directive.kind == UNTERMINATED:
            self._unchecked(directive, directive.name)
        elif not self.guesses and not self.is_system(directive.file):  # `#error`
            self._write(note(REJECTED))

    def _locate(self, directive: Directive, operand: str) -> str | None:
        """The path that an include names, if there is such a file."""
        if not operand.startswith(('"', "<")):
            try:
                operand = spelling(list(Expander(self.table, directive.tokens)))
            except LimitError as error:
                self._refuse(directive, error)
                return None
        path, name = self.environment.find(operand, directive)
        if path is None and name.isidentifier() and operand.startswith("<"):
            # The C++ library is large, and holds nothing for asm text but the C headers that it wraps.
            return self.environment.find(f"<{name[1:]}.h>", directive)[0] if name.startswith("c") else None
        if path is None:
            self._write(note(NAMES_UNSEEN))
            if not self.is_system(directive.file) and not is_standard_header(name):
                self._write(note(HEADER_MISSING))
        return path

    def _include(self, directive: Directive, path: str) -> Iterator[Text]:
        header = self._header(directive, path)
        file = self._open(header, directive)
        self.segment.files += [header.file] if header.file else []  # even if its guard made it empty
        if file is not None:
            yield from self._texts(Cursor(file.parts, 0, header.guesses))
            self._open_headers.pop()

    def _header(self, directive: Directive, path: str) -> Header:
        """A header rests on the guesses that led to its include.

        One in angle brackets is for general use, and would come in by another way if not by this. So it does
        not rest on what led to its includer, which would make a variant of it for every order of includes.
        """
        guesses = self.guesses
        if guesses and self._open_headers and directive.text.startswith("<"):
            guesses -= self._open_headers[-1].guesses
        return self.environment.header(path, guesses)

    def _open(self, header: Header, directive: Directive) -> ScannedFile | None:
        """The file, which the caller must take off the open ones. None if there is nothing to read."""
        try:
            file = header.file or self.library.attach(header)
            if self.table.get(header.guard):
                return None
            self._count(header.path)
        except (InputError, LimitError) as error:
            self._refuse(directive, error)
            return None
        self._open_headers.append(header)
        return file

    def _count(self, path: str) -> None:
        self._includes += 1
        recurs = path in self._runaway and any(header.path == path for header in self._open_headers)
        if recurs or len(self._open_headers) >= MAX_INCLUDE_DEPTH:
            self._runaway.update(header.path for header in self._open_headers)
            raise LimitError(f"includes nest past the limit of {MAX_INCLUDE_DEPTH}")
        if self._includes > MAX_INCLUDES:
            raise LimitError(f"the unit is past the limit of {MAX_INCLUDES:,} includes")

    def _refuse(self, directive: Directive, error: InputError | LimitError) -> None:
        reason = (
            f"{os.path.basename(error.path)}: {error.message}" if isinstance(error, InputError) else error
        )
        self._unchecked(directive, f"this include was not read: {reason}")
        self._write(note(HEADER_MISSING) | note(NAMES_UNSEEN))

    def _unchecked(self, directive: Directive, reason: str) -> None:
        self.segment.events.append(Unchecked(directive.file.path, directive.line, reason))
