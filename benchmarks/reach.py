"""Times `piclint reach` on real links of 1.25 to 10 million relocations, beside `readelf --relocs`.

Usage: python benchmarks/reach.py. It needs binutils for x86-64 and lld, 1 GB of disk, and a minute or two.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PICLINT, compare, measure

TOOL = "x86_64-linux-gnu-"
FUNCTIONS = 12_500  # in each object, with ten relocations each
OBJECTS = (10, 20, 40, 80)
PEER_OBJECTS = 40
LEAST_RATE = 1_000_000
MOST_MIB = 1000
MOST_GROWTH = 1.25  # in the time for each relocation, from the smallest file to the largest


def function(n: int) -> str:
    """The mix of a C++ library: direct and PLT calls, data, GOT loads, a jump table and a frame."""

    def other(step: int) -> int:
        return (n * step + 1) % FUNCTIONS

    return f"""
        .text
        .globl f{n}, v{n}
        .hidden f{n}, v{n}
        .type f{n}, @function
        f{n}: .cfi_startproc
        call f{other(7919)}; call f{other(104729)}; call f{other(31)}
        call imported{n % 100}@PLT; call imported{n % 37}@PLT
        mov v{other(613)}(%rip), %eax
        lea .Ltable{n}(%rip), %rax
        mov outside{n % 100}@GOTPCREL(%rip), %rax
        .Lcase{n}: ret
        .cfi_endproc
        .size f{n}, . - f{n}
        .section .rodata
        .Ltable{n}: .long .Lcase{n} - .Ltable{n}
        .bss
        v{n}: .skip 64
        .size v{n}, 64
    """


def build_objects(folder: Path) -> list[Path]:
    source = "".join(map(function, range(FUNCTIONS)))
    subprocess.run([TOOL + "as", "-o", folder / "unit.o"], input=source, text=True, check=True)
    objects = [folder / f"{n}.o" for n in range(max(OBJECTS))]
    for n, copy in enumerate(objects):
        subprocess.run([TOOL + "objcopy", f"--prefix-symbols=u{n}_", folder / "unit.o", copy], check=True)
    return objects


def main() -> int:
    rates, peaks = [], []
    with TemporaryDirectory() as name:
        objects, library = build_objects(Path(name)), Path(name, "large.so")
        for count in OBJECTS:
            link = ["ld.lld-19", "-shared", "--emit-relocs", "--eh-frame-hdr", "-o", library]
            subprocess.run([*link, *objects[:count]], check=True)
            command = [PICLINT, "reach", library, "--format", "json"]
            relocations = json.loads(subprocess.check_output(command))["relocations"]
            cost = measure(command)
            rates.append(relocations / cost.cpu)
            peaks.append(cost.peak_mib)
            print(f"{relocations:>10,} relocations: {cost}, {rates[-1]:,.0f} a second")
            if count == PEER_OBJECTS:
                peer = measure([TOOL + "readelf", "--relocs", "--wide", library], runs=1)
                compare("Beside a tool that only prints them", cost, "readelf", peer)
    goals = {
        "a million a second, from 5 million up": min(rates[OBJECTS.index(PEER_OBJECTS) :]) >= LEAST_RATE,
        "under 1 GB": max(peaks) < MOST_MIB,
        "linear time": rates[0] / rates[-1] <= MOST_GROWTH,
    }
    for goal, met in goals.items():
        print(f"{goal}: {'met' if met else 'MISSED'}")
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
