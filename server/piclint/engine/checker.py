"""Checks one unit on each of its targets, and merges what they find."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from piclint.analysis.fit import Fit, refusals
from piclint.engine.jobs import Job, Result
from piclint.engine.merging import across_targets
from piclint.engine.readings import Readings
from piclint.engine.views import View, unchecked_at
from piclint.languages import C, Language, is_fragment, language_of
from piclint.model.build import Build, Macros
from piclint.model.findings import Finding, Severity, Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.model.statement import Statement
from piclint.model.unit import Reader
from piclint.targets import TARGETS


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
            views = _plausible(views)
        result = Result()
        by_statement: dict[int, list[View]] = defaultdict(list)
        for view in views:
            _add_unit(view, job, result)
            for key, (_, reading) in view.statements.items():
                if job.only is None or not job.only.isdisjoint(reading.paths):
                    by_statement[key].append(view)
        setups = {view: self._setups.setdefault((view.build, job.rules), len(self._setups)) for view in views}
        for key, holders in by_statement.items():
            suited = _suited(key, holders, job, result)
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


def _plausible(views: list[View]) -> list[View]:
    """Of the guessed targets, those that the unit as a whole could be built for."""
    views = [view for view in views if not view.unit.rejected] or views
    best: dict[int, Fit] = {}
    for view in views:
        for key, (_, reading) in view.statements.items():
            best[key] = max(reading.fit, best.get(key, reading.fit))

    def builds(view: View) -> bool:
        # A header's inline function that is never called does not reach the assembler.
        own = (
            k
            for k, (s, r) in view.statements.items()
            if r.paths[-1] == view.path and not s.guesses and not s.unused
        )
        return all(view.statements[key][1].fit == best[key] for key in own)

    kept = [view for view in views if builds(view)]
    covered = {
        key for view in kept for key, (_, reading) in view.statements.items() if reading.fit == best[key]
    }
    return (
        kept if covered >= {key for key, suits in best.items() if suits > Fit.UNREADABLE} and kept else views
    )


def _suited(key: int, holders: list[View], job: Job, result: Result) -> list[View]:
    """The targets to judge a statement on. One that suits none is counted or listed instead."""
    fits = {view: view.statements[key][1].fit for view in holders}
    statement, build = holders[0].statements[key][0], holders[0].build
    best = max(fits.values())
    # Nothing says that code under a guessed macro, or in a header on its own, is meant for this build.
    guessed = "target" in build.assumed or bool(statement.guesses) or is_fragment(job.path)
    if guessed and best is Fit.REFUSED and any(_suits_a_sibling(view, key) for view in holders):
        result.foreign.add(key)
        return []
    suited = [view for view in holders if fits[view] >= (max(best, Fit.REFUSED) if guessed else Fit.REFUSED)]
    if suited:
        result.checked.add(key)
        result.targets.update(view.build.target for view in suited)
        result.guessed |= bool(statement.guesses)
    elif best is Fit.UNREADABLE and not statement.unused:
        result.unchecked.append(unchecked_at(statement.keyword, "this is no assembly that piclint can read"))
    elif guessed or statement.unused:
        result.foreign.add(key)
    elif "invalid-asm" in job.rules:
        result.findings.append(_for_another_machine(statement, [view.build for view in holders]))
    return suited


def _suits_a_sibling(view: View, key: int) -> bool:
    """Whether code that i386 refuses is right for x86-64, say."""
    statement, reading = view.statements[key]
    target = TARGETS[view.build.target]
    siblings = (other for other in TARGETS.values() if other.words & target.words)
    return any(not refusals(statement, reading.listing, sibling) for sibling in siblings)


def _for_another_machine(statement: Statement, builds: list[Build]) -> Finding:
    targets = tuple(build.target for build in builds)
    conditions = () if builds[0].configured else (f"this file is built for {' or '.join(targets)}",)
    return Finding(
        "invalid-asm",
        Severity.WARNING if conditions else Severity.ERROR,
        f"this is another machine's assembly, so it does not build for {' or '.join(targets)}",
        statement.keyword.origin.outermost.place,
        targets=targets,
        link=builds[0].link,
        assumed=tuple(sorted(builds[0].assumed - {"pic"})),
        help="guard it with that machine's predefined macro",
        conditions=conditions,
    )
