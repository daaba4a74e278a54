"""From the verdicts of all a job's variants to its result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from piclint.analysis.fit import Fit
from piclint.analysis.presumptions import Presumption
from piclint.check.fitting import Verdicts, for_another_machine, is_elsewhere, rivals, suited
from piclint.check.jobs import Job, Result
from piclint.check.ledger import UNUSED_MACRO, line_set, live_lines
from piclint.check.merging import across_targets
from piclint.check.occurrences import own_lines
from piclint.check.verdicts import Verdict
from piclint.check.when import conditioned
from piclint.index.goals import MAX_COMBINATIONS
from piclint.index.variants import omission
from piclint.languages import is_fragment
from piclint.languages.unit import unchecked_statement
from piclint.model.build import Build
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.preprocessor.parts import Arm

ANOTHER_MACHINES = "it is written for a machine that is not being checked"
_UNCOMBINED = (
    "the branches and macros of this statement, and perhaps of others in this file, combine in more than "
    f"{MAX_COMBINATIONS} ways, so each was only read alone; settle some with -D, -U or a compile database"
)
_ONCE_A_FILE = (*Presumption, _UNCOMBINED)


def conclude(job: Job, everything: Verdicts, plausible: Verdicts, result: Result) -> None:
    for key, verdicts in everything.items():
        counted: dict[Verdict, None] = {}
        for holders, stretches in rivals(plausible[key]) if key in plausible else ():
            if all(_fails_in_shared_text(each, verdicts) for each in holders):
                _leave_out(holders[0], stretches, Skipped, ANOTHER_MACHINES, result)
            else:
                counted |= dict.fromkeys(_choose(job, holders, stretches, result))
        if reason := _ambiguity(list(counted), verdicts, everything):
            _leave_out(next(iter(counted)), [], Unchecked, reason, result)
            counted = {}
        if key not in plausible:
            _leave_out(verdicts[0], [(verdicts[0].place.path, None)], Skipped, ANOTHER_MACHINES, result)
        if counted:
            _count(job, [verdict for verdict in verdicts if verdict in counted], result)
        else:
            result.whereabouts.passed_over |= (
                verdicts[0].whereabouts.judged | verdicts[0].whereabouts.passed_over
            )
    if job.only is not None and any(verdicts[0].is_file for verdicts in everything.values()):
        # An assembly file is one statement, of which only the lines from these files were asked for.
        result.findings = [
            f for f in result.findings if any(lines.path in job.only for lines in own_lines(f))
        ]
        result.unchecked = [entry for entry in result.unchecked if entry.path in job.only]
    result.unchecked = _without_repeats(result.unchecked)
    result.variants = list(dict.fromkeys(result.variants))


def _fails_in_shared_text(verdict: Verdict, verdicts: list[Verdict]) -> bool:
    """Whether a guessed target refuses lines of a file that another one accepts, so it was not meant."""
    if not (verdict.is_file and verdict.fit is Fit.REFUSED and "target" in verdict.build.assumed):
        return False
    places = [each.place for each in verdict.outcome.findings if each.rule == "invalid-asm" and each.place]
    others = (each for each in verdicts if each.fit is Fit.FITS and each.build.target != verdict.build.target)
    return any(
        place.path == path and lines & line_set(place.line or 0, place.line or 0)
        for other in others
        for path, lines in _lines_of(other)
        for place in places
    )


def _ambiguity(counted: list[Verdict], verdicts: list[Verdict], everything: Verdicts) -> str | None:
    """Why a statement's findings do not count, if nothing says that it is not an unsupported machine's."""
    if not all(each.lookalike for each in counted) or not any(each.outcome.findings for each in counted):
        return None
    target = counted[0].build.target
    is_guarded = all(each.build.target == target for each in verdicts)  # by a folder or an `#if`
    if is_guarded or any(
        v.not_for and v.build.target == target for group in everything.values() for v in group
    ):
        return None
    return f"this may be written for {target} or for {counted[0].lookalike}; state its --target"


def _without_repeats(entries: list[Unchecked]) -> list[Unchecked]:
    """One missing header or macro may bear on hundreds of lines, so only a file's first is listed."""
    first: dict[tuple[str, str], Unchecked] = {}
    for entry in sorted(entries, key=lambda each: each.line or 0):
        if entry.reason in _ONCE_A_FILE:
            first.setdefault((entry.path, entry.reason), entry)
    return [e for e in dict.fromkeys(entries) if e == first.get((e.path, e.reason), e)]


def _choose(
    job: Job, holders: list[Verdict], stretches: list[tuple[str, Arm | None]], result: Result
) -> list[Verdict]:
    """The verdicts that count. Code that suits no target is listed instead."""
    first, best = holders[0], max(each.fit for each in holders)
    # Nothing says that code under an unknown macro, or in a header on its own, is meant for this build.
    is_guessed = (
        "target" in first.build.assumed or is_fragment(job.path) or all(v.is_speculative for v in holders)
    )
    if is_elsewhere(holders, is_guessed):
        _leave_out(first, stretches, Skipped, ANOTHER_MACHINES, result)
    elif chosen := suited(holders, is_guessed):
        return chosen
    elif first.is_unused:
        _leave_out(first, stretches, Skipped, UNUSED_MACRO, result)
    elif best is Fit.UNREADABLE:
        _leave_out(first, stretches, Unchecked, _unreadable(first.build), result)
    else:
        result.findings += [for_another_machine(holders)] if "invalid-asm" in job.rules else []
        _leave_out(first, stretches, Skipped, ANOTHER_MACHINES, result)
    return []


def _unreadable(build: Build) -> str:
    advice = "; state its --target, or" if "target" in build.assumed else f" for {build.target};"
    return f"this is no assembly that piclint can read{advice} check the object with `piclint elf`"


def _leave_out(
    verdict: Verdict,
    stretches: list[tuple[str, Arm | None]],
    kind: type[Omission],
    reason: str,
    result: Result,
) -> None:
    if verdict.is_file:
        omissions = (
            omission(arm, kind, reason) if arm else kind(each, None, reason) for each, arm in stretches
        )
        result.ledger.omissions.update(omissions)
    elif kind is Unchecked:
        result.unchecked += unchecked_statement(*verdict.ends, reason)
        result.ledger.note(verdict.keywords)
    else:
        result.ledger.note(verdict.keywords, reason)


def _count(job: Job, counted: list[Verdict], result: Result) -> None:
    # A word that is a macro in one variant is no symbol and no instruction in a variant that builds.
    macros = set[str]().union(*(verdict.macros for verdict in counted))
    by_target: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in counted:
        by_target[verdict.build.target].append(verdict)
        result.unchecked += _gaps(verdict, macros - verdict.macros)
        if verdict.is_uncombined and not verdict.is_unused:
            result.unchecked.append(Unchecked(verdict.place.path, verdict.place.line, _UNCOMBINED))
        result.variants.append((verdict.build, verdict.assumptions))
        result.whereabouts.update(verdict.whereabouts)
        result.every_use_matters |= verdict.every_use_matters
        result.readers += [verdict.as_reader()] if job.proposes_fixes and verdict.has_say else []
        _enter(verdict, result)
    if any(verdict.outcome.findings for verdict in counted):
        found = {target: conditioned(group, macros) for target, group in by_target.items()}
        result.findings += across_targets(found, guessed="target" in counted[0].build.assumed)


def _gaps(verdict: Verdict, missing: set[str]) -> Iterator[Unchecked]:
    """One in a definition that only some variants have is listed there, and not at each use."""
    for entry, words, spelt in verdict.outcome.gaps:
        if missing.isdisjoint(words):
            yield Unchecked(spelt.path, spelt.line, entry.reason) if verdict.assumptions else entry


def _enter(verdict: Verdict, result: Result) -> None:
    ledger = result.ledger
    is_skipped = verdict.is_unused and not verdict.outcome.findings
    ledger.note(verdict.keywords, UNUSED_MACRO if is_skipped else None)
    if not is_skipped:
        result.checked[verdict.key] = 1 + len(verdict.repeats)
    ledger.omissions.update(verdict.idle)
    for path, lines in _lines_of(verdict):
        for idle in (each for each in verdict.idle if each.path == path):
            lines &= ~line_set(idle.line or 0, idle.end_line or 0)
        ledger.read[path] |= lines


def _lines_of(verdict: Verdict) -> Iterable[tuple[str, int]]:
    if verdict.goals and verdict.is_file:
        yield from ((each.file.path, live_lines(each)) for each in verdict.goals.doubts.walk.own_inclusions)
    yield from ((path, line_set(first, last)) for path, first, last in verdict.lines)
