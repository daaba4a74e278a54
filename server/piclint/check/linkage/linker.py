"""Answers the jobs of one run."""

from functools import partial

from piclint.check.jobs import Job, Lookups
from piclint.check.linkage.definitions import UNSURE, Reading, read_definitions
from piclint.check.linkage.facts import Facts
from piclint.check.linkage.inquiry import Inquiry, Use
from piclint.check.units import LookUp
from piclint.languages import NASM, language_of
from piclint.model.build import Assumptions, Build
from piclint.model.symbols import Binding, Linkage
from piclint.preprocessor.library import Library


class Linker:
    def __init__(self, facts: Facts, library: Library, runs_nasm: bool) -> None:
        self.facts = facts
        self.library = library
        self._runs_nasm = runs_nasm
        self._answers: dict[Use, tuple[Linkage, Lookups]] = {}

    def for_job(self, job: Job, lookups: Lookups) -> LookUp:
        """It adds to `lookups` all that its answers rest on."""
        return partial(self._linkage, job, lookups)

    def holds(self, lookups: Lookups) -> bool:
        """Whether the tree and the build still give the same answers. The caller watches the files."""
        answers = lookups.answers.items()
        return all(getattr(self.facts, name)(*arguments) == answer for (name, arguments), answer in answers)

    def _linkage(
        self, job: Job, lookups: Lookups, build: Build, assumptions: Assumptions, name: str
    ) -> Linkage:
        stated = next((each for each in job.builds if each.target == build.target), job.builds[0])
        use = Use(job.path, name, stated.target, build.target, build.link)
        found = self._answer(use, lookups)
        if found.binding is Binding.EXTERN and found.places and assumptions:  # the variant may tell
            macros = tuple((macro, None if value is None else str(value)) for macro, value in assumptions)
            found = self._answer(use._replace(macros=macros), lookups)
        lookups.found.setdefault((build.target, name), found)
        return found

    def _answer(self, use: Use, lookups: Lookups) -> Linkage:
        if use not in self._answers:
            inquiry = Inquiry(use, self.facts, self._read)
            self._answers[use] = inquiry.linkage(), inquiry.lookups
        linkage, rests_on = self._answers[use]
        lookups.answers |= rests_on.answers
        lookups.files |= rests_on.files
        return linkage

    def _read(self, path: str, build: Build, name: str, in_asm: bool) -> Reading:
        readings, key = self.facts.known.readings, (path, build, name, in_asm)
        if key in readings:
            return readings[key]
        reading = read_definitions(self.library, path, build, name, in_asm, self._runs_nasm)
        # An editor runs nasm at the next save.
        if self._runs_nasm or language_of(path) is not NASM or UNSURE not in reading.definitions:
            readings[key] = reading
        return reading
