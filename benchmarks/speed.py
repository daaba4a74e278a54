"""piclint's speed goals, each as a ratio of CPU time to a peer in the same run.

usage: speed.py [--tree DIR [--build DIR]] [--large DIR] [--libraries DIR]

--tree is a C source tree, --build its folder with compile_commands.json, and --large a much larger tree to
compare with it file for file. Rows whose input is not given are left out.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PICLINT, Cost, compare, measure

SMALL_FILE = Path(__file__).parents[1] / "examples/counter.c"
CHECK = [PICLINT, "check"]
# These would write into the build folder.
OUTPUT_OPTION = re.compile(r"\s(-o|-M[FTQ])\s+\S+|\s-(M?MD|MP|c)(?=\s)")


def syntax_check_script(build: Path) -> str:
    lines = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = OUTPUT_OPTION.sub("", entry.get("command") or shlex.join(entry["arguments"]))
        lines.append(f"cd {shlex.quote(entry['directory'])} && {command} -fsyntax-only")
    return "\n".join(lines) + "\n"


def configured(tree: Path, build: Path, scratch: Path) -> bool:
    command = [*CHECK, "-p", build, tree]
    script = scratch / "syntax.sh"
    script.write_text(syntax_check_script(build))
    compiler = measure(["sh", script], runs=1)
    cold = measure([*command, "--no-cache", "-j1"])
    measure(command, runs=1)  # fills the cache
    search = measure(["rg", "-l", "asm", tree])
    return all(
        [
            compare("A configured tree", cold, "gcc -fsyntax-only", compiler, at_most=1 / 20),
            compare("The same again", measure(command), "rg -l asm", search, at_most=10),
        ]
    )


def small_file() -> bool:
    ours = measure([*CHECK, "--no-cache", SMALL_FILE], runs=9)
    python = measure([sys.executable, "-c", "pass"], runs=9)
    return compare("One small file", ours, "python -c pass", python, at_most=15)


def libraries(folder: Path) -> bool:
    ours = measure([PICLINT, "elf", "--linked-only", folder], statuses=(0, 1, 2))
    return compare(
        f"The linked files in {folder}", ours, "scanelf", measure(["scanelf", "-qtR", folder]), at_most=1
    )


def for_a_thousand_files(tree: Path) -> Cost:
    command = [*CHECK, "--no-cache", tree]
    cost = measure(command, runs=1, statuses=(0, 1, 2))
    counted = subprocess.run(["rg", "--files", "-g", "*.[chS]", tree], capture_output=True, check=True)
    thousands = counted.stdout.count(b"\n") / 1000
    return Cost(cost.cpu / thousands, cost.wall / thousands, cost.peak_mib)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("--tree", "--build", "--large"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--libraries", type=Path, default=Path("/usr/lib"))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        met = [small_file(), libraries(arguments.libraries)]
        if arguments.tree and arguments.build:
            met.append(configured(arguments.tree, arguments.build, Path(scratch)))
        if arguments.tree and arguments.large:
            large, small = map(for_a_thousand_files, (arguments.large, arguments.tree))
            met.append(compare("A large tree, for 1,000 files", large, "the smaller tree", small, at_most=3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
