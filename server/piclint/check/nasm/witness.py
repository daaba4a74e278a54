"""What a NASM file would make of the edits to a file that it includes."""

import os
from dataclasses import replace
from functools import cache, partial

from piclint.check.jobs import Job, Result
from piclint.check.nasm.configurations import FORMATS
from piclint.check.nasm.readings import Readings
from piclint.check.nasm.repairing import EveryBuild, reader_of, repairs_for
from piclint.check.nasm.sources import Sources
from piclint.check.units import LookUp
from piclint.fixes.nasm.macros import PACKAGES
from piclint.model.source import Files


def testimony(job: Job, files: Files, look_up: LookUp) -> Result:
    """A result that is not repeatable vetoes the edits. A file's own check has read all its builds."""
    result = Result(repeatable=True)
    if job.only == frozenset([job.path]):
        return result
    for target in FORMATS:
        build = next(
            (each for each in job.builds if each.target == target), replace(job.builds[0], target=target)
        )
        sources = Sources(files.read(job.path), build, files)
        result.included.update(each.path for each in sources.by_name.values())
        if result.included.isdisjoint(job.only or ()):
            continue
        result.repeatable &= not any(
            each.clashes_with(file) for each in PACKAGES.values() for file in sources.all
        )
        if job.proposes_fixes:  # and not where definitions are all that is added
            readings = Readings(sources, build, cache(partial(look_up, build, ())))
            builds = EveryBuild(readings)
            result.repeatable &= not builds.doubts
            is_faulty = any(code.faults for code in builds.codes)
            reader = repairs_for(readings, (), ())[1] if is_faulty else reader_of(readings, builds.codes)
            result.readers.append(reader._replace(elsewhere=f"built in `{os.path.basename(job.path)}`"))
    return result
