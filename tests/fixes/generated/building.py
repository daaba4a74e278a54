"""Builds and runs many programs at once, since starting a compiler costs more than compiling one of them."""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from support.tools import compiler, emulator, need, run

from .programs import Build, Program, write_files

NO_BUILD, NO_LINK, NO_LOAD, CRASH = "does not compile", "does not link", "does not load", "crashes"
COPY = re.compile(r"p\d+copy(\d+)")
NOT_LOADED = 99
RUNNER = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
static char **volatile name;  /* not in a register, which a broken program may change */
static void *volatile library;
int main(int count, char **words) {
    library = dlopen(*words[1] ? words[1] : NULL, RTLD_NOW);
    if (!library) return fputs(dlerror(), stderr), NOT_LOADED;
    for (name = words + 2; *name; name++) {
        alarm(5);
        printf("%d\n", ((int (*)(void))dlsym(library, *name))());
        fflush(stdout);
    }
    _exit(0);
}
"""


@dataclass(frozen=True)
class Way:
    """One build of one program at one optimisation level."""

    program: Program
    build: Build
    level: str


class Refused(Exception):
    def __init__(self, result, complaint):
        self.result, self.complaint = result, complaint


class Builder:
    def __init__(self, folder):
        self.folder = folder
        self.complaints = {}  # what a tool last said against each way
        (folder / "runner.c").write_text(RUNNER)

    def results(self, ways, texts, pic):
        """What each way gives, with the files in `texts[way.program]`."""
        batches = defaultdict(list)
        for way in ways:
            batches[way.build.target, way.level].append(way)
        return {
            way: result for ways in batches.values() for way, result in self.batch(ways, texts, pic).items()
        }

    def batch(self, ways, texts, pic):
        if not ways:
            return {}
        try:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                return dict(zip(ways, self.build_and_run(Path(folder), ways, texts, pic), strict=True))
        except Refused as refusal:
            result, complaint = refusal.result, refusal.complaint
        errors = [line for line in complaint.splitlines() if re.search(r"[Ee]rror|>>>|undefined", line)]
        blamed = {int(number): line for line in reversed(errors) for number in COPY.findall(line)}
        if len(ways) == 1:
            blamed.setdefault(0, errors[0] if errors else complaint.strip())
        if not blamed:
            half = len(ways) // 2
            return self.batch(ways[:half], texts, pic) | self.batch(ways[half:], texts, pic)
        self.complaints |= {ways[number]: line for number, line in blamed.items()}
        rest = [way for number, way in enumerate(ways) if number not in blamed]
        return {ways[number]: result for number in blamed} | self.batch(rest, texts, pic)

    def build_and_run(self, folder, ways, texts, pic):
        build = ways[0].build
        gcc = compiler("gcc", build.target)
        units, link_flags, entries = write_copies(folder, ways, texts)
        flags = [ways[0].level, "-fPIC" if pic else "-fno-pic", *build.flags, "-w", "-pipe"]
        attempt(NO_BUILD, folder, *gcc, *flags, "-fno-diagnostics-show-caret", "-c", *units)
        objects = [*(str(Path(unit).with_suffix(".o")) for unit in units), *link_flags]
        runner = self.runner(build.target)
        if pic:
            link_library(folder, gcc, objects, alone=len(ways) == 1)
            return results_of(folder, build.target, [runner, "./library.so"], entries)
        attempt(NO_LINK, folder, *gcc, "-no-pie", "-rdynamic", f"{runner}.o", *objects, "-ldl", "-o", "main")
        return results_of(folder, build.target, ["./main", ""], entries)

    def runner(self, target):
        path = self.folder / f"runner-{target}"
        if not path.exists():
            gcc = compiler("gcc", target)
            run(
                *gcc,
                "-fno-pic",
                f"-DNOT_LOADED={NOT_LOADED}",
                "-c",
                self.folder / "runner.c",
                "-o",
                f"{path}.o",
            )
            run(*gcc, "-no-pie", f"{path}.o", "-ldl", "-o", path)
        return path


def write_copies(folder, ways, texts):
    """Each way gets a copy under new names, and files of the same name are included in one unit."""
    units, link_flags, entries = defaultdict(str), [], []
    for number, way in enumerate(ways):
        tag, copy = way.program.tag, f"{way.program.tag}copy{number}"
        files = {name: text.replace(tag, copy) for name, text in texts[way.program].items()}
        defines = "".join(f"#define {name.replace(tag, copy)} 1\n" for name in way.build.defines)
        write_files(folder / copy, files)
        for name in files:
            if not name.endswith(".h"):
                units[name.replace(".", "_") + Path(name).suffix] += f'{defines}#include "{copy}/{name}"\n'
        link_flags += [flag.replace(tag, copy) for flag in way.build.link_flags]
        entries.append(f"run_{copy}")
    write_files(folder, units)
    return list(units), link_flags, entries


def attempt(failure, folder, *command):
    done = run(*command, cwd=folder, check=False)
    if done.returncode:
        raise Refused(failure, done.stderr)


def link_library(folder, gcc, objects, alone):
    words = ["-shared", "-z", "text", "-o", "library.so"]
    try:
        attempt(NO_LINK, folder, *gcc, *words, *objects)
    except Refused:
        if not alone:  # GNU ld stops at the first bad relocation, but lld names them all
            inputs = [word.removeprefix("-Wl,") for word in objects]
            attempt(NO_LINK, folder, need("ld.lld-19"), "--error-limit=0", *words, *inputs)
        raise


def results_of(folder, target, command, entries):
    """The runner is started again after each program that crashes."""
    results = []
    while len(results) < len(entries):
        done = run(*emulator(target), *command, *entries[len(results) :], cwd=folder, check=False)
        if done.returncode == NOT_LOADED:
            raise Refused(NO_LOAD, done.stderr)
        results += [f"gives {number}" for number in done.stdout.split()]
        if len(results) < len(entries):
            results.append(CRASH)
    return results
