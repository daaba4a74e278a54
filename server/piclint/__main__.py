"""The process around the command, for `piclint` and `python -m piclint`."""

import gc
import sys

from piclint.cli.main import main

# Tokens are made by the million and hold few cycles, so Python's default of 700 wastes a third of a run.
COLLECT_AFTER_OBJECTS = 200_000


def run() -> int:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    status = main()
    gc.freeze()  # or Python would go through every object once more on its way out
    return status


if __name__ == "__main__":
    sys.exit(run())
