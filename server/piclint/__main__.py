"""The process around the command, for `piclint` and `python -m piclint`."""

import gc
import sys

# At Python's default of 700, start-up alone runs the collector a hundred times.
COLLECT_AFTER_OBJECTS = 50_000


def run() -> int:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    from piclint.cli.main import main

    status = main()
    gc.freeze()  # or exiting would search all that was read for cycles, which takes a tenth of a long run
    return status


if __name__ == "__main__":
    sys.exit(run())
