"""Checks one unit on each of its targets, and merges what they find."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from piclint.engine.agreement import witness
from piclint.engine.jobs import Job, Result
from piclint.engine.merging import across_targets
from piclint.engine.readings import Outcome, Readings
from piclint.engine.sightings import own_lines
from piclint.engine.suiting import plausible_views, suited_views
from piclint.engine.views import View
from piclint.languages import NASM, Language, is_fragment, language_in
from piclint.model.build import Build, Macros
from piclint.model.findings import Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.model.statement import Form
from piclint.model.unit import Reader


class Checker:
    """Lives for many units, and keeps the headers that they share."""

    def __init__(self, files: Files, runs_nasm: bool = True) -> None:
        self.files = files
        self.runs_nasm = runs_nasm  # otherwise NASM files are unchecked
        self._readers: dict[Language, Reader] = {}
        self._readings = Readings()
        self._setups: dict[object, int] = {}

    def forget(self, path: str) -> None:
        for reader in self._readers.values():
            reader.forget(path)

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        """Raises `InputError` or `LimitError`."""
        language = language_in(job.path, self.files)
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
        if language_in(job.path, self.files) is NASM:
            from piclint.engine.nasm import check_nasm  # slow to import

            return check_nasm(job, self.files, self.runs_nasm)
        views = [self.view(job, build) for build in job.builds]
        if "target" in job.builds[0].assumed:
            views = plausible_views(views)
        result = Result()
        by_statement: dict[int, list[View]] = defaultdict(list)
        for view in views:
            _add_unit(view, job, result)
            for key in view.statements:
                if job.only is None or not job.only.isdisjoint(_paths(view, key)):
                    by_statement[key].append(view)
        setups = {view: self._setups.setdefault((view.build, job.rules), len(self._setups)) for view in views}
        for key, holders in by_statement.items():
            suited = suited_views(key, holders, job, result)
            _add_statement(
                key, {view: view.outcome(key, job.rules, setups[view]) for view in suited}, holders, result
            )
        if job.only is not None and any(s.form is Form.FILE for view in views for s in view.unit.statements):
            _keep_only(job.only, result)
        return result


def _paths(view: View, key: int) -> Iterable[str]:
    """The files that have a part in a statement."""
    statement, reading = view.statements[key]
    if statement.form is Form.FILE:
        return view.unit.included
    return (*reading.paths, *(path for path, _, _ in statement.footprint))


def _keep_only(paths: frozenset[str], result: Result) -> None:
    """An assembly file is one statement, of which only the lines from these files were asked for."""
    result.findings = [f for f in result.findings if any(lines.path in paths for lines in own_lines(f))]
    result.unchecked = [entry for entry in result.unchecked if entry.path in paths]


def _add_unit(view: View, job: Job, result: Result) -> None:
    unit, target = view.unit, view.build.target
    result.unchecked += [entry for entry in unit.unchecked if job.only is None or entry.path in job.only]
    result.included |= unit.included
    result.mentioned |= unit.mentioned
    result.taken.update((target, branch) for branch in unit.taken)
    result.untaken.update(((target, branch), values) for branch, values in unit.untaken.items())


def _add_statement(key: int, outcomes: dict[View, Outcome], holders: list[View], result: Result) -> None:
    """`outcomes` has those of the `holders` that the statement suits."""
    first = next(iter(outcomes), holders[0])
    result.sightings.add(*first.statements[key], outcomes.values())
    for view, (findings, unchecked) in outcomes.items():
        result.witnesses.append(witness(key, view.build.target, view.statements[key][0].footprint, findings))
        result.unchecked += unchecked
    by_target = {view.build.target: findings for view, (findings, _) in outcomes.items()}
    if any(by_target.values()):
        result.findings += across_targets(by_target, guessed="target" in first.build.assumed)
