"""Runs a command, takes its CPU time and peak memory, and compares it with a peer from the same run."""

import os
import subprocess
import sys
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

Command = Sequence[str | os.PathLike[str]]

# The installed command, beside the interpreter that runs the benchmark.
PICLINT = str(Path(sys.executable).with_name("piclint"))
# An installed package has its bytecode, so a checkout is allowed to write its own.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, with the children that the command waited for
    wall: float
    peak_mib: float  # of the largest single process

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall, {self.peak_mib:.0f} MiB"


def measure(
    command: Command, *, runs: int = 3, cwd: str | Path | None = None, statuses: Container[int] = (0, 1)
) -> Cost:
    """The cheapest of `runs`, since noise only adds. Any status but `statuses` ends the benchmark."""
    return min((_run(command, cwd, statuses) for _ in range(runs)), key=lambda cost: cost.cpu)


def compare(title: str, ours: Cost, peer_name: str, peer: Cost, *, at_most: float | None = None) -> bool:
    """Print our CPU time as a ratio to the peer's, and say whether it is within `at_most`."""
    ratio = ours.cpu / peer.cpu
    met = at_most is None or ratio <= at_most
    goal = "" if at_most is None else f" (goal: at most {at_most:g}, {'met' if met else 'MISSED'})"
    print(title, f"  piclint: {ours}", f"  {peer_name}: {peer}", f"  ratio: {ratio:.3f}{goal}", sep="\n")
    return met


def _run(command: Command, cwd: str | Path | None, statuses: Container[int]) -> Cost:
    with TemporaryFile() as complaints:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=complaints, env=_ENVIRONMENT
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            complaints.seek(0)
            said = complaints.read().decode(errors="replace")
            sys.exit(f"{command[0]} exited with {process.returncode}\n{said}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)
