"""A finished program: its files, its builds, and how piclint is run on it."""

import re
from dataclasses import dataclass
from itertools import product
from random import Random

from . import hosts
from .sketch import Sketch

UNTAGGED = re.compile(r"(?<=[^\W_]_)\b")


@dataclass(frozen=True)
class Build:
    target: str
    defines: tuple
    link_flags: tuple

    @property
    def flags(self):
        return ("-marm",) if self.target == "arm" else ()

    def __str__(self):
        return " ".join([self.target, *self.flags, *(f"-D{name}" for name in self.defines), *self.link_flags])


@dataclass(eq=False)
class Program:
    tag: str
    axes: dict
    files: dict
    builds: list
    options: tuple
    paths: list  # the files that piclint is told of

    def describe(self):
        """Every choice, but for those that added nothing."""
        chosen = {
            axis: [str(value) for value in values if value != "no"] for axis, values in self.axes.items()
        }
        return " ".join(f"{axis}={','.join(values)}" for axis, values in chosen.items() if values)

    def save(self, folder):
        """As a folder that defines `run`, with a first line that says how to fix and build it."""
        recipe = f"fix: {' '.join([*self.options, *self.paths])}; builds: {', '.join(map(str, self.builds))}"
        files = {name: text.replace(f"run_{self.tag}", "run") for name, text in self.files.items()}
        files[self.paths[0]] = f"/* {recipe} */\n{files[self.paths[0]]}"
        write_files(folder / self.tag, files)


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def generate(seed, number):
    """A program depends on these two alone, so a longer round begins with the programs of a shorter one."""
    sketch = Sketch(Random(f"{seed}/{number}"))
    tag = f"p{number:04}"
    files = {name: UNTAGGED.sub(tag, "\n".join(lines) + "\n") for name, lines in hosts.files(sketch).items()}
    units = [name for name in files if not name.endswith(".h")]
    paths = units[:1] if len(units) > 1 and sketch.chance("first-file-only", 0.4) else units
    return Program(tag, sketch.axes, files, builds(sketch, tag), options(sketch), paths)


def builds(sketch, tag):
    targets = ["i386", "x86-64"] if sketch.target == "x86" else [sketch.target]
    link_flags = tuple(UNTAGGED.sub(tag, flag) for flag in sketch.link_flags)
    settings = product(*([None, switch + tag] for switch in sorted(sketch.switches)))
    return [Build(target, tuple(filter(None, on)), link_flags) for on, target in product(settings, targets)]


def options(sketch):
    stated = sketch.pick("stated", ["i386", "x86-64", "none"]) if sketch.target == "x86" else sketch.target
    link = ("--link", "shared") if sketch.one_x86 and sketch.chance("link-stated", 0.5) else ()
    return () if stated == "none" else ("--target", stated, *link)
