"""Walks through one unit: carries out its directives, and hands over the text that is live.

Nothing is expanded here. The reader decides which text is worth that.
"""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Protocol

from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError
from piclint.model.unit import Assumptions
from piclint.preprocessor.arms import Chooser
from piclint.preprocessor.conditions import ASSUMED, HEADER_MISSING, Conditions
from piclint.preprocessor.expander import MAX_TOKENS, Expander
from piclint.preprocessor.fusions import MIN_FUSED_SEGMENTS
from piclint.preprocessor.includes import FRAGMENT_SUFFIXES, HEADER_SUFFIXES, is_standard_header
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import UNDEFINED, Macro, built_in
from piclint.preprocessor.pragmas import pragma_entries
from piclint.preprocessor.predefined import predefined
from piclint.preprocessor.scan import (
    UNTERMINATED,
    Conditional,
    Definitions,
    Directive,
    Part,
    ScannedFile,
    Text,
)
from piclint.preprocessor.segments import KEPT_RECORDINGS, Cursor, Header, Segment, find_recording
from piclint.preprocessor.table import MacroTable, Premises, note
from piclint.preprocessor.tokens import spelling
from piclint.targets import TARGETS

MAX_INCLUDE_DEPTH = 64
MAX_INCLUDES = 20_000

# Entries of the macro table.
NAMES_UNSEEN = "<names unseen>"  # some header was not found, if only a standard one
REJECTED = "<rejected>"


class HeaderReader(Protocol):
    """Reads headers apart from their includers, so that they can be recorded."""

    def is_at_rest(self) -> bool:
        """Whether the text so far leaves nothing open. If not, an included file is part of that text."""

    def read(self, texts: Iterator[Text]) -> None: ...


class Walk:
    def __init__(
        self, library: Library, path: str, build: Build, language: str, assumptions: Assumptions = ()
    ) -> None:
        """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""
        target = TARGETS[build.target]
        library.trim()
        self.library = library
        self.build = build
        self.main = library.scan(path)
        self.environment = library.environment(build)
        self.system_folders = self.environment.includes.system_folders
        self.table = MacroTable()
        conditions = Conditions(self.table, target, build, self.environment.results, self.environment.exists)
        self._chooser = Chooser(self.table, conditions, library.search)
        self.guesses: frozenset[str] = frozenset()  # the guessed macros on which reaching this point depended
        self.every_branch_matters = False  # as in the middle of an asm statement
        self.segment = Segment(self.main, shared=False)
        self.log = [self.segment]  # all the segments so far
        self._reader: HeaderReader | None = None
        self._open_headers: list[Header] = []
        self._runaway: set[str] = set()  # those that were open when includes nested too deeply
        self._includes = 0
        self._is_between_segments = False
        self._write(predefined(target, build, language))
        self._write(self.environment.entry)
        self._write({ASSUMED + n: UNDEFINED if v is None else built_in(n, str(v)) for n, v in assumptions})

    @cached_property
    def files(self) -> set[ScannedFile]:
        """All that were read, once the walk has ended."""
        return set().union(*[segment.files for segment in self.log])

    def is_system(self, file: ScannedFile) -> bool:
        return file is not self.main and file.path.startswith(self.system_folders)

    def texts(self, reader: HeaderReader | None = None) -> Iterator[Text]:
        """The unit's live text. With a reader, that of its headers goes there instead, if it is needed."""
        self._reader = reader
        if self.main.path.endswith(FRAGMENT_SUFFIXES):  # whatever includes it may define anything first
            self._write(note(HEADER_MISSING))
        for name in self.build.search.forced:
            directive = Directive(self.main, "include", "", 0, 0)
            if path := self._locate(directive, f'"{name}"'):
                yield from self._include(directive, path, self._stands_apart(path))
        yield from self._texts(Cursor(self.main.parts, 0, self.guesses))
        self._reader = None  # it refers to this walk

    def _texts(self, cursor: Cursor | None, may_stop: bool = False) -> Iterator[Text]:
        """With `may_stop`, it ends at the next headers that stand apart, and leaves them to the caller."""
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
                    apart = (may_stop or not self.segment.shared) and self._stands_apart(path)
                    if apart and may_stop:
                        self._stop(part, path, Cursor(parts, index + 1, guesses, cursor))
                        return
                    yield from self._include(part, path, apart)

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

    def _stands_apart(self, path: str) -> bool:
        """Whether a file can be read, and so recorded, without the text around its include."""
        if self._reader is None or not self._reader.is_at_rest():
            return False
        try:
            return path.endswith(HEADER_SUFFIXES) or self.library.scan(path).is_balanced
        except (InputError, LimitError):  # reading it in place tells the user
            return False

    def _include(self, directive: Directive, path: str, apart: bool) -> Iterator[Text]:
        header = self._header(directive, path)
        if apart:
            self.segment.includes.append(header)
            self._enter(header, directive)
            self._begin(Segment(self.main, shared=False))
            return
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

    def _stop(self, directive: Directive, path: str, rest: Cursor) -> None:
        """End the segment with this header, and with those that follow it directly."""
        segment, start = self.segment, rest.start
        segment.includes.append(self._header(directive, path))
        segment.directives.append(directive)
        while start < len(rest.parts) and (named := self._plain_include(rest.parts[start])):
            segment.directives.append(named[0])
            segment.includes.append(self._header(*named))
            start += 1
        following: Cursor | None = rest._replace(start=start)
        while following is not None and following.start == len(following.parts):
            following = following.outer
        segment.rest = following

    def _plain_include(self, part: Part) -> tuple[Directive, str] | None:
        if not isinstance(part, Directive) or not part.is_include:
            return None
        path = self.environment.find(part.text, part)[0]
        return (part, path) if path and path.endswith(HEADER_SUFFIXES) else None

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

    def _enter(self, header: Header, directive: Directive) -> None:
        """Go through a header that stands apart."""
        self._is_between_segments = True
        file = self._open(header, directive)
        if file is None:
            return
        fusion = find_recording(header.fusions, self.table.macros) if header.fusions else None
        if fusion is not None and self.library.is_sound(header, fusion):
            self._replay(fusion)
            self._includes += len(fusion.files)
        else:
            start, revision = len(self.log), self.library.revision
            self._go_through(header, file)
            if len(self.log) - start >= MIN_FUSED_SEGMENTS and self._is_repeatable(revision):
                self.library.note_row(header, self.log[start:], self.table.macros)
        self._open_headers.pop()

    def _go_through(self, header: Header, file: ScannedFile) -> None:
        macros = self.table.macros
        recordings, rest = header.recordings, None
        while True:
            if segment := find_recording(recordings, macros):
                self._replay(segment)
            else:
                segment = self._record(
                    header, file, rest or Cursor(file.parts, 0, header.guesses), recordings
                )
            for number, inner in enumerate(segment.includes):
                if macros.get(inner.guard, UNDEFINED) is UNDEFINED:
                    self._enter(inner, segment.directives[number])
            recordings, rest = segment.following, segment.rest
            if rest is None:
                return

    def _replay(self, segment: Segment) -> None:
        for written in segment.writes:
            self.table.macros.update(written)
        self.log.append(segment)

    def _is_repeatable(self, revision: int) -> bool:
        """Of what was read since that revision. What is past a limit here may be within it elsewhere."""
        past_limit = self._runaway or self.table.tokens_spent > MAX_TOKENS or self._includes > MAX_INCLUDES
        return revision == self.library.revision and not past_limit

    def _record(self, header: Header, file: ScannedFile, start: Cursor, recordings: list[Segment]) -> Segment:
        assert self._reader is not None
        segment, revision = Segment(file, shared=True), self.library.revision
        self._begin(segment)
        with self.table.watching() as reads:
            self._reader.read(self._texts(start, may_stop=True))
        segment.premises = Premises(reads)
        if segment.rest is not None:
            segment.following = header.recordings_at(segment.rest)
        if self._is_repeatable(revision):
            self.library.keep(segment)
            recordings.insert(0, segment)
            del recordings[KEPT_RECORDINGS:]
        self._is_between_segments = True
        return segment

    def _begin(self, segment: Segment) -> None:
        self.segment = segment
        self.log.append(segment)
        self._is_between_segments = False

    def _refuse(self, directive: Directive, error: InputError | LimitError) -> None:
        if self._is_between_segments:
            self._begin(Segment(self.main, shared=False))
        reason = (
            f"{os.path.basename(error.path)}: {error.message}" if isinstance(error, InputError) else error
        )
        self._unchecked(directive, f"this include was not read: {reason}")
        self._write(note(HEADER_MISSING) | note(NAMES_UNSEEN))

    def _unchecked(self, directive: Directive, reason: str) -> None:
        self.segment.events.append(Unchecked(directive.file.path, directive.line, reason))
