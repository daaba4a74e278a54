"""Runs a round of generated programs, and reports those that `piclint check --fix` broke."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from .judging import OUTCOMES, judge
from .programs import generate

BATCH = 500


def main():
    parser = argparse.ArgumentParser(prog="python -m fixes.generated", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the number of the first program")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save each broken or invalid program here")
    arguments = parser.parse_args()
    numbers = range(arguments.first, arguments.first + arguments.count)
    counts = Counter()
    for start in range(0, len(numbers), BATCH):
        for verdict in judge([generate(arguments.seed, number) for number in numbers[start : start + BATCH]]):
            counts[verdict.outcome] += 1
            if verdict.outcome in ("broken", "invalid"):
                print(verdict, flush=True)
                if arguments.keep:
                    verdict.program.save(arguments.keep)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES) + f", of {len(numbers)}")
    return 1 if counts["broken"] or counts["invalid"] else 0


if __name__ == "__main__":
    sys.exit(main())
