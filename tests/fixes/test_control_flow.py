"""Random x86 routines with loops, skips and early returns give the same results after `--fix`."""

import random
from itertools import count

import pytest

from support.tools import compiler, emulator, run

SEED, ROUTINES = 0, 60
DATA = ".data\nown: .long 2, 3, 5, 7, 11, 13, 17, 19\n"
SAVED = {"i386": ["ebx", "esi", "edi", "ebp"], "x86-64": ["ebx", "ebp"]}
SCRATCH = {"i386": ["ecx", "edx"], "x86-64": ["ecx", "edx", "esi", "edi"]}


class Routine:
    """`%eax` holds the sum. Each other register is set before it is read, and an index holds 0 to 3."""

    def __init__(self, rng, target, labels):
        self.rng, self.target, self.labels = rng, target, labels
        self.saved = rng.sample(SAVED[target], rng.randint(0, len(SAVED[target])))
        self.registers = [*self.saved, *SCRATCH[target]]
        self.leave = [*(f"pop %{self.wide(each)}" for each in reversed(self.saved)), "ret"]

    def wide(self, register):
        return register if self.target == "i386" else "r" + register[1:]

    def lines(self):
        enter = [f"push %{self.wide(each)}" for each in self.saved]
        return [*enter, "movl $1, %eax", *self.block([], 0), *self.leave]

    def block(self, held, depth):
        kinds = [self.reference, self.scribble, *[self.loop, self.loop, self.skip, self.exit] * (depth < 3)]
        return [line for _ in range(self.rng.randint(1, 2)) for line in self.rng.choice(kinds)(held, depth)]

    def free(self, held):
        return self.rng.choice([each for each in self.registers if each not in held] or [None])

    def reference(self, held, depth):
        index = f"(,%{self.wide(self.rng.choice(held))},4)" if held and self.rng.random() < 0.7 else "+4"
        place, free = self.rng.choice(["own", "shared"]) + index, self.free(held)
        if free and self.rng.random() < 0.3:
            return [f"movl {place}, %{free}", f"leal (%{free},%eax,2), %eax"]
        return [f"addl {place}, %eax"]

    def scribble(self, held, depth):
        free = self.free(held)
        return [f"leal 5(%eax), %{free}", f"addl %{free}, %eax"] if free else ["incl %eax"]

    def loop(self, held, depth):
        counter, head, test = self.free(held), next(self.labels), next(self.labels)
        if counter is None:
            return self.reference(held, depth)
        inside = [*held, counter]
        body = [*self.reference(inside, depth), *self.block(inside, depth + 1)]
        entry = [f"jmp {test}"] * (self.rng.random() < 0.2)
        return [f"movl $3, %{counter}", *entry, f"{head}:", *body, f"{test}: decl %{counter}", f"jns {head}"]

    def skip(self, held, depth):
        label = next(self.labels)
        return ["testl $2, %eax", f"jz {label}", *self.block(held, depth + 1), f"{label}:"]

    def exit(self, held, depth):
        label = next(self.labels)
        return ["testl $28, %eax", f"jnz {label}", *self.leave, f"{label}:"]


def results(path, target, *flags):
    run(*compiler("gcc", target), *flags, "-O2", "-z", "noexecstack", path, "main.c", cwd=path.parent)
    return run(*emulator(target), path.parent / "a.out", timeout=60).stdout.splitlines()


@pytest.mark.parametrize("target", SAVED)
def test_routines_give_the_same_sums(piclint, write, target):
    rng, labels = random.Random(SEED), (f".L{number}" for number in count())
    names = [f"f{number}" for number in range(ROUTINES)]
    routines = (
        [f".globl {name}", f".type {name}, @function", f"{name}:", *Routine(rng, target, labels).lines()]
        for name in names
    )
    path = write("a.s", DATA + ".text\n" + "".join(f"{line}\n" for lines in routines for line in lines))
    write(
        "main.c",
        "#include <stdio.h>\nint shared[8] = {23, 29, 31, 37, 41, 43, 47, 53};\n"
        + "".join(f"int {name}(void);\n" for name in names)
        + "int main(void) {\n"
        + "".join(f'printf("{name} %d\\n", {name}());\n' for name in names)
        + "}\n",
    )
    before = results(path, target, "-no-pie")
    piclint("check", "--fix", "--format", "concise", "--target", target, "--link", "shared")
    assert results(path, target, "-pie", "-z", "text") == before
