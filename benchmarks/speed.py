"""The speed goals of `piclint check`, each as a ratio of CPU time to a peer in the same run.

usage: speed.py [--tree DIR [--build DIR]] [--small DIR...] [--memory DIR]

--tree is a large C source tree, and --build its folder with compile_commands.json. --small is a batch of
small trees, and --memory one with huge files. Rows whose input is not given are left out.
"""

import argparse
import json
import re
import shlex
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PICLINT, Cost, compare, measure

CHECK = [PICLINT, "check"]
COLD = [*CHECK, "--no-cache", "-j1"]
# These would write into the build folder.
OUTPUT_OPTION = re.compile(r"\s(-o|-M[FTQ])\s+\S+|\s-(M?MD|MP|c)(?=\s)")
MOST_SECONDS = 2  # for a generated file
MOST_MIB = 1000


def syntax_check_script(build: Path) -> str:
    lines = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = OUTPUT_OPTION.sub("", entry.get("command") or shlex.join(entry["arguments"]))
        lines.append(f"cd {shlex.quote(entry['directory'])} && {command} -fsyntax-only")
    return "\n".join(lines) + "\n"


def configured(tree: Path, build: Path, scratch: Path) -> list[bool]:
    script = scratch / "syntax.sh"
    script.write_text(syntax_check_script(build))
    compiler = measure(["sh", script], runs=1)
    cold = measure([*COLD, "-p", build, tree])
    warm = measure([*CHECK, "-p", build, tree], runs=4)  # the first run fills the cache
    return [
        compare("A configured tree", cold, "gcc -fsyntax-only", compiler, at_most=1 / 15),
        compare("The same again", warm, "rg -l asm", measure(["rg", "-l", "asm", tree]), at_most=10),
    ]


def unconfigured(title: str, trees: list[Path], at_most: int) -> bool:
    ours = [measure([*COLD, tree], runs=1) for tree in trees]
    with TemporaryDirectory() as scratch:
        peer = [measure(["ctags", "-R", tree.resolve()], cwd=scratch) for tree in trees]
    return compare(title, total(ours), "ctags -R", total(peer), at_most=at_most)


def total(costs: list[Cost]) -> Cost:
    return Cost(sum(c.cpu for c in costs), sum(c.wall for c in costs), max(c.peak_mib for c in costs))


def numeric_table(scale: int) -> str:
    """Many branches on numbers that only `configure` knows. The asm depends on none."""
    sizes = product((4, 8), (8, 16), (8, 16), range(9 * scale))
    table = "".join(
        f"#if WORD == {a} && LEAST == {b} && STRIDE == {c} && PAGE == {d}\n#define BINS {a * d}\n#endif\n"
        for a, b, c, d in sizes
    )
    return (
        f'#include "config.h"\n{table}#if BINS > 255\nshort bin;\n#endif\n#if HAVE_NOP\nasm("nop");\n#endif\n'
    )


def unrolled_loop(scale: int) -> str:
    """One macro, with a body for each machine, that is used thousands of times."""
    bodies = {"__x86_64__": "addq %1, %0", "__i386__": "addl %1, %0", "__arm__": "add %0, %0, %1"}
    macros = "".join(
        f'#ifdef {machine}\n#define ADD(x) asm("{body}" : "+r"(sum) : "r"(x) : "cc")\n#endif\n'
        for machine, body in bodies.items()
    )
    uses = "".join(f"ADD(row[{number}]);\n" for number in range(4096 * scale))
    return f"{macros}long add(long *row) {{\nlong sum = 0;\n{uses}return sum;\n}}\n"


def generated(scratch: Path) -> list[bool]:
    met = []
    for write in numeric_table, unrolled_loop:
        costs = []
        for scale in 1, 10:
            (scratch / "generated.c").write_text(write(scale))
            costs.append(measure([*COLD, scratch / "generated.c"]))
        is_linear = compare(f"{write.__name__} at scale 10", costs[1], "at scale 1", costs[0], at_most=10)
        met += [is_linear, costs[0].cpu < MOST_SECONDS]
    return met


def memory(tree: Path) -> bool:
    cost = measure([*COLD, tree], runs=1)
    is_met = cost.peak_mib < MOST_MIB
    print(f"A tree with huge files\n  piclint: {cost} (goal: under 1 GB, {'met' if is_met else 'MISSED'})")
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("--tree", "--build", "--memory"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--small", type=Path, nargs="+")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        met = generated(Path(scratch))
        if arguments.tree and arguments.build:
            met += configured(arguments.tree, arguments.build, Path(scratch))
    if arguments.tree:
        met.append(unconfigured("A large tree with no options", [arguments.tree], at_most=15))
    if arguments.small:
        met.append(unconfigured("A batch of small trees", arguments.small, at_most=20))
    if arguments.memory:
        met.append(memory(arguments.memory))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
