"""What `--fix` did to each program. The truth is what a build gives without PIC before the fix."""

import os
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from support.tools import run

from .building import NO_BUILD, NO_LINK, Builder, Way
from .programs import Program, write_files

LEVELS = ("-O0", "-O2")
# An "invalid" program failed before the fix, which is a fault of the generator.
OUTCOMES = ("fixed", "left", "broken", "invalid")


@dataclass
class Verdict:
    program: Program
    outcome: str
    detail: str = ""

    def __str__(self):
        return f"{self.program.tag} {self.outcome}: {self.detail}\n    {self.program.describe()}"


def judge(programs):
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(Path(scratch), programs)
        return [trial.verdict(program) for program in programs]


def ways_of(*programs):
    return [
        Way(program, build, level) for program in programs for build in program.builds for level in LEVELS
    ]


def fix_all(folder, programs):
    """The files of each program after `--fix`, or the complaint if piclint failed on it."""
    groups = defaultdict(list)
    for program in programs:
        groups[program.options].append(program)
    return {program: files for group in groups.values() for program, files in fix(folder, group).items()}


def fix(folder, programs):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        for program in programs:
            write_files(root / program.tag, program.files)
        paths = [f"{program.tag}/{path}" for program in programs for path in program.paths]
        command = [sys.executable, "-m", "piclint", "check", "--no-cache", "--fix", *programs[0].options]
        done = run(*command, *paths, cwd=root, check=False, env=environment())
        if done.returncode in (0, 1) and "Traceback" not in done.stderr:
            return {p: {name: (root / p.tag / name).read_text() for name in p.files} for p in programs}
    if len(programs) == 1:
        return {programs[0]: f"piclint exits with {done.returncode}: {done.stderr.strip()[-300:]}"}
    half = len(programs) // 2
    return fix(folder, programs[:half]) | fix(folder, programs[half:])


def environment():
    """piclint runs in another folder, where a relative PYTHONPATH would lead to another copy or to none."""
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, folders))}


class Trial:
    def __init__(self, folder, programs):
        self.builder = builder = Builder(folder)
        self.original = {program: program.files for program in programs}
        self.truth = builder.results(ways_of(*programs), self.original, pic=False)
        self.invalid = {program: why for program in programs if (why := self.why_invalid(program))}
        self.fixed = fix_all(folder, [program for program in programs if program not in self.invalid])
        changed = [p for p, files in self.fixed.items() if isinstance(files, dict) and files != p.files]
        self.plain = builder.results(ways_of(*changed), self.fixed, pic=False)
        self.shared = builder.results(ways_of(*changed), self.fixed, pic=True)
        doubtful = [way for way, result in self.shared.items() if result != self.truth[way]]
        self.shared_before = builder.results(doubtful, self.original, pic=True)

    def why_invalid(self, program):
        for way in ways_of(program):
            truth = self.truth[way]
            if not truth.startswith("gives"):
                return (
                    f"{way.build} {way.level} {truth} before the fix {self.builder.complaints.get(way, '')}"
                )
            if truth != self.truth[Way(program, way.build, LEVELS[0])]:
                return f"{way.build} gives another result at {way.level} before the fix"
        return None

    def verdict(self, program):
        if program in self.invalid:
            return Verdict(program, "invalid", self.invalid[program])
        if isinstance(self.fixed[program], str):
            return Verdict(program, "broken", self.fixed[program])
        if self.fixed[program] == program.files:
            return Verdict(program, "left")
        ways = ways_of(program)
        for way in ways:
            # A neighbour in the batch may be to blame, so only a build on its own convicts.
            if self.damage(way) and (damage := self.damage_alone(way)):
                return Verdict(program, "broken", f"{way.build} {way.level} {damage}")
        return Verdict(
            program, "fixed" if all(self.shared[way] == self.truth[way] for way in ways) else "left"
        )

    def damage(self, way):
        truth, plain, shared = self.truth[way], self.plain[way], self.shared[way]
        if plain != truth:
            return f"{plain}; before, it {truth}"
        if shared != truth:
            before = self.shared_before[way]
            if before == truth or shared not in (NO_LINK, before):
                return f"-fPIC {shared}; before, it {truth}"
        return None

    def damage_alone(self, way):
        builder = self.builder
        self.shared_before |= builder.results([way], self.original, pic=True)
        builder.complaints.pop(way, None)
        self.plain |= builder.results([way], self.fixed, pic=False)
        if self.plain[way] == self.truth[way]:
            self.shared |= builder.results([way], self.fixed, pic=True)
        damage = self.damage(way)
        if damage and (NO_BUILD in damage or NO_LINK in damage):
            return f"{damage}\n    {builder.complaints[way]}"
        return damage
