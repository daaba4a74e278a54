"""A witness's job: reads a unit in every way that it could be built, whatever the user stated."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from piclint.check.jobs import Job, Result, Variant
from piclint.check.judging import Judging
from piclint.check.units import Units
from piclint.check.verdicts import Verdict
from piclint.fixes.editing.functions import CXX_SUFFIXES
from piclint.index.names import Stance, stance
from piclint.model.build import Build
from piclint.model.compiler import Compiler
from piclint.platforms import PLATFORMS
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.predefined import CLANG, GCC
from piclint.targets import TARGETS

_Values: TypeAlias = Mapping[str, str | None]  # of macros; None undefines one

# What the compiler settles, so that no variant tries it. Each is read if the unit tests one of its macros.
_OTHER_COMPILATIONS: dict[str, _Values] = {
    "without PIC": dict.fromkeys(["__PIC__", "__pic__", "__PIE__", "__pie__"]),
    "as a PIE": dict.fromkeys(["__PIE__", "__pie__"], "2"),
    "by clang": CLANG,
    "by gcc": dict.fromkeys(CLANG) | GCC,
    "with -O0": {"__NO_INLINE__": "1", "__OPTIMIZE__": None, "__OPTIMIZE_SIZE__": None},
    "with -Os": {"__NO_INLINE__": None, "__OPTIMIZE__": "1", "__OPTIMIZE_SIZE__": "1"},
    "with -Ofast": {"__FAST_MATH__": "1"},
    "with -std=c17": {"__STRICT_ANSI__": "1"},
    "with a sanitizer": dict.fromkeys(["__SANITIZE_ADDRESS__", "__SANITIZE_THREAD__"], "1"),
}
# Read if the unit compares the macro that tells them apart.
_STANDARDS: dict[str, _Values] = {
    "__STDC_VERSION__": {"gnu89": None, "gnu99": "199901L", "gnu11": "201112L", "gnu23": "202311L"},
    "__cplusplus": {
        "c++98": "199711L",
        "c++11": "201103L",
        "c++14": "201402L",
        "c++20": "202002L",
        "c++23": "202302L",
    },
}
_LINUX = ("__linux__", "__linux", "linux", "__gnu_linux__")
_OTHER_SYSTEMS = ("__FreeBSD__", "__NetBSD__", "__OpenBSD__", "__sun", "__ANDROID__", "ANDROID")


def testimony(job: Job, units: Units, is_wanted: Callable[[], bool]) -> Result:
    result, stated = Result(), job.builds[0]
    files = units.own_files(stated)
    tested = frozenset[str]().union(*(each.tested for each in files))
    undefined = tested.difference(*(each.definitions for each in files))
    dropped = {name for name, value in stated.macros if name in tested and value is not None}
    unit = "" if job.path in (job.only or ()) else f" in `{os.path.basename(job.path)}`"
    for build, how in _builds(job, tested, undefined, dict(_other_standards(job, files))).items():
        alike = (each for each in job.builds if _is_alike(each, build))
        units.judged_as = replace(next(alike, build), assumed=build.assumed)
        judging = Judging(replace(job, builds=(build,)), units, is_wanted)
        verdicts, included = judging.verdicts()
        result.included |= included
        result.unchecked += judging.given_up() if any(each.can_run for each in verdicts) else []
        by_variant = defaultdict(list)
        for verdict in verdicts:
            by_variant[Variant(build, verdict.assumptions)].append(verdict)
        for variant, group in by_variant.items():
            built = list(_built(group, job.path, dropped, build.target == stated.target))
            result.variants += [variant] if built else []
            result.codes[variant] = {each.code for each in built if each.code}
            words = " ".join(filter(None, (how, _with(variant))))
            result.readers += [each.as_reader(f"built{unit} {words}".strip()) for each in built]
    return result


def _is_alike(one: Build, other: Build) -> bool:
    return (one.target, one.compiler.object_format) == (other.target, other.compiler.object_format)


def _builds(
    job: Job, tested: frozenset[str], undefined: frozenset[str], standards: dict[str, _Values]
) -> dict[Build, str]:
    """Each with the words that complete "built ..."."""
    builds: dict[Build, str] = {}
    for stated in job.builds:
        builds.setdefault(replace(stated, assumed=stated.assumed - {"target"}), f"for {stated.target}")
    for stated in list(builds):
        # A macro that no `#if` tests only supplies text, and no build works without it.
        macros = tuple(each for each in stated.macros if each[0] not in tested)
        free = replace(stated, configured=False, macros=macros, machine_flags=())
        words = TARGETS[stated.target].words
        for target in job.witness_on or ():
            if TARGETS[target].words & words:
                # Mach-O and PE are not judged on every target, and ELF stands in for them there.
                is_judged = target in PLATFORMS[free.compiler.object_format].targets
                compiler = free.compiler if is_judged else Compiler()
                builds.setdefault(replace(free, target=target, compiler=compiler), f"for {target}")
        for how, settled in chain(
            _other_macros(stated, tested), standards.items(), _not_supposed(stated, undefined)
        ):
            builds.setdefault(replace(free, macros=(*macros, *settled.items())), how)
    return builds


def _other_macros(stated: Build, tested: frozenset[str]) -> Iterator[tuple[str, _Values]]:
    """Values that no variant tries, and a build for the same target may have all the same."""
    for how, settled in _OTHER_COMPILATIONS.items():
        if not tested.isdisjoint(settled) and how != ("by clang" if stated.clang else "by gcc"):
            yield how, settled
    systems = [name for name in _OTHER_SYSTEMS if name in tested]
    for name in systems or _OTHER_SYSTEMS[:1] * (not tested.isdisjoint(_LINUX)):
        yield f"with -D{name}", dict.fromkeys(() if "ANDROID" in name else _LINUX) | {name: "1"}


def _other_standards(job: Job, files: list[ScannedFile]) -> Iterator[tuple[str, _Values]]:
    is_cxx = job.path.endswith(CXX_SUFFIXES) or "++" in (job.builds[0].language or "")
    name = "__cplusplus" if is_cxx else "__STDC_VERSION__"
    test = rf"{name}[\s)]*[-<>=]" if is_cxx else name  # C89 has no such macro
    if any(name in each.tested and re.search(test, each.source.text) for each in files):
        yield from ((f"with -std={std}", {name: value}) for std, value in _STANDARDS[name].items())


def _not_supposed(stated: Build, names: frozenset[str]) -> Iterator[tuple[str, _Values]]:
    """Such as `CONFIG_ARM`, which a check takes for granted on ARM."""
    supposed = (name for name in sorted(names) if stance(name, TARGETS[stated.target]) is Stance.ON)
    return ((f"with -U{name}", {name: None}) for name in supposed)


def _built(
    verdicts: list[Verdict], path: str, dropped: set[str], is_stated_target: bool
) -> Iterator[Verdict]:
    """Those of one variant that could work. One statement that cannot keeps the unit from another target."""
    own = (each for each in verdicts if each.place.path == path and not each.may_go_unassembled)
    if is_stated_target or all(each.can_run for each in own):
        for each in verdicts:
            lacks_value = each.reach and not dropped.isdisjoint(each.reach.macros - each.macros)
            if each.can_run and not (each.holes or lacks_value):
                yield each


def _with(variant: Variant) -> str:
    flags = [f"-U{name}" if value is None else f"-D{name}={value}" for name, value in variant.assumptions]
    return f"with {' '.join(flags[:3])}" if flags else ""
