"""Closes the ledger: lists each piece of asm under the given paths that no job judged, and why."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from piclint.check.ledger import UNREACHED, Ledger, unread_sites, unread_stretches
from piclint.check.plan import Plan
from piclint.check.surveying import Survey
from piclint.index.sites import aliases_in, sites_in
from piclint.index.tree import Index
from piclint.languages import PASCAL, C, language_in, language_of
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.project.suppressions import LineIndex, Lines

_NOT_BUILT = "the compile database does not build it; name the file to check it all the same"
_NOT_INCLUDED = "only branches that no checked build takes include this file"


class Accounts:
    def __init__(self, plan: Plan, survey: Survey, index: Index, files: Files) -> None:
        self._plan = plan
        self._survey = survey
        self._index = index
        self._files = files
        self._ledger = Ledger()
        self._entered = survey.included | {job.path for job in survey.results}
        self._listed: set[str] = set()  # as a whole
        self._omissions: dict[str, list[Omission]] = defaultdict(list)
        for result in survey.results.values():
            self._ledger.update(result.ledger)
            self._listed.update(
                each.path for each in (*result.unchecked, *result.skipped) if each.line is None
            )
            self._listed.update(error.path for error in result.errors)
        told = (entry for result in survey.results.values() for entry in result.unchecked)  # by the jobs
        self._told = LineIndex((Lines(each.path, each.line or 0, each.end_line or 0), each) for each in told)
        for omission in self._ledger.omissions:
            self._omissions[omission.path].append(omission)

    def omissions(self) -> Iterator[Omission]:
        # Outside the given paths, only what may hide a fault is worth telling.
        for path in sorted({*self._plan.sources, *self._omissions} - self._listed):
            with suppress(InputError, LimitError):  # whatever reads it says so
                found = self._of_file(path) if path in self._plan.sources else self._cut_short(path)
                yield from (each for each in found if not self._is_told(each))

    def _is_told(self, entry: Omission) -> bool:
        """A job that could not read it has a better reason."""
        return (
            bool(self._told.meeting(Lines(entry.path, entry.line or 0, entry.end_line or 0)))
            and entry.reason is UNREACHED
        )

    def _of_file(self, path: str) -> Iterator[Omission]:
        refusal = self._plan.refused.get(path)
        is_entered = path in self._entered
        is_surely_c = (
            language_of(path) is C and not path.endswith((".inc", ".i")) and path not in self._omissions
        )
        language = C if is_surely_c else language_in(path, self._files)
        if language is C:
            yield from self._of_c_file(path)
        elif is_entered:
            yield from unread_stretches(self._ledger, self._files.read(path), self._omissions[path])
        elif language is not PASCAL or "asm" in map(str.lower, self._index.outline(path).words.all()):
            yield refusal or Skipped(path, None, self._why_not_entered(path))

    def _of_c_file(self, path: str) -> Iterator[Omission]:
        outline, aliases = self._index.outline(path), self._index.aliases
        refusal = None if path in self._entered else self._plan.refused.get(path)
        if isinstance(refusal, Unchecked):
            yield refusal
            return
        yield from self._cut_short(path)
        for file in self._index.scanned(
            [path] if outline.mentions_asm or outline.words.among(aliases) else []
        ):
            sites = list(sites_in(file, aliases | aliases_in(file)))
            is_needless = path in self._survey.read and all(site.in_macro for site in sites)
            if path in self._entered or is_needless:
                yield from unread_sites(self._ledger, file, sites, self._omissions[path])
            elif sites and not any(each.path == path for each in self._survey.omissions):
                yield refusal or Skipped(path, None, self._why_not_entered(path))

    def _cut_short(self, path: str) -> Iterator[Omission]:
        if unchecked := [each for each in self._omissions.get(path, ()) if isinstance(each, Unchecked)]:
            yield from unread_stretches(self._ledger, self._files.read(path), list(unchecked))

    def _why_not_entered(self, path: str) -> str:
        is_known_unused = self._plan.sources[path].project.database and path not in self._survey.read
        return _NOT_BUILT if is_known_unused else _NOT_INCLUDED
