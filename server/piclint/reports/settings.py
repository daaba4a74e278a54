"""`--show-settings`."""

import json
from typing import TextIO

from piclint.check.assumed import Part
from piclint.reports.wording import printable

VALUE_WIDTH = 28


def write(builds: list[list[Part]], out: TextIO) -> None:
    width = max(len(part.name) for parts in builds for part in parts)
    for number, parts in enumerate(builds):
        print(end="\n" * bool(number), file=out)
        for name, values, origin in parts:
            print(
                printable(f"{name:{width}}  {' '.join(values) or 'none':{VALUE_WIDTH}}  ({origin})"), file=out
            )


def write_json(builds: list[list[Part]], out: TextIO) -> None:
    document = {"version": 1, "builds": [[part._asdict() for part in parts] for parts in builds]}
    print(json.dumps(document, indent=2), file=out)
