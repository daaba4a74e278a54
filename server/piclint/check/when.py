"""Under what condition on the unknown macros a finding is built.

That is the conditions around the faulty text, and whatever else tells the variants that have the finding
from those that hold the same text and do not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from piclint.check.merging import merge
from piclint.check.occurrences import own_places
from piclint.check.verdicts import Verdict, offset_in
from piclint.index.history import Branch
from piclint.model.findings import Finding
from piclint.preprocessor.macros import word_set


def conditioned(verdicts: list[Verdict], macros: set[str]) -> list[Finding]:
    """The findings of one statement on one target, from all its variants. `macros` are no symbols."""
    groups: dict[object, dict[Verdict, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for verdict in verdicts:
        for finding in (
            f for f in verdict.outcome.findings if f.symbol not in macros or f.symbol in verdict.macros
        ):
            groups[finding.identity, finding.conditions][verdict].append(finding)
    deciding = cache(_deciding)
    understood = [each for each in verdicts if not each.outcome.gaps]
    found = []
    for having in groups.values():
        for verdict, findings in having.items():
            for finding in findings:
                around = _around(verdict, finding)
                lacking = [each for each in understood if each not in having and _takes(each, around)]
                terms = [*verdict.terms, *_terms(verdict, around)]
                terms += (
                    verdict.goals.keeping(verdict.reach) if around and verdict.goals and verdict.reach else []
                )
                terms += (
                    _telling(verdict, finding, around, list(having), lacking, deciding) if lacking else []
                )
                found.append(replace(finding, built_if=(tuple(dict.fromkeys(terms)),)) if terms else finding)
    return merge(found)


def _around(verdict: Verdict, finding: Finding) -> list[Branch]:
    """The arms that hold the statement, and the faulty text or, in a file, its macro's use and line."""
    if verdict.goals is None or verdict.reach is None or verdict.goals.doubts.is_settled:
        return []
    branches, places = [verdict.reach.branch], own_places(finding)
    in_file = filter(None, [*places[-1:], *places[:1], finding.line_start])
    for place in dict.fromkeys(in_file if verdict.is_file else places[:1]):
        readings = (each for each in verdict.goals.doubts.walk.own_inclusions if each.file.path == place.path)
        held = (Branch(each, each.file.arm_at(offset_in(each.file, place))) for each in readings)
        taken = [branch for branch in held if branch.is_taken]
        branches += sorted(taken, key=lambda branch: len(_terms(verdict, [branch])))[:1]
    return branches


def _terms(verdict: Verdict, branches: list[Branch]) -> list[str]:
    goals = verdict.goals
    return [term for branch in branches if goals for term in goals.doubts.terms(branch) or ()]


def _takes(verdict: Verdict, branches: list[Branch]) -> bool:
    inclusions = verdict.goals.doubts.walk.own_inclusions if verdict.goals else []
    return all(
        any(Branch(each, arm).is_taken for each in inclusions if each.file is inclusion.file)
        for inclusion, arm in branches
    )


def _deciding(verdict: Verdict) -> dict[str, list[Branch]]:
    """The conditions that hold in a variant and bear on the statement, each with its arms."""
    found: dict[str, list[Branch]] = defaultdict(list)
    for branch in verdict.goals.deciding(verdict.reach) if verdict.goals and verdict.reach else ():
        for term in _terms(verdict, [branch]):
            found[term].append(branch)
    return found


def _telling(
    verdict: Verdict,
    finding: Finding,
    around: list[Branch],
    having: list[Verdict],
    lacking: list[Verdict],
    deciding: Callable[[Verdict], dict[str, list[Branch]]],
) -> Iterator[str]:
    """As few conditions as rule out the variants that lack the finding."""
    words = {finding.symbol or ""}.union(*(_words_at(branch, finding) for branch in around))

    def rank(term: str) -> tuple[bool, bool, int]:
        """Several macros change from one variant to the next, and most have nothing to do with it."""
        arms = (arm for _, own in deciding(verdict)[term] if own for arm in own.siblings)
        is_near = any(not words.isdisjoint(part.words) for arm in arms for part in arm.parts)
        ruled_out = sum(term not in deciding(each) for each in lacking)
        return is_near, all(term in deciding(each) for each in having), ruled_out

    while useful := [
        term for term in deciding(verdict) if any(term not in deciding(each) for each in lacking)
    ]:
        best = max(useful, key=rank)
        yield from (term for term in useful if rank(term) == rank(best))  # nothing tells which is the cause
        lacking = [each for each in lacking if best in deciding(each)]


def _words_at(branch: Branch, finding: Finding) -> set[str]:
    """Those that may be macros, on the finding's lines."""
    file = branch.inclusion.file
    lines = (file.source.line(place.line or 0) for place in own_places(finding) if place.path == file.path)
    return {word for line in lines for word in word_set(line) if not word.islower() and not word.isdigit()}
