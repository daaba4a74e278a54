"""Walks through one unit: carries out its directives, and hands over the text that is live.

Nothing is expanded here. The reader decides which text is worth that.
"""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError
from piclint.model.unit import Assumptions, Branch
from piclint.preprocessor.conditions import ASSUMED, HEADER_MISSING, MALFORMED, Conditions
from piclint.preprocessor.expander import MAX_TOKENS, Expander
from piclint.preprocessor.includes import is_standard_header
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import UNDEFINED, built_in
from piclint.preprocessor.pragmas import ONCE, apply_pragma
from piclint.preprocessor.predefined import predefined
from piclint.preprocessor.recordings import KEPT_RECORDINGS, Recording, find_recording
from piclint.preprocessor.scan import (
    HEADER_NAME,
    UNTERMINATED,
    Arm,
    Conditional,
    Definitions,
    Directive,
    Part,
    ScannedFile,
    Text,
)
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import spelling
from piclint.targets import TARGETS

MAX_INCLUDE_DEPTH = 64
MAX_INCLUDES = 20_000
_MANY_ARMS = 16
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H")
FRAGMENT_SUFFIXES = (*HEADER_SUFFIXES, ".inc", ".inl", ".ipp", ".tcc", ".def")

# Entries of the macro table.
NAMES_UNSEEN = "<names unseen>"  # some header was not found, if only a standard one
REJECTED = "<rejected>"
_GUESSES = "<guesses>"


class Untaken(NamedTuple):
    """A branch that other guesses would take."""

    branch: Branch
    assumptions: Assumptions
    # It matters only if asm uses one of these macros; None if it matters in any case.
    defines: frozenset[str] | None


class Blocked(NamedTuple):
    """A branch that is reached only if earlier branches define these macros otherwise."""

    macros: frozenset[str]
    defines: frozenset[str] | None  # as in `Untaken`


class Walk:
    def __init__(self, library: Library, build: Build, language: str, assumptions: Assumptions = ()) -> None:
        target = TARGETS[build.target]
        self.library = library
        self.table = MacroTable()
        self.table.update(predefined(target, build, language))
        self.table.update(
            {ASSUMED + n: UNDEFINED if v is None else built_in(n, str(v)) for n, v in assumptions}
        )
        self.files: list[ScannedFile] = []
        # `Unchecked`, `Branch` (taken), `Untaken` and `Blocked` values, and whatever the reader adds.
        self.events: list[object] = []
        # Reads a header apart from its includer, so that it can be recorded. With None, its text is handed
        # over like the includer's own.
        self.read_header: Callable[[Iterator[Text]], None] | None = None
        # With a set, nothing is recorded, and no recording stands in for a header among these files.
        self.must_read: set[ScannedFile] | None = None
        # Whether every branch matters just now, as in the middle of an asm statement.
        self.every_branch_matters = False
        self.build = build
        self.environment = library.environment(build)
        self.system_folders = self.environment.includes.system_folders
        self._conditions = Conditions(self.table, target, build, self.environment.conditions, self._exists)
        self.main: ScannedFile | None = None
        self._open_files: list[ScannedFile] = []
        self._runaway: set[ScannedFile] = set()  # those that were open when includes nested too deeply
        self._recording = 0  # how many recordings are under way

    @property
    def guesses(self) -> frozenset[str]:
        """The guessed macros on which reaching this point depended."""
        return frozenset(self.table.noted(_GUESSES).split())

    @property
    def is_recording(self) -> bool:
        return self._recording > 0

    def is_system(self, file: ScannedFile) -> bool:
        return file is not self.main and file.path.startswith(self.system_folders)

    def unit(self, path: str) -> Iterator[Text]:
        """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""
        self.main = main = self.library.scan(path)
        if path.endswith(FRAGMENT_SUFFIXES):  # whatever includes it may define anything first
            self.table.note(HEADER_MISSING)
        for name in self.build.search.forced:
            yield from self._include(Directive(main, "include", "", 0, 0), f'"{name}"')
        yield from self._parts(main.parts)

    def _parts(self, parts: list[Part]) -> Iterator[Text]:
        for part in parts:
            if isinstance(part, Text):
                yield part
            elif isinstance(part, Definitions):
                self.table.update(part.under(self.guesses))
            elif isinstance(part, Conditional):
                yield from self._conditional(part.arms)
            elif part.kind == "pragma":
                apply_pragma(part.text, part.file.path, self.table)
            elif part.kind == UNTERMINATED:
                self._unchecked(part, "this conditional has no `#endif`")
            elif part.kind == "error":
                if not self.guesses and not self.is_system(part.file):
                    self.table.note(REJECTED)
            else:
                yield from self._include(part, part.text)

    def _conditional(self, arms: list[Arm]) -> Iterator[Text]:
        try:
            chosen, guesses = self._choose(arms)
        except LimitError as error:
            self._unchecked(arms[0].directive, str(error))
            return
        if chosen is None:
            return
        if not guesses:
            yield from self._parts(chosen.parts)
            return
        outer = self.table.entry(_GUESSES)
        self.table.macros[_GUESSES] = built_in(_GUESSES, " ".join(sorted(self.guesses | guesses)))
        yield from self._parts(chosen.parts)
        del self.table.macros[_GUESSES]
        self.table.macros.update({_GUESSES: outer} if outer else {})

    def _choose(self, arms: list[Arm]) -> tuple[Arm | None, frozenset[str]]:
        in_system = self.is_system(arms[0].directive.file)
        guesses: frozenset[str] = frozenset()
        chosen = None
        for arm in arms:
            value = self._conditions.decide(arm, in_system)
            guesses |= value.guesses
            if value is MALFORMED and not in_system and self._matters(arm):
                self._unchecked(arm.directive, "this condition does not parse, so its branch was not read")
            if value.number:
                chosen = arm
                break
        # The run that proposed these assumptions noted every arm. Doing so again would take cubic time.
        noted = len(arms) > _MANY_ARMS and all(self.table.entry(ASSUMED + name) for name in guesses)
        if guesses and self.must_read is None and not in_system and not noted:
            for position, arm in enumerate(arms):
                self._note_branch(arms, position, guesses, taken=arm is chosen)
        return chosen, guesses

    def _note_branch(self, arms: list[Arm], position: int, guesses: frozenset[str], taken: bool) -> None:
        directive = arms[position].directive
        branch = Branch(directive.file.path, directive.line)
        if taken:
            self.events.append(branch)
            return
        parts = arms[position].descendants()
        defines = frozenset(name for part in parts if isinstance(part, Definitions) for name in part.macros)
        matters = self._matters(arms[position])
        values = self._conditions.values_to_take(arms, position, guesses) if matters or defines else None
        if values is not None:
            values = {name: self._conditions.supposed(name) for name in self.guesses} | values
            self.events.append(Untaken(branch, tuple(sorted(values.items())), None if matters else defines))
        elif matters or defines:
            tokens = (token for arm in arms[: position + 1] for token in arm.directive.tokens)
            derived = frozenset(t.text for t in tokens if (macro := self.table.get(t.text)) and macro.guesses)
            self.events += [Blocked(derived, None if matters else defines)] if derived else []

    def _matters(self, arm: Arm) -> bool:
        return self.every_branch_matters or any(map(self._may_hold_wanted, arm.descendants()))

    def _may_hold_wanted(self, part: Part) -> bool:
        search = self.library.search
        if isinstance(part, Text):
            return not part.file.words.isdisjoint(search.triggers) and not part.words.isdisjoint(
                search.triggers
            )
        if isinstance(part, Definitions):
            return any(not macro.words.isdisjoint(search.triggers) for macro in part.macros.values())
        if isinstance(part, Directive) and part.kind == "include":
            name = HEADER_NAME.match(part.text)
            return name is not None and name[1] is not None and not name[1].endswith(HEADER_SUFFIXES)
        return False

    def _find(self, operand: str, directive: Directive) -> tuple[str | None, str]:
        """The path, if the file exists, and the name as written."""
        name = HEADER_NAME.match(operand)
        if name is None:
            return None, operand
        following = directive.kind == "include_next"
        written = name[1] or name[2]
        return self.environment.includes.find(written, bool(name[1]), directive.file.path, following), written

    def _exists(self, operand: str, directive: Directive) -> bool:
        return self._find(operand, directive)[0] is not None

    def _include(self, directive: Directive, operand: str) -> Iterator[Text]:
        try:
            file = self._open(directive, operand)
        except (InputError, LimitError) as error:
            reason = (
                f"{os.path.basename(error.path)}: {error.message}" if isinstance(error, InputError) else error
            )
            self._unchecked(directive, f"this include was not read: {reason}")
            self.table.note(HEADER_MISSING)
            self.table.note(NAMES_UNSEEN)
            return
        if file is None or (file.guard and self.table.get(file.guard)) or self.table.get(ONCE + file.path):
            return
        file.included = True
        self._open_files.append(file)
        if self.read_header is None or not file.path.endswith(HEADER_SUFFIXES):
            self.files.append(file)
            yield from self._parts(file.parts)
        elif not self._replay(file):
            self._record(file, self.read_header)
        self._open_files.pop()

    def _open(self, directive: Directive, operand: str) -> ScannedFile | None:
        if not operand.startswith(('"', "<")):
            operand = spelling(list(Expander(self.table, directive.tokens)))
        path, name = self._find(operand, directive)
        if path is None and name.isidentifier() and operand.startswith("<"):
            # The C++ library is large, and holds nothing for asm text but the C headers that it wraps.
            path = self._find(f"<{name[1:]}.h>", directive)[0] if name.startswith("c") else None
        elif path is None:
            self.table.note(NAMES_UNSEEN)
            if not self.is_system(directive.file) and not is_standard_header(name):
                self.table.note(HEADER_MISSING)
        if path is None:
            return None
        file = self.library.scan(path)
        if len(self._open_files) >= MAX_INCLUDE_DEPTH or (file in self._runaway and file in self._open_files):
            self._runaway.update(self._open_files)
            raise LimitError(f"includes nest past the limit of {MAX_INCLUDE_DEPTH}")
        if len(self.files) > MAX_INCLUDES:
            raise LimitError(f"the unit is past the limit of {MAX_INCLUDES:,} includes")
        return file

    def _replay(self, header: ScannedFile) -> bool:
        table = self.table
        recording = find_recording(self.environment.recordings.get(header, []), table.macros)
        if recording is None or (self.must_read and not self.must_read.isdisjoint(recording.files)):
            return False
        recording.count_use()
        for macros in recording.writes:
            table.macros.update(macros)
        if self._recording:
            table.reads.update(recording.names)
            table.writes += recording.writes
        self.files += recording.files
        self.events += recording.events
        return True

    def _record(self, header: ScannedFile, read: Callable[[Iterator[Text]], None]) -> None:
        table = self.table
        before, revision = table.macros.copy(), self.library.revision
        writes, files, events = len(table.writes), len(self.files), len(self.events)
        outer, table.reads = table.reads, set()
        self._recording += 1
        self.files.append(header)
        read(self._parts(header.parts))
        self._recording -= 1
        # What went past a limit here may be within it in another unit.
        within_limits = (
            not self._runaway and table.tokens_spent <= MAX_TOKENS and len(self.files) <= MAX_INCLUDES
        )
        if self.must_read is None and revision == self.library.revision and within_limits:
            names = tuple(table.reads)
            effects = table.writes[writes:], self.files[files:], self.events[events:]
            recordings = self.environment.recordings.setdefault(header, [])
            recordings.insert(0, Recording(names, tuple(map(before.get, names)), *effects))
            del recordings[KEPT_RECORDINGS:]
        outer |= table.reads if self._recording else set()
        table.reads = outer

    def _unchecked(self, directive: Directive, reason: str) -> None:
        self.events.append(Unchecked(directive.file.path, directive.line, reason))
