"""One job: reads a unit in each variant on each target, and judges the statements that are in scope."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from piclint.analysis.fit import Fit
from piclint.check.concluding import conclude
from piclint.check.fitting import Verdicts, on_plausible_targets
from piclint.check.jobs import Job, Result
from piclint.check.ledger import Ledger, live_lines
from piclint.check.readings import known
from piclint.check.systems import in_branches, system_builds
from piclint.check.units import Units
from piclint.check.verdicts import Verdict
from piclint.check.views import View
from piclint.index.contexts import Dependencies
from piclint.index.doubts import Doubts
from piclint.index.goals import Goals
from piclint.index.history import Branch, tested_for
from piclint.index.names import tells_apart
from piclint.index.untaken import own_include
from piclint.index.variants import MAX_VARIANTS, PAST_LIMIT, Variants, omission, why_left_out
from piclint.languages.c.words import ASM
from piclint.model.build import Assumptions, Build, SearchPath
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.model.statement import Statement
from piclint.preprocessor.parts import Arm, Definitions
from piclint.preprocessor.walk import Inclusion
from piclint.targets import TARGETS


class UnwantedError(Exception):
    """Whoever asked for the result has moved on."""


class Judging:
    def __init__(self, job: Job, units: Units, is_wanted: Callable[[], bool]) -> None:
        self._job = job
        self._units = units
        self._is_wanted = is_wanted
        self._result = Result()
        self._verdicts: Verdicts = defaultdict(list)
        self._headers = (job.scope or frozenset[str]()) - {job.path}
        self._tried: set[str] = set()
        self._searched: set[SearchPath] = set()
        self._rejected: set[str] = set()
        self._taken: set[Arm] = set()  # in any variant
        self._fitting: set[Arm] = set()  # the same, in an assembly file that suited its target
        self._ruled_out: list[tuple[Doubts, Branch]] = []
        # All of an assembly file is one statement, whatever it includes.
        self._scope = None if units.is_assembly and job.only is None else job.scope

    def result(self) -> Result:
        self._read()
        job, verdicts, result = self._job, self._verdicts, self._result
        if "target" in job.builds[0].assumed:
            verdicts = on_plausible_targets(verdicts, job.path, self._rejected, self._tried)
        conclude(job, self._verdicts, verdicts, result)
        if "target" in job.builds[0].assumed:
            for builds in system_builds(job.builds, self._barring_names()):
                self._judge_branches(builds)
        self._drop_overtaken(result.ledger)
        result.left_out = {edge for edge in result.left_out if edge[1] not in result.included}
        return result

    def _barring_names(self) -> set[str]:
        """The macros that keep every variant so far from some asm."""
        left = {each.arm: (doubts, each) for doubts, each in self._ruled_out if each.arm not in self._taken}
        return {name for doubts, each in left.values() for name in doubts.names_behind(doubts.barring(each))}

    def _judge_branches(self, builds: tuple[Build, ...]) -> None:
        """Reads the unit again for one system, and keeps what only that builds."""
        job, result = replace(self._job, builds=builds), self._result
        omissions, unchecked = set(result.ledger.omissions), list(result.unchecked)
        other = Judging(job, self._units, self._is_wanted)
        other._result = result
        other._read()
        # What it cannot take is another system's, and is accounted for already.
        result.ledger.omissions = omissions | {e for e in result.ledger.omissions if isinstance(e, Unchecked)}
        result.unchecked = unchecked
        own = in_branches(other._verdicts, self._verdicts, self._taken, other._taken)
        conclude(job, own, on_plausible_targets(own, job.path, other._rejected, other._tried), result)

    def verdicts(self) -> tuple[list[Verdict], set[str]]:
        """All that do not stop at `#error`, whether they suit their target or not; and the included files."""
        self._read()
        found = (each for group in self._verdicts.values() for each in group)
        return [each for each in found if each.build.target not in self._rejected], self._result.included

    def given_up(self) -> list[Unchecked]:
        """After reading: the branches that bear on asm, and that a limit kept every variant from."""
        taken = {(arm.file.path, arm.line) for arm in self._taken}
        omissions = (each for each in self._result.ledger.omissions if isinstance(each, Unchecked))
        return [each for each in omissions if (each.path, each.line) not in taken]

    def _read(self) -> None:
        job, postponed = self._job, []
        for build in self._units.likeliest_first(job.builds):
            if self._is_needless(build):
                continue
            self._tried.add(build.target)
            self._searched.add(build.search)
            variants = Variants(partial(self._units.walk, build), self._scope)
            steps = (
                self._walked(build, variants) if self._units.is_preprocessed(build) else self._unwalked(build)
            )
            if any(verdict.is_file and verdict.fit < Fit.REFUSED for verdict in next(steps, [])):
                variants.forgo(self._fitting)
                postponed.append(steps)
            else:
                deque(steps, maxlen=0)
        deque(chain(*postponed), maxlen=0)

    def _drop_overtaken(self, ledger: Ledger) -> None:
        """A branch of an includer may have been given up in one variant, and taken in another."""
        if not self._units.is_assembly and any(isinstance(each, Unchecked) for each in ledger.omissions):
            taken = {(arm.file.path, arm.line) for arm in self._taken if arm.file.path not in ledger.read}
            ledger.omissions = {each for each in ledger.omissions if (each.path, each.line) not in taken}

    def _is_needless(self, build: Build) -> bool:
        """Whether all the asm has been read, and is plainly not for this guessed target."""
        target, groups = TARGETS[build.target], self._verdicts.values()
        if "target" not in build.assumed or not groups:
            return False
        if not all(any(target.name in each.not_for for each in group) for group in groups):
            return False
        left = {
            branch.arm: (doubts, branch)
            for doubts, branch in self._ruled_out
            if branch.arm not in self._taken
        }
        if build.search not in self._searched and (left or not self._result.included >= self._headers):
            return False  # it has headers of its own
        return not any(
            tells_apart(name, target, TARGETS[doubts.walk.build.target])
            for doubts, branch in left.values()
            for name in doubts.names_behind(doubts.barring(branch))
        )

    def _walked(self, build: Build, variants: Variants) -> Iterator[list[Verdict]]:
        for goals in variants:
            doubts = goals.doubts
            assumptions = doubts.walk.variant.assumptions
            verdicts = self._judge(
                self._units.view(build, assumptions, goals, folds=True), assumptions, goals
            )
            if any(map(_needs_every_use, verdicts)):
                verdicts = self._judge(self._units.view(build, assumptions, goals), assumptions, goals)
            reaches = (
                each.reach for each in verdicts if each.reach and (each.fit >= Fit.UNREADABLE or each.holes)
            )
            is_for_fix = self._job.witness_on is not None
            ways = (goals.variations(reach, is_for_fix) for reach in dict.fromkeys(reaches))
            variants.add(chain.from_iterable(ways), doubts)
            self._note_walk(goals, verdicts)
            yield self._keep(verdicts)
        self._result.ledger.omissions |= variants.omissions
        self._ruled_out += variants.ruled_out
        self._rejected.update([build.target] if variants.is_rejected else [])

    def _unwalked(self, build: Build) -> Iterator[list[Verdict]]:
        """For Pascal, and for assembly that the C preprocessor does not see."""
        queue: list[Assumptions] = [()]
        tried: set[Omission] = set()
        for assumptions in queue:
            unit = (view := self._units.view(build, assumptions)).unit
            self._rejected.update([build.target] if unit.rejected else [])
            self._result.left_out |= {(view.path, path) for path in unit.mentioned}
            for left_out, values in unit.untaken:
                if values is not None and left_out not in tried and values not in queue:
                    if len(queue) < MAX_VARIANTS:
                        queue.append(values)
                    else:
                        left_out = Unchecked(left_out.path, left_out.line, PAST_LIMIT, left_out.end_line)
                tried.add(left_out)
            yield self._keep(self._judge(view, assumptions, None))
        self._result.ledger.omissions |= tried

    def _keep(self, verdicts: list[Verdict]) -> list[Verdict]:
        for verdict in verdicts:
            self._verdicts[verdict.key].append(verdict)
        return verdicts

    def _judge(self, view: View, assumptions: Assumptions, goals: Goals | None) -> list[Verdict]:
        unit, result, only = view.unit, self._result, self._job.only
        result.included |= unit.included
        result.unchecked += [entry for entry in unit.unchecked if only is None or entry.path in only]
        for span, reason in unit.lookalikes:
            result.ledger.note([span], reason)
        inclusions: list[Inclusion | None] = [*unit.inclusions] or [None] * len(unit.statements)
        placed = zip(view.statements.items(), inclusions, strict=False)
        scope = set(goals.inclusions) if goals else set()
        chosen = [
            (key, where) for (key, (each, _)), where in placed if self._is_wanted_from(each, where, scope)
        ]
        unit.declarations.look_ahead(name for key, _ in chosen for name in view.statements[key][1].names)
        verdicts = []
        for key, inclusion in chosen:
            if not self._is_wanted():
                raise UnwantedError
            verdicts.append(Verdict(self._job, view, key, assumptions, goals, inclusion))
        return verdicts

    def _is_wanted_from(
        self, statement: Statement, inclusion: Inclusion | None, scope: set[Inclusion]
    ) -> bool:
        job = self._job
        if self._units.is_assembly:
            return True
        if job.only is not None:
            return not job.only.isdisjoint(known(statement).paths)
        if inclusion is None:  # the index knows nothing of Pascal's includes
            return True
        # A header's statement may be made of the unit's own macros.
        is_units = job.scope is None or (job.path in job.scope and job.path in known(statement).paths)
        return inclusion in scope or is_units

    def _note_walk(self, goals: Goals, verdicts: list[Verdict]) -> None:
        doubts, result = goals.doubts, self._result
        self._ruled_out += [(doubts, branch) for branch in goals.ruled_out]
        for inclusion in doubts.walk.own_inclusions:
            self._taken |= inclusion.taken
            self._fitting |= (
                inclusion.taken if any(v.is_file and v.fit > Fit.REFUSED for v in verdicts) else set()
            )
            for directive in inclusion.file.includes:
                if not Branch(inclusion, directive.arm).is_taken and (
                    path := own_include(doubts.walk, directive)
                ):
                    result.left_out.add((inclusion.file.path, path))
        for inclusion in goals.inclusions if not self._units.is_assembly else ():
            result.ledger.read[inclusion.file.path] |= live_lines(inclusion)
            result.ledger.omissions.update(_dead_macros(inclusion, doubts))
        for path in self._job.scope - {self._job.path} if self._job.scope and not self._job.only else ():
            _depend(result.dependencies.setdefault(path, Dependencies()), path, doubts, verdicts)


def _needs_every_use(verdict: Verdict) -> bool:
    """Whether a statement that stands for several has a finding or a fix that differs between them."""
    findings = verdict.outcome.findings if verdict.repeats else []
    use = verdict.keywords[-1] if findings else None
    for finding in findings if use else ():
        assert use is not None
        edits = (edit for proposal in finding.proposals for edit in proposal.edits)
        start, end = (use.file.byte_offset(offset) for offset in (use.start, use.end))
        place, outer = finding.place, use.place
        if (
            place
            and place.path == outer.path
            and (outer.line or 0) <= (place.line or 0) <= (outer.end_line or 0)
        ):
            return True
        if any(proposal.uses_written for proposal in finding.proposals):
            return True
        if any(edit.path == outer.path and start <= edit.start <= end for edit in edits):
            return True
    return bool(verdict.repeats and verdict.outcome.gaps)


def _dead_macros(inclusion: Inclusion, doubts: Doubts) -> Iterator[Omission]:
    file = inclusion.file
    parts = (
        (part for part in file.parts if isinstance(part, Definitions))
        if not ASM.isdisjoint(file.words)
        else ()
    )
    for arm in dict.fromkeys(part.arm for part in parts if not ASM.isdisjoint(part.words)):
        dead = [
            each
            for _, each in Branch(inclusion, arm).chain()
            if each.file is file and doubts.terms(Branch(inclusion, each)) is None
        ]
        if dead:
            yield omission(dead[-1], Skipped, why_left_out(dead[-1]))


def _depend(found: Dependencies, path: str, doubts: Doubts, verdicts: list[Verdict]) -> None:
    """Adds what the reading of a header rested on, or what kept the unit from including it."""
    walk, names = doubts.walk, set[str]()
    for verdict in verdicts:
        if verdict.place.path == path and verdict.reach:
            names |= verdict.reach.macros | verdict.reach.declaring
            found.symbols |= verdict.reach.symbols
    for inclusion in walk.own_inclusions:
        file = inclusion.file
        names |= file.tested - {"defined", file.guard} if file.path == path else set()
        for directive in file.includes:
            if directive.header and path.endswith(directive.header[0].rpartition("/")[2]):
                names |= tested_for(Branch(inclusion, directive.arm))
    found.macros |= doubts.names_behind(names - found.macros)
