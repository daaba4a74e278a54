"""What a command says besides its report: its progress, its complaints and its exit status."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from piclint.model.findings import Confirmation, Report, Severity
from piclint.model.source import InputError
from piclint.project.files import shown_path
from piclint.reports.wording import printable

EXIT_CLEAN = 0
EXIT_FAULTS = 1
EXIT_BAD_INPUT = 2

DELAY_SECONDS = 1.0


class UsageError(Exception):
    """A bad call that argparse cannot see, such as options that do not go together."""


def complain(error: InputError) -> None:
    print(printable(f"piclint: {shown_path(error.path)}: {error.message}"), file=sys.stderr)


def conclude(report: Report, fail_on: list[str]) -> int:
    """Print the inputs that could not be read, and choose the exit status."""
    sys.stdout.flush()
    for error in report.errors:
        complain(error)
    if report.errors:
        return EXIT_BAD_INPUT
    failing = {Severity.ERROR, *fail_on}
    if any(f.severity in failing and f.confirmation is not Confirmation.REFUTED for f in report.findings):
        return EXIT_FAULTS
    return EXIT_FAULTS if report.unchecked and "unchecked" in fail_on else EXIT_CLEAN


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """It shows only on a terminal, and only after a moment."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(unit=unit, delay=DELAY_SECONDS, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance
