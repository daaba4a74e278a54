"""Worker processes, each with a copy of one checker.

They are spawned, since Windows cannot fork and macOS cannot do so safely. The standard library's pools will
not do: one misses a worker that is killed, and the other hangs under Wine, where Windows is tested.
"""

import gc
import os
import pickle
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from multiprocessing import get_context, parent_process
from queue import SimpleQueue
from threading import Thread
from typing import Any

from piclint.check.checker import Checker
from piclint.check.jobs import Job, Result

BATCH = 4  # neighbours include the same headers, so they go to one worker


class WorkerKilledError(Exception):
    pass


class _Worker:
    def __init__(self, checker: bytes) -> None:
        context = get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._unsent = checker
        self.process = context.Process(target=_serve, args=(theirs, gc.get_threshold()), daemon=True)
        self.process.start()
        theirs.close()

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        try:
            if self._unsent:  # not before, since this waits for the process to start
                self._pipe.send_bytes(self._unsent)
                self._unsent = b""
            self._pipe.send(jobs)
            return list(self._pipe.recv())
        except (EOFError, OSError) as error:
            raise WorkerKilledError from error


class Pool:
    def __init__(self, checker: Checker, count: int) -> None:
        copy = pickle.dumps(checker)
        # They inherit this, so that Ctrl-C prints no traceback in one that is still starting.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._workers = [_Worker(copy) for _ in range(count)]
        finally:
            signal.signal(signal.SIGINT, handler)
        self._threads = ThreadPoolExecutor(count)
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        """In the order given. Raises `WorkerKilledError`."""
        batches = [jobs[at : at + BATCH] for at in range(0, len(jobs), BATCH)]
        return chain.from_iterable(self._threads.map(self._run, batches))

    def _run(self, jobs: Sequence[Job]) -> list[Result]:
        worker = self._idle.get()
        try:
            return worker.run(jobs)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
            worker.process.join()
        self._threads.shutdown(cancel_futures=True)


def _serve(pipe: Any, collects_after: tuple[int, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # end at once on Ctrl-C, without a traceback
    gc.set_threshold(*collects_after)
    gc.freeze()
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        checker: Checker = pipe.recv()
        while True:
            pipe.send([checker.run(job) for job in pipe.recv()])


def _end_with_parent() -> None:
    """Even if that is killed, as for lack of memory."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
