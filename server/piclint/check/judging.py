"""From the views of one job to its result: each statement is judged on all the targets that it suits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from piclint.analysis.symbols import Question
from piclint.check.jobs import Group, Job, Part, Result
from piclint.check.merging import across_targets
from piclint.check.readings import BatchReading
from piclint.check.shelves import Shelf
from piclint.check.sightings import own_lines
from piclint.check.suiting import suited_views
from piclint.check.views import View
from piclint.fixes.readers import Witness
from piclint.languages import is_fragment
from piclint.model.build import Macros
from piclint.model.findings import Unchecked
from piclint.model.statement import Form
from piclint.model.unit import Trail

KEPT_VERDICTS = 64  # of one batch

_Batches = list[tuple[View, BatchReading]]
_Counterparts = list[tuple[int, int, Mapping[Macros, int | None]]]  # by the view's position and the key


class UnwantedError(Exception):
    """Whoever asked for the result has moved on."""


class _Verdict(NamedTuple):
    """A group on the shelf, which holds for any unit whose views give these answers and counterparts."""

    number: int
    answers: list[tuple[int, dict[Question, object]]]  # by the view's position
    counterparts: _Counterparts

    def holds(self, views: list[View]) -> bool:
        return all(views[at].symbols.agrees_with(answers) for at, answers in self.answers) and all(
            views[at].has_counterparts(key, serials) for at, key, serials in self.counterparts
        )


class Judging:
    def __init__(
        self, job: Job, setups: Mapping[View, int], shelf: Shelf[Part], is_wanted: Callable[[], bool]
    ) -> None:
        """A view's setup stands for its build and the rules."""
        self._job = job
        self._setups = setups
        self._views = list(setups)
        self._shelf = shelf
        self._is_wanted = is_wanted
        self._shared: list[int] = []
        self._counterparts: _Counterparts = []  # those that the current group asked for
        # All that a header's verdict depends on besides its statements and their questions.
        self._circumstances = (
            shelf.name,
            is_fragment(job.path),
            *((setup, view.unit.header_missing) for view, setup in setups.items()),
        )

    def result(self) -> Result:
        job, result = self._job, Result()
        by_header: dict[str | None, _Batches] = defaultdict(list)
        for view in self._views:
            self._add_unit(view, result)
            for batch in view.batches:
                by_header[None if job.only is not None else batch.header].append((view, batch))
        result.unchecked += self._stopped_by_error()
        self._judge(by_header.pop(None, []), result)
        self._shared += [self._group(str(header), batches) for header, batches in by_header.items()]
        self._shared += self._shelf.numbers(self._take_keyless(result))
        if job.only is not None and any(s.form is Form.FILE for v in self._views for s in v.unit.statements):
            _keep_only(job.only, result)
        result.shared = self._shelf.share(self._shared)
        return result

    def _stopped_by_error(self) -> list[Unchecked]:
        """A file that every build refuses, with its asm unread, must not pass for clean."""
        job, units = self._job, [view.unit for view in self._views]
        if job.assumptions or job.only is not None or not all(unit.rejected for unit in units):
            return []
        if any(job.path in batch.paths for unit in units for batch in unit.batches):
            return []
        return [Unchecked(job.path, None, unit.wanting) for unit in units if unit.wanting][:1]

    def _add_unit(self, view: View, result: Result) -> None:
        unit, target, only = view.unit, view.build.target, self._job.only
        result.unchecked += [entry for entry in unit.unchecked if only is None or entry.path in only]
        result.mentioned |= unit.mentioned
        result.add_trail(target, Trail(unit.included, frozenset(), unit.taken, unit.untaken))
        trails = unit.trails
        if only is not None:
            trails = [
                t._replace(unchecked=frozenset(u for u in t.unchecked if u.path in only)) for t in trails
            ]
        self._shared += self._shelf.numbers([(target, trail) for trail in trails])

    def _group(self, header: str, batches: _Batches) -> int:
        """The number on the shelf of what one header's statements come to."""
        views, verdicts = self._views, batches[0][1].verdicts
        key = self._circumstances, *[(views.index(view), batch.serial) for view, batch in batches]
        for verdict in verdicts.get(key, ()):
            if verdict.holds(views):
                return int(verdict.number)
        for view in views:
            view.symbols.answers = {}
        result, self._counterparts = Result(), []
        self._judge(batches, result)
        keyless = self._take_keyless(result)
        result.witnesses += keyless
        answers = [(n, dict(view.symbols.answers)) for n, view in enumerate(views) if view.symbols.answers]
        verdict = _Verdict(self._shelf.number(Group(header, result)), answers, self._counterparts)
        if sum(map(len, verdicts.values())) >= KEPT_VERDICTS:
            del verdicts[next(iter(verdicts))]
        verdicts.setdefault(key, []).insert(0, verdict)
        return verdict.number

    def _judge(self, batches: _Batches, result: Result) -> None:
        only = self._job.only
        by_statement: dict[int, list[View]] = defaultdict(list)
        for view, batch in batches:
            for key in batch.statements:
                if only is None or not only.isdisjoint(_paths(view, key)):
                    by_statement[key].append(view)
        for key, holders in by_statement.items():
            if not self._is_wanted():
                raise UnwantedError
            self._add_statement(key, holders, result)

    def _add_statement(self, key: int, holders: list[View], result: Result) -> None:
        suited = suited_views(key, holders, self._job, result)
        outcomes = {view: view.outcome(key, self._job.rules, self._setups[view]) for view in suited}
        first = (suited or holders)[0]
        has_gaps = any(outcome.unchecked for outcome in outcomes.values())
        result.sightings.add_statement(*first.statements[key], bool(outcomes), has_gaps)
        for view, outcome in outcomes.items():
            footprint = view.statements[key][1].footprint
            proposals = dict.fromkeys(each for finding in outcome.merged for each in finding.proposals)
            result.witnesses.append(Witness(key, view.build.target, footprint, tuple(proposals)))
            result.sightings.add_occurrences(outcome.occurrences)
            result.unchecked += outcome.unchecked
            if outcome.counterparts:
                self._counterparts.append((self._views.index(view), key, outcome.counterparts))
        by_target = {view.build.target: outcome.merged for view, outcome in outcomes.items()}
        if any(by_target.values()):
            result.findings += across_targets(by_target, guessed="target" in first.build.assumed)

    def _take_keyless(self, result: Result) -> list[Witness]:
        """A key matters only if some target proposes a fix. Without, all the uses of a macro are alike.

        This needs all of a statement's targets in one job, which a database does not promise.
        """
        if self._job.builds[0].configured:
            return []
        witnesses = result.witnesses
        proposing = {each.key for each in witnesses if each.proposals}
        result.witnesses = [each for each in witnesses if each.key in proposing]
        return list(dict.fromkeys(w._replace(key=0) for w in witnesses if w.key not in proposing))


def _paths(view: View, key: int) -> Iterable[str]:
    """The files that have a part in a statement."""
    statement, reading = view.statements[key]
    if statement.form is Form.FILE:
        return view.unit.included
    return (*reading.paths, *reading.footprint.paths)


def _keep_only(paths: frozenset[str], result: Result) -> None:
    """An assembly file is one statement, of which only the lines from these files were asked for."""
    result.findings = [f for f in result.findings if any(lines.path in paths for lines in own_lines(f))]
    result.unchecked = [entry for entry in result.unchecked if entry.path in paths]
