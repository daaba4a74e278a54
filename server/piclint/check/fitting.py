"""Which of a job's targets a unit, and each of its statements, was written for."""

from collections import defaultdict
from collections.abc import Iterator, Set

from piclint.analysis.fit import Fit
from piclint.check.verdicts import Verdict
from piclint.model.findings import Finding, Severity
from piclint.preprocessor.parts import Arm

Verdicts = dict[int, list[Verdict]]  # by statement


def on_plausible_targets(verdicts: Verdicts, path: str, rejected: Set[str], tried: Set[str]) -> Verdicts:
    """Of the guessed targets, those that the unit as a whole could be built for."""
    verdicts = _on(verdicts, tried - rejected or tried)
    best = {key: max(each.fit for each in holders) for key, holders in verdicts.items()}
    everything = [each for holders in verdicts.values() for each in holders]
    # A header's inline function that is never called does not reach the assembler.
    own = (each for each in everything if each.place.path == path and each.fit < best[each.key])
    unfit = {each.build.target for each in own if not (each.is_unused or each.is_file or each.is_speculative)}
    covered = {
        each.key for each in everything if each.build.target not in unfit and each.fit == best[each.key]
    }
    is_enough = covered >= {key for key, fit in best.items() if fit > Fit.UNREADABLE}
    return _on(verdicts, tried - unfit) if is_enough and covered else verdicts


def _on(verdicts: Verdicts, targets: Set[str]) -> Verdicts:
    kept = {
        key: [each for each in holders if each.build.target in targets] for key, holders in verdicts.items()
    }
    return {key: holders for key, holders in kept.items() if holders}


def rivals(holders: list[Verdict]) -> Iterator[tuple[list[Verdict], list[tuple[str, Arm | None]]]]:
    """One statement's verdicts, in groups that read the same code. For a file, with where that code is."""
    if holders[0].is_file:
        readers: dict[tuple[str, Arm | None], list[Verdict]] = defaultdict(list)
        for verdict in holders:
            for stretch in verdict.stretches:
                readers[stretch].append(verdict)
        groups: dict[tuple[Verdict, ...], list[tuple[str, Arm | None]]] = defaultdict(list)
        for stretch, group in readers.items():
            groups[tuple(group)].append(stretch)
        yield from ((list(group), stretches) for group, stretches in groups.items())
        return
    # A build that leaves a macro undefined does not compile, if the tree has a definition for it.
    defined = set[str]().union(*(each.macros for each in holders))
    holders = [each for each in holders if each.holes.isdisjoint(defined)] or holders
    usual = {each.text for each in holders if not each.assumptions}
    by_text: dict[int | None, list[Verdict]] = defaultdict(list)
    for verdict in holders:
        by_text[None if verdict.text in usual else verdict.text].append(verdict)
    yield from ((group, []) for group in by_text.values())


def is_elsewhere(holders: list[Verdict], is_guessed: bool) -> bool:
    """Whether it is rightly passed over, as another machine's."""
    best = max(each.fit for each in holders)
    is_anothers = best is Fit.FOREIGN or (
        best is Fit.REFUSED and any(each.suits_a_sibling for each in holders)
    )
    return is_anothers and (is_guessed or any(each.may_be_dropped for each in holders))


def suited(holders: list[Verdict], is_guessed: bool) -> list[Verdict]:
    """Those that count."""
    best = max(each.fit for each in holders)
    kept = [each for each in holders if each.fit >= (max(best, Fit.REFUSED) if is_guessed else Fit.REFUSED)]
    if is_guessed and best is Fit.REFUSED:  # the target with the least to object to is the one that was meant
        least = min(each.refusals for each in kept)
        kept = [each for each in kept if each.refusals == least]
    # A target that cannot parse some of a text loses to one that can.
    texts = {each.text for each in kept if each.is_read_in_full}
    return [each for each in kept if each.is_read_in_full or each.text not in texts]


def for_another_machine(holders: list[Verdict]) -> Finding:
    targets, build = tuple(dict.fromkeys(each.build.target for each in holders)), holders[0].build
    conditions = () if build.configured else (f"this file is built for {' or '.join(targets)}",)
    return Finding(
        "invalid-asm",
        Severity.WARNING if conditions else Severity.ERROR,
        f"this is another machine's assembly, so it does not build for {' or '.join(targets)}",
        holders[0].place,
        targets=targets,
        link=build.link,
        assumed=build.reported_assumptions,
        help="guard it with that machine's predefined macro",
        conditions=conditions,
    )
