"""What outlives one unit: scanned files, and recordings of what each header did."""

from collections import deque
from collections.abc import Iterable, Mapping

from piclint.model.build import Build, Macros
from piclint.model.source import Files, SourceFile
from piclint.preprocessor.braces import Braces
from piclint.preprocessor.environment import Environment
from piclint.preprocessor.fusions import KEPT_FUSIONS, SIGHTINGS_BEFORE_FUSING, fuse
from piclint.preprocessor.includes import Includes
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.pragmas import ONCE
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.search import Search
from piclint.preprocessor.segments import Header, Segment
from piclint.targets import TARGETS

# A tree may have more headers than fit in memory. Past this, for one target, the longest unused are dropped.
MAX_KEPT_BYTES = 280 * 2**20
MAX_FUSED_BYTES = 60 * 2**20
PEAK_BYTES_PER_CHARACTER = 12  # while a large file of definitions is read
MAX_SIGHTINGS = 256  # of one header
MAX_ENVIRONMENTS = 16
KEPT_SEARCHES = 16


class Library:
    def __init__(self, files: Files, wanted: frozenset[str], assembly: bool = False) -> None:
        """Headers are recorded for a reader that looks for the `wanted` words."""
        self.files = files
        self.search = Search(wanted)
        self.braces = Braces()
        self.scanned: dict[str, ScannedFile] = {}
        # Goes up when a header changes, or turns out to hold a trigger in text that was passed over.
        self.revision = 0
        self.searches: dict[object, tuple[Search, set[ScannedFile]]] = {}  # the last few, for other words
        self._assembly = assembly
        self._environments: dict[object, Environment] = {}
        self._hosts: dict[str, set[str]] = {}  # for a file, the headers whose recordings hold its text
        self._before_edit: dict[str, ScannedFile] = {}
        self._last_used: dict[str, int] = {}
        self._targets: set[str] = set()
        self._units = 0
        self._kept_bytes = 0
        self._fusions: deque[tuple[Header, Segment]] = deque()
        self._fused_bytes = 0

    def environment(self, build: Build) -> Environment:
        self._targets.add(build.target)
        key = build.target, build.needs_pic, build.configured, build.search
        environment = self._environments.pop(key, None)
        self._environments[key] = environment = environment or Environment(
            Includes(self.files, build.search, TARGETS[build.target])
        )
        if len(self._environments) > MAX_ENVIRONMENTS:
            del self._environments[next(iter(self._environments))]
        return environment

    def scan(self, path: str) -> ScannedFile:
        """Raises `InputError` or `LimitError`."""
        return self.scanned.get(path) or self._add(self.files.read(path))

    def scan_unit(self, path: str) -> ScannedFile:
        """As `scan`, between walks, when headers can be dropped."""
        source = None if path in self.scanned else self.files.read(path)
        self._trim(PEAK_BYTES_PER_CHARACTER * len(source.text) if source else 0)
        return self._add(source) if source else self.scan(path)

    def attach(self, header: Header) -> ScannedFile:
        """Raises `InputError` or `LimitError`."""
        header.file = file = self.scan(header.path)
        file.included = True
        # If it has both, its own `#ifndef` sees to the macro.
        header.guard = file.guard if file.guard and not file.has_pragma_once else ONCE + file.path
        return file

    def learn_flags(self, macros: Macros) -> list[ScannedFile]:
        """`-D` may define a macro that leads to a wanted word, so each is taken as a header of one line."""
        lines = (f"#define {name} {value}" for name, value in macros if value and not value.isdigit())
        return [self.scanned.get(line) or self._add(SourceFile(line, line)) for line in lines]

    def _add(self, source: SourceFile) -> ScannedFile:
        file = ScannedFile(source, self._assembly, self._before_edit.pop(source.path, None))
        self.scanned[source.path] = file
        self._kept_bytes += file.weight
        self.braces.learn(file, self.scanned.values())
        if learnt := self.search.learn([file], self.scanned.values()):
            for other in self.scanned.values():
                if other is not file and not other.words.isdisjoint(learnt):
                    self._drop_recordings(other)
        return file

    def keep_search(self, key: object, search: Search, mentioning: set[ScannedFile]) -> None:
        self.searches[key] = search, mentioning
        if len(self.searches) > KEPT_SEARCHES:
            del self.searches[next(iter(self.searches))]

    def keep(self, segment: Segment) -> None:
        """For a segment that has been recorded."""
        host, *others = segment.files
        for file in others:
            self._hosts.setdefault(file.path, set()).add(host.path)
        self.charge(host, segment.weight)

    def note_row(self, header: Header, row: list[Segment], macros: Mapping[str, Macro], entered: int) -> None:
        """A header came to this row of segments and these macros, by entering that many others."""
        key = hash(tuple(row))
        if len(header.sightings) > MAX_SIGHTINGS:
            header.sightings.clear()
        header.sightings[key] = header.sightings.get(key, 0) + 1
        if header.sightings[key] != SIGHTINGS_BEFORE_FUSING or not all(segment.shared for segment in row):
            return
        if fusion := fuse(row, macros):
            del header.sightings[key]
            fusion.revision, fusion.entered = self.revision, entered
            header.fusions.insert(0, fusion)
            del header.fusions[KEPT_FUSIONS:]
            self._fusions.append((header, fusion))
            self._fused_bytes += fusion.weight
        while self._fused_bytes > MAX_FUSED_BYTES:
            header, fusion = self._fusions.popleft()
            header.fusions[:] = [other for other in header.fusions if other is not fusion]
            self._fused_bytes -= fusion.weight

    def is_sound(self, header: Header, fusion: Segment) -> bool:
        """Whether the recordings that went into a fusion still stand. If not, it is dropped."""
        if fusion.revision != self.revision and any(file.revision > fusion.revision for file in fusion.files):
            header.fusions.remove(fusion)
            return False
        fusion.revision = self.revision
        return True

    def charge(self, file: ScannedFile, weight: int) -> None:
        """Count memory that is freed with the file."""
        if self.scanned.get(file.path) is file:
            file.weight += weight
            self._kept_bytes += weight

    def forget(self, path: str) -> None:
        """For a file that has changed, or a unit that is done with."""
        self._before_edit.pop(path, None)
        if file := self._remove(path):
            file.release()

    def note_edit(self, path: str) -> None:
        """As `forget`, but what the edit leaves at the same line and column is kept, with its old offsets."""
        if file := self._remove(path):
            self._before_edit[path] = file
            file.release()

    def _remove(self, path: str) -> ScannedFile | None:
        file = self.scanned.pop(path, None)
        if file is not None:
            self._kept_bytes -= file.weight
            self._last_used.pop(path, None)
            self._drop_recordings(file)
            for environment in self._environments.values():
                environment.forget(path)
        return file

    def note_use(self, paths: Iterable[str]) -> None:
        self._units += 1
        self._last_used.update(dict.fromkeys(paths, self._units))

    def _trim(self, coming: int) -> None:
        """Make room for that many bytes. A walk that has ended may be retraced, so it holds its own files."""
        # A unit is read for each target in turn, so with too little room all would be read anew each time.
        room = MAX_KEPT_BYTES * (7 + len(self._targets)) // 8 - coming
        if self._kept_bytes <= room:
            return
        for path in sorted(self.scanned, key=lambda path: self._last_used.get(path, 0)):
            if self._kept_bytes > room * 3 // 4:
                self.forget(path)
        # These would keep what was dropped alive.
        self.searches.clear()
        for header, _ in self._fusions:
            header.fusions.clear()
        self._fusions.clear()
        self._fused_bytes = 0

    def _drop_recordings(self, file: ScannedFile) -> None:
        if not file.included:
            return
        file.revision = self.revision = self.revision + 1
        for stale in (file.path, *self._hosts.pop(file.path, ())):
            for environment in self._environments.values():
                for header in environment.headers.get(stale, {}).values():
                    header.drop_recordings()
