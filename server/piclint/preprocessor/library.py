"""What outlives one unit: scanned files, and recordings of what each header did."""

from dataclasses import dataclass, field

from piclint.model.build import Build, Macros
from piclint.model.source import Files, SourceFile
from piclint.preprocessor.conditions import Results
from piclint.preprocessor.includes import Includes
from piclint.preprocessor.recordings import Recording
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.search import Search
from piclint.targets import TARGETS

MAX_KEPT_TEXT = 32 * 2**20
MAX_KEPT_STATEMENTS = 12_000
MAX_ENVIRONMENTS = 16


@dataclass
class Environment:
    """Shared by the units that have one target, link and search path."""

    includes: Includes
    conditions: Results = field(default_factory=dict)
    mentions: dict[ScannedFile, frozenset[str]] = field(default_factory=dict)
    recordings: dict[ScannedFile, list[Recording]] = field(default_factory=dict)

    def mentioned_by(self, file: ScannedFile) -> frozenset[str]:
        """The files that its include lines would lead to, in every branch."""
        if file not in self.mentions:
            found = (self.includes.find(name, True, file.path) for name in file.include_names)
            self.mentions[file] = frozenset(filter(None, found))
        return self.mentions[file]


class Library:
    def __init__(self, files: Files, wanted: frozenset[str], assembly: bool = False) -> None:
        """Headers are recorded for a reader that looks for the `wanted` words."""
        self.files = files
        self.search = Search(wanted)
        self.scanned: dict[str, ScannedFile] = {}
        # Goes up when text that was passed over turns out to hold a trigger.
        self.revision = 0
        self.kept_statements = 0  # read in headers, and so held by recordings
        self._assembly = assembly
        self._environments: dict[object, Environment] = {}
        self._kept_text = 0

    def environment(self, build: Build) -> Environment:
        key = build.target, build.needs_pic, build.search
        environment = self._environments.pop(key, None)
        self._environments[key] = environment or Environment(
            Includes(self.files, build.search, TARGETS[build.target])
        )
        if len(self._environments) > MAX_ENVIRONMENTS:
            del self._environments[next(iter(self._environments))]
        return self._environments[key]

    def scan(self, path: str) -> ScannedFile:
        """Raises `InputError` or `LimitError`."""
        if path not in self.scanned:
            self._add(self.files.read(path))
        return self.scanned[path]

    def learn_flags(self, macros: Macros) -> None:
        """`-D` may define a macro that leads to a wanted word, as any header may."""
        for name, value in macros:
            if value and not value.isdigit() and (text := f"#define {name} {value}") not in self.scanned:
                self._add(SourceFile(text, text))

    def _add(self, source: SourceFile) -> None:
        file = self.scanned[source.path] = ScannedFile(source, self._assembly)
        self._kept_text += len(file.text)
        if learnt := self.search.learn([file], self.scanned.values()):
            others = (other for other in self.scanned.values() if other is not file)
            self._drop_recordings({other for other in others if not other.words.isdisjoint(learnt)})

    def forget(self, path: str) -> None:
        """For a file that has changed, or a unit that is done with."""
        file = self.scanned.pop(path, None)
        if file is None:
            return
        self._kept_text -= len(file.text)
        if file.included:
            self._drop_recordings({file})
        for environment in self._environments.values():
            environment.mentions.pop(file, None)
            for directive in file.conditions:
                environment.conditions.pop(directive, None)
        file.release()

    def trim(self) -> None:
        """Call between units. A tree may have more headers than fit in memory."""
        if self._kept_text > MAX_KEPT_TEXT or self.kept_statements > MAX_KEPT_STATEMENTS:
            self.scanned.clear()
            self._environments.clear()
            self._kept_text = self.kept_statements = 0

    def _drop_recordings(self, stale: set[ScannedFile]) -> None:
        stale = {file for file in stale if file.included}
        if not stale:
            return
        self.revision += 1
        for environment in self._environments.values():
            for header, recordings in list(environment.recordings.items()):
                recordings[:] = [recording for recording in recordings if stale.isdisjoint(recording.files)]
                if not recordings:
                    del environment.recordings[header]
