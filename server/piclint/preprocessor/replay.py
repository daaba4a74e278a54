"""A walk that reads each header apart from its includer, and replays what an earlier unit recorded of it."""

from collections.abc import Iterator
from typing import Protocol

from piclint.model.source import InputError, LimitError
from piclint.preprocessor.fusions import MIN_FUSED_SEGMENTS
from piclint.preprocessor.includes import HEADER_SUFFIXES
from piclint.preprocessor.macros import UNDEFINED
from piclint.preprocessor.parts import Directive, Part, Text
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import KEPT_RECORDINGS, Cursor, Header, Segment, find_recording
from piclint.preprocessor.table import Premises
from piclint.preprocessor.walk import MAX_INCLUDES, Walk


class HeaderReader(Protocol):
    """Reads headers apart from their includers, so that they can be recorded."""

    def is_at_rest(self) -> bool:
        """Whether the text so far leaves nothing open. If not, an included file is part of that text."""

    def read(self, texts: Iterator[Text]) -> None: ...


class ReplayingWalk(Walk):
    _reader: HeaderReader | None = None
    _is_between_segments = False

    def own_texts(self, reader: HeaderReader) -> Iterator[Text]:
        """The text of headers that stand apart goes to the reader instead, unless it is replayed."""
        self._reader = reader
        yield from self.texts()
        self._reader = None  # it refers to this walk

    def _include(self, directive: Directive, path: str) -> Iterator[Text]:
        if self.segment.shared or not self._stands_apart(path):
            yield from super()._include(directive, path)
            return
        header = self._header(directive, path)
        self.segment.includes.append(header)
        self._enter(header, directive)
        self._begin(Segment(self.main, shared=False))

    def _stands_apart(self, path: str) -> bool:
        """Whether a file can be read, and so recorded, without the text around its include."""
        if self._reader is None or not self._reader.is_at_rest():
            return False
        try:
            return path.endswith(HEADER_SUFFIXES) or self.library.scan(path).is_balanced
        except (InputError, LimitError):  # reading it in place tells the user
            return False

    def _stops_at(self, directive: Directive, path: str, rest: Cursor) -> bool:
        """A header that stands apart ends the segment, along with those that follow it directly."""
        if not self._stands_apart(path):
            return False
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
        return True

    def _plain_include(self, part: Part) -> tuple[Directive, str] | None:
        if not isinstance(part, Directive) or not part.is_include:
            return None
        path = self.environment.find(part.text, part)[0]
        return (part, path) if path and path.endswith(HEADER_SUFFIXES) else None

    def _enter(self, header: Header, directive: Directive) -> None:
        """Go through a header that stands apart."""
        self._is_between_segments = True
        file = self._open(header, directive)
        if file is None:
            return
        fusion = find_recording(header.fusions, self.table.macros) if header.fusions else None
        room = MAX_INCLUDES - self._includes
        if fusion is not None and fusion.entered <= room and self.library.is_sound(header, fusion):
            self._replay(fusion)
            self._includes += fusion.entered
        else:
            start, before, revision = len(self.log), self._includes, self.library.revision
            self._go_through(header, file)
            if len(self.log) - start >= MIN_FUSED_SEGMENTS and self._is_repeatable(revision):
                self.library.note_row(header, self.log[start:], self.table.macros, self._includes - before)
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
        past_limit = self._runaway or self.table.refusals or self._includes > MAX_INCLUDES
        return revision == self.library.revision and not past_limit

    def _record(self, header: Header, file: ScannedFile, start: Cursor, recordings: list[Segment]) -> Segment:
        assert self._reader is not None
        segment, revision = Segment(file, shared=True), self.library.revision
        self._begin(segment)
        with self.table.watching() as reads:
            self._reader.read(self._texts(start, self._stops_at))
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
        super()._refuse(directive, error)
