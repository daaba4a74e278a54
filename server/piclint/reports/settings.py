"""`--show-settings`."""

from typing import TextIO

from piclint.check.assumed import Part
from piclint.reports.json import dump
from piclint.reports.wording import printable

VALUE_WIDTH = 28


def write_settings(builds: list[list[Part]], as_json: bool, out: TextIO) -> None:
    if as_json:
        dump({"version": 1, "builds": [[part._asdict() for part in parts] for parts in builds]}, out)
        return
    width = max(len(part.name) for parts in builds for part in parts)
    for number, parts in enumerate(builds):
        print(end="\n" * bool(number), file=out)
        for name, values, origin in parts:
            shown = " ".join(values) or "none"
            print(printable(f"{name:{width}}  {shown:{VALUE_WIDTH}}  ({origin})"), file=out)
