"""Checks one unit on each of its targets, and merges what they find."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from piclint.engine.jobs import Job, Result
from piclint.engine.merging import across_targets
from piclint.engine.readings import Readings
from piclint.engine.suiting import plausible_views, suited_views
from piclint.engine.views import View
from piclint.languages import C, Language, is_fragment, language_of
from piclint.model.build import Build, Macros
from piclint.model.findings import Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.model.unit import Reader


class Checker:
    """Lives for many units, and keeps the headers that they share."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._readers: dict[Language, Reader] = {}
        self._readings = Readings()
        self._setups: dict[object, int] = {}

    def forget(self, path: str) -> None:
        for reader in self._readers.values():
            reader.forget(path)

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        """Raises `InputError` or `LimitError`."""
        language = language_of(job.path) or C
        if language not in self._readers:
            self._readers[language] = language.make_reader(self.files)
        build = replace(build, macros=build.macros + macros) if macros else build
        unit = self._readers[language].read(job.path, build, job.assumptions)
        return View(job.path, build, unit, self._readings, partial(self.view, job, build))

    def run(self, job: Job) -> Result:
        try:
            return self._check(job)
        except InputError as error:
            return Result(errors=[error])
        except LimitError as error:
            reason = str(error)
        except RecursionError:
            reason = "it is past the limit on nesting"
        except Exception as error:  # one file must not cost the user the rest of the tree
            reason = f"piclint failed on this file ({type(error).__name__}: {error}); please report it"
        finally:
            if not is_fragment(job.path):
                self.forget(job.path)
        return Result(unchecked=[Unchecked(job.path, None, reason)])

    def _check(self, job: Job) -> Result:
        views = [self.view(job, build) for build in job.builds]
        if "target" in job.builds[0].assumed:
            views = plausible_views(views)
        result = Result()
        by_statement: dict[int, list[View]] = defaultdict(list)
        for view in views:
            _add_unit(view, job, result)
            for key, (_, reading) in view.statements.items():
                if job.only is None or not job.only.isdisjoint(reading.paths):
                    by_statement[key].append(view)
        setups = {view: self._setups.setdefault((view.build, job.rules), len(self._setups)) for view in views}
        for key, holders in by_statement.items():
            suited = suited_views(key, holders, job, result)
            outcomes = {view.build.target: view.outcome(key, job.rules, setups[view]) for view in suited}
            if any(findings for findings, _ in outcomes.values()):
                guessed = "target" in suited[0].build.assumed
                result.findings += across_targets(
                    {target: each[0] for target, each in outcomes.items()}, guessed
                )
            result.unchecked += [entry for _, entries in outcomes.values() for entry in entries]
        return result


def _add_unit(view: View, job: Job, result: Result) -> None:
    unit, target = view.unit, view.build.target
    result.unchecked += [entry for entry in unit.unchecked if job.only is None or entry.path in job.only]
    result.included |= unit.included
    result.mentioned |= unit.mentioned
    result.taken.update((target, branch) for branch in unit.taken)
    result.untaken.update(((target, branch), values) for branch, values in unit.untaken.items())
