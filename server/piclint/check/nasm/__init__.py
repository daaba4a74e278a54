"""Checks a NASM file: by piclint's own reading where that can follow it, and else by nasm's object."""

from dataclasses import replace
from zlib import crc32

from piclint.check.jobs import Job, Result
from piclint.check.merging import across_targets
from piclint.check.nasm.configurations import FORMATS, MAX_CONFIGURATIONS, likely_builds, stated_bits
from piclint.check.nasm.repairing import reader_of
from piclint.check.nasm.target import TargetCheck, UseOfNasm
from piclint.check.nasm.walk import Joint, Test
from piclint.check.nasm.witness import testimony
from piclint.check.units import LookUp
from piclint.languages.dialects import other_assembler
from piclint.model.findings import Finding, Skipped, Unchecked
from piclint.model.source import Files, encode
from piclint.model.wording import by_object, listed


def check_nasm(job: Job, files: Files, use: UseOfNasm, look_up: LookUp) -> Result:
    """Raises `InputError` or `LimitError`."""
    source = files.read(job.path)
    result = Result(repeatable=True)
    paths = sorted(job.only or [job.path])
    if job.witness_on is not None:
        return testimony(job, files, look_up)
    if dialect := other_assembler(source.text):
        reason = by_object(f"this is written for {dialect}, which piclint does not read")
        result.unchecked += [Unchecked(path, None, reason) for path in paths]
    elif not any(build.target in FORMATS for build in job.builds):
        result.skipped += [Skipped(path, None, "NASM is for i386 and x86-64 only") for path in paths]
    elif stated_bits(source) == {"16"}:
        result.skipped += [Skipped(path, None, "16-bit code is not linked as ELF") for path in paths]
    else:
        builds = likely_builds(source, job.builds)
        _gather([TargetCheck(source, build, files, use, look_up) for build in builds], job, result)
    return result


def judged_by_nasm(job: Job, files: Files, look_up: LookUp) -> Result:
    """From its objects alone, for `--confirm`. Raises `InputError` or `LimitError`."""
    return check_nasm(replace(job, proposes_fixes=False, witness_on=None), files, UseOfNasm.ALWAYS, look_up)


def _gather(checks: list[TargetCheck], job: Job, result: Result) -> None:
    guessed = "target" in job.builds[0].assumed
    done = [check for check in checks if check.found]
    reasons = [check.reasons[0] for check in checks if not check.found and not (guessed and done)]
    reasons += [reason for check in checks for reason in check.unread[:1]]
    if reasons:
        result.unchecked += [Unchecked(path, None, reasons[-1]) for path in sorted(job.only or [job.path])]
    cut = dict.fromkeys(test for check in done for test in check.cut)
    result.unchecked += [_not_tried(test) for test in cut if job.only is None or test.path in job.only]
    result.unchecked += [each for each in _presumed(done) if job.only is None or each.path in job.only]
    by_target = {check.build.target: _findings(check, job, result) for check in done}
    result.findings += across_targets(by_target, guessed)
    result.variants += [(check.build, ()) for check in done]
    result.included.update(*(check.included for check in done))
    result.checked |= {crc32(encode(job.path)): 1} if done else {}
    result.repeatable = all(check.repeatable for check in checks)


def _presumed(checks: list[TargetCheck]) -> list[Unchecked]:
    """A file's first of each kind."""
    first: dict[tuple[str, str], Unchecked] = {}
    for fault, presumption in (each for check in checks for code in check.codes for each in code.presumed):
        place = fault.lines[0].place
        first.setdefault((place.path, presumption), Unchecked(place.path, place.line, presumption.value))
    return list(first.values())


def _findings(check: TargetCheck, job: Job, result: Result) -> list[Finding]:
    """Adds to the result's readers."""
    findings = [each for each in check.findings() if _is_wanted(each, job)]
    if not job.proposes_fixes:
        return [replace(each, proposals=()) for each in findings]
    if findings and check.codes:
        findings, reader = check.with_proposals(findings)
    else:
        reader = reader_of(check.readings, check.codes)
    refusals = dict.fromkeys(each for finding in findings for each in finding.proposals)
    result.readers.append(reader._replace(proposals=tuple({**dict.fromkeys(reader.proposals), **refusals})))
    return findings


def _not_tried(test: Test | Joint) -> Unchecked:
    if isinstance(test, Joint):
        way = "combining " + listed([f"`{name}`" for name in sorted(test.switches)])
    else:
        way = f"`{test.switch}` {'defined' if test.defined else 'undefined'}"
    reason = f"{way} is past the limit of {MAX_CONFIGURATIONS} configurations; settle macros with -D and -U"
    return Unchecked(test.path, test.line, reason)


def _is_wanted(finding: Finding, job: Job) -> bool:
    in_scope = job.only is None or (finding.place is not None and finding.place.path in job.only)
    return in_scope and finding.rule in job.rules
