"""Runs jobs, in worker processes when there are enough of them to pay for that."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from piclint.check.checker import Checker
from piclint.check.jobs import Job, Result
from piclint.check.pool import Pool, WorkerKilledError
from piclint.check.store import Store
from piclint.model.source import InputError

Work = TypeVar("Work")

MIN_JOBS_PER_WORKER = 12


class Workers:
    def __init__(
        self, checker: Checker, count: int = 1, progress: Callable[[int, int], None] | None = None
    ) -> None:
        self.checker = checker
        self.store: Store | None = None  # for what the next run may use
        self._count = count
        self._progress = progress
        self._pool: Pool | None = None
        self._done = self._total = 0

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def remembered(
        self, key: object, work: Callable[[], tuple[Work, bool]], renew: Callable[[Work], bool]
    ) -> Work:
        """A cache may know what the work comes to, if the work says that it may be kept.

        `renew` does again what the key and the files do not settle, and says whether the rest still holds.
        """
        return work()[0]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        """In the order given."""
        self._total += len(jobs)
        count = min(self._count, len(jobs) // MIN_JOBS_PER_WORKER)
        here = (self.checker.run(job) for job in jobs)
        results = self._in_parallel(jobs, count) if count > 1 or self._pool else here
        for job, result in zip(jobs, results, strict=True):
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)
            yield job, result

    def _in_parallel(self, jobs: Sequence[Job], count: int) -> Iterator[Result]:
        self._pool = self._pool or Pool(self.checker, count)
        done = 0
        try:
            for result in self._pool.run(jobs):
                done += 1
                yield result
        except WorkerKilledError:
            self.close()
            message = (
                f"a worker process was killed, so this and {len(jobs) - done - 1} more files were not checked"
            )
            yield Result(errors=[InputError(jobs[done].path, message)])
            yield from (Result() for _ in jobs[done + 1 :])
