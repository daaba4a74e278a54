"""`piclint check --fix` and `--diff`."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from piclint.check.fixing.confirmed import Confirmer
from piclint.check.fixing.rounds import Fixed, fix_in_memory
from piclint.check.fixing.saving import write_fixed
from piclint.check.sources import SourceCheck
from piclint.cli.outcome import conclude
from piclint.model.findings import Finding, Progress
from piclint.model.wording import counted
from piclint.project.files import shown_path
from piclint.project.settings import Settings
from piclint.reports.diff import patch
from piclint.reports.wording import printable

MAX_REASONS = 4


def add_fix_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fixing")
    action = group.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the safe fixes, and report what is left")
    action.add_argument("--diff", action="store_true", help="print the fixes as a patch, and change no file")
    group.add_argument(
        "--unsafe-fixes", action="store_true", help="with --fix or --diff, take the unsafe fixes too"
    )


def fix(arguments: argparse.Namespace, settings: Settings, progress: Progress) -> SourceCheck:
    """Returns the check of the files as they now are on the disk."""
    fixed = _fixed(arguments, settings, progress)
    written, errors = write_fixed(fixed)
    check = fixed.after
    if errors:  # it speaks of texts that were never saved
        check = fix_in_memory(arguments.paths, settings, only=(), workers=arguments.jobs).after
    check.report.errors += [*fixed.errors, *errors]
    check.report.notes += _notes(fixed, written, check.report.findings, "Fixed", arguments.unsafe_fixes)
    return check


def diff(arguments: argparse.Namespace, settings: Settings, progress: Progress) -> int:
    """Prints nothing but the patch on standard output, and exits as the check of the unfixed files does."""
    fixed = _fixed(arguments, settings, progress)
    sys.stdout.buffer.writelines(patch(fixed.originals, fixed.texts))
    fixed.before.report.errors += fixed.errors
    for note in _notes(
        fixed, set(fixed.texts), fixed.after.report.findings, "Would fix", arguments.unsafe_fixes
    ):
        print(printable(note), file=sys.stderr)
    return conclude(fixed.before.report, arguments.fail_on)


def _fixed(arguments: argparse.Namespace, settings: Settings, progress: Progress) -> Fixed:
    return fix_in_memory(
        arguments.paths,
        settings,
        unsafe=arguments.unsafe_fixes,
        workers=arguments.jobs,
        progress=progress,
        objection=Confirmer(arguments.cc, arguments.jobs) if arguments.confirm else None,
    )


def _notes(fixed: Fixed, written: set[str], left: list[Finding], verb: str, unsafe: bool) -> Iterator[str]:
    count = sum(len(repair.findings) for repair in fixed.repairs if repair.paths & written)
    yield f"{verb} {counted(count, 'finding')} in {counted(len(written), 'file')}; {len(left):,} left."
    for repair, reason in fixed.taken_back:
        place = repair.findings[0].place
        where = f"{shown_path(place.path)}:{place.line}: " if place else ""
        yield f'{where}took back "{repair.fix.title}", since {reason}.'
    yield from _references_left(left)
    if not unsafe and (risky := sum(bool(f.fixes) and not f.fixes[0].safe for f in left)):
        yield f"--unsafe-fixes would change {counted(risky, 'more finding')}."


def _references_left(left: list[Finding]) -> Iterator[str]:
    """One is enough for a text relocation, so their number and causes matter."""
    reasons = Counter(
        map(_reason, (each for each in left if each.relocation and each.rule != "dropped-static"))
    )
    if reasons:
        shown = [f"{count:,} because {reason}" for reason, count in reasons.most_common(MAX_REASONS)]
        others = reasons.total() - sum(count for _, count in reasons.most_common(MAX_REASONS))
        causes = "; ".join([*shown, *[f"{others:,} for other reasons"] * bool(others)])
        yield f"{counted(reasons.total(), 'faulty reference')} left: {causes}."


def _reason(finding: Finding) -> str:
    if finding.fixes:
        return finding.fixes[0].doubt or "its fix is held back by a suppression, an exclusion or another fix"
    return (finding.help or "").partition("(no safe fix: ")[2].removesuffix(")") or "it has no fix"
