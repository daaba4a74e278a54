"""The process around the command, for `piclint` and `python -m piclint`."""

import atexit
import gc
import os
import sys

# Tokens are made by the million and hold few cycles, so Python's default of 700 wastes a third of a run.
COLLECT_AFTER_OBJECTS = 200_000


def run() -> int:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # first, so that it runs after every other handler
    from piclint.cli.main import main

    statuses.append(main())
    return statuses[0]


def _leave(statuses: list[int]) -> None:
    """Python would now free each object and module, which takes up to a tenth of a run."""
    for status in statuses:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


if __name__ == "__main__":
    sys.exit(run())
