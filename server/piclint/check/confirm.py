"""`check --confirm`: puts the findings of a finished check to the compiler."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from piclint.check.checker import Checker
from piclint.check.jobs import Job, Result, as_linked
from piclint.check.merging import merge
from piclint.check.sources import SourceCheck
from piclint.languages import NASM, PASCAL, language_in
from piclint.model.build import Assumptions, Build
from piclint.model.findings import Confirmation, Finding, Unchecked
from piclint.model.source import InputError, LimitError
from piclint.model.statement import Statement
from piclint.model.wording import counted
from piclint.platforms import machine_name
from piclint.toolchain.commands import Command
from piclint.toolchain.compiler import Recipe, compiling_threads, in_order
from piclint.toolchain.matching import Compared, Comparison, can_be_shown

NOT_BUILT = "not built for"
HOW_TO_BUILD = "Give piclint the build's compile_commands.json, or `include` and `define` in piclint.toml."

# One place may be reached from several statements, units and targets. The last of these to occur counts:
# code that one unit drops may be a fault in another that did not build.
_RANKING = (
    None,
    Confirmation.NOT_EMITTED,
    Confirmation.NOT_BUILT,
    Confirmation.REFUTED,
    Confirmation.CONFIRMED,
)
_SAID = {
    Confirmation.CONFIRMED: "confirmed in the object",
    Confirmation.REFUTED: "refuted",
    Confirmation.NOT_EMITTED: "in code that the compiler left out",
    Confirmation.NOT_BUILT: "not confirmed",
}


def confirm_report(
    check: SourceCheck,
    checker: Checker,
    cc: Sequence[str] = (),
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Give each finding in `check.report` its confirmation, and add the faults that only objects show."""
    report = check.report
    checker.link_by(check.facts)
    pending = list(_comparisons(check, checker, cc))
    best = {finding.identity: finding for finding in _assembled(check, checker)}
    missed: list[Finding] = []
    results: list[Compared] = []
    with compiling_threads(workers) as pool:
        for compared in in_order(pool, Comparison.run, [comparison for _, comparison in pending]):
            results.append(compared)
            progress(len(results), len(pending))
    for (job, comparison), compared in zip(pending, results, strict=True):
        for finding in compared.findings:
            best[finding.identity] = max(best.get(finding.identity, finding), finding, key=_rank)
        missed += [fault for fault in compared.missed if _is_in_scope(fault, job, check)]
        if compared.complaint:
            reason = f"{NOT_BUILT} {machine_name(comparison.recipe.build)}: {compared.complaint}"
            report.unchecked.append(Unchecked(job.path, None, reason))
    report.findings = merge([*(_with_verdict(f, best.get(f.identity)) for f in report.findings), *missed])
    report.confirmed = True
    report.notes.append(_note(report.findings, results))


def _assembled(check: SourceCheck, checker: Checker) -> Iterator[Finding]:
    """The findings in NASM files, each with what nasm's objects say of it."""
    for job, result in check.results.items():
        if result.findings and language_in(job.path, checker.files) is NASM:
            try:
                built = checker.nasm_objects(job)
            except (InputError, LimitError) as error:
                built = Result(unchecked=[Unchecked(job.path, None, str(error))])
            yield from (_with_objects(each, built) for each in result.findings)


def _with_objects(finding: Finding, built: Result) -> Finding:
    """An object shows a label by its offset, and a macro's argument by the line of some use."""
    own = (finding.place, *(each.place for each in finding.related))
    lines = {(each.path, each.line) for each in own if each}
    for fault in (each for each in built.findings if each.rule == finding.rule):
        if fault.symbol == finding.symbol or (fault.place and (fault.place.path, fault.place.line) in lines):
            return replace(finding, confirmation=Confirmation.CONFIRMED)
    if built.unchecked:
        reason = built.unchecked[0].reason
        return replace(finding, confirmation=Confirmation.NOT_BUILT, confirmation_reason=reason)
    return replace(finding, confirmation=Confirmation.REFUTED, confirmation_reason="nasm's object lacks it")


def _is_for_compiler(path: str, checker: Checker) -> bool:
    try:
        return language_in(path, checker.files) not in (NASM, PASCAL)
    except (InputError, LimitError):
        return True


def _comparisons(check: SourceCheck, checker: Checker, cc: Sequence[str]) -> Iterator[tuple[Job, Comparison]]:
    # The real headers settle what piclint does not know, so a unit's variants share one compilation.
    by_unit: dict[Job, list[Result]] = defaultdict(list)
    for job, result in check.results.items():
        by_unit[replace(job, scope=None)].append(result)
    judged = {key for result in check.results.values() for key in result.checked}
    covered: set[int] = set()
    for job, own in by_unit.items():
        statements = {key for result in own for key in result.checked}
        source = check.plan.sources.get(job.path)
        is_doubted = any(result.unchecked or any(map(can_be_shown, result.findings)) for result in own)
        is_wanted = is_doubted or statements - covered or (source and source.named)
        if any(result.errors for result in own) or not is_wanted or not _is_for_compiler(job.path, checker):
            continue
        covered |= statements
        command = Command.of(check.plan.command(job))
        for build in job.builds:
            variants = dict.fromkeys(
                values for result in own for each, values in result.variants if each == build
            )
            if variants or "target" not in build.assumed:
                checked = [
                    pair
                    for each in variants or [()]
                    for pair in _statements(checker, job, build, each, judged)
                ]
                yield job, Comparison(Recipe(job.path, as_linked(build, own), command, cc), checked)
        checker.library.forget(job.path)


def _statements(
    checker: Checker, job: Job, build: Build, assumptions: Assumptions, judged: set[int]
) -> Iterator[tuple[Statement, list[Finding]]]:
    try:
        view = checker.units(job).view(build, assumptions)
    except (InputError, LimitError, RecursionError):
        return  # it is already listed as unchecked, and the object may still show its faults
    folded = checker.units(job).view(build, assumptions, folds=True).statements
    for key, (statement, _) in view.statements.items():
        yield statement, view.outcome(key, job.rules).findings if key in judged or key not in folded else []


def _rank(finding: Finding) -> int:
    return _RANKING.index(finding.confirmation)


def _with_verdict(finding: Finding, compared: Finding | None) -> Finding:
    if compared is None:
        return finding
    return replace(
        finding, confirmation=compared.confirmation, confirmation_reason=compared.confirmation_reason
    )


def _is_in_scope(fault: Finding, job: Job, check: SourceCheck) -> bool:
    path = fault.place.path if fault.place else job.path
    return (
        fault.rule in job.rules
        and (job.only is None or path in job.only)
        and not check.plan.is_excluded(path)
    )


def _note(findings: list[Finding], results: list[Compared]) -> str:
    counts = Counter(finding.confirmation for finding in findings)
    outcomes = [f"{counted(counts[kind], 'finding')} {said}" for kind, said in _SAID.items() if counts[kind]]
    failed = sum(bool(each.complaint) for each in results)
    if failed:
        done = f"{failed:,} of {counted(len(results), 'compilation')} failed"
    else:
        done = (
            f"Made {counted(len(results), 'compilation')}" if results else "No C or GNU assembler to compile"
        )
    return f"{done}{': ' * bool(outcomes)}{', '.join(outcomes)}.{f' {HOW_TO_BUILD}' * bool(failed)}"
