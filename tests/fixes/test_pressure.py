"""Random statements that are short of registers: whatever compiled before `--fix` compiles after it."""

import random
import re

import pytest

from support.tools import compiler, run

HEAD = """// C99
struct S { int m[9]; struct S *n; };
extern int g1, g2, far, tb[4];
static int near, own __attribute__((used));
const int k = 1;
"""
NAMED = dict(zip("abcdSD", ("eax", "ebx", "ecx", "edx", "esi", "edi"), strict=True))
CONSTRAINTS = [*"rrrrrqQRmmg", "rm", "named", "named"]
PLACES = ["p[{}]", "*q", "p[i + {}]", "s->m[{}]", "near", "far", "list[i]", "list[2]", "s->n->m[i]"]
FAULTS = ["cmpl $2, g1", "incl g2", "cmpl $2, own", "cmpl $2, k", "cmpl $2, tb+4", "movl $0, %%edi"]


def function(number, rng):
    unused, outputs, count = rng.sample(sorted(NAMED), 6), rng.randint(0, 3), rng.randint(0, 4)
    operands, lines = [], []
    for n in range(outputs + count):
        letter = rng.choice(CONSTRAINTS)
        letter = (unused.pop() if unused else "r") if letter == "named" else letter
        mark = rng.choice(["=", "+", "=&"][: 2 + (letter != "m")]) * (n < outputs)
        place = rng.choice(PLACES) if letter == "m" or rng.random() < 0.3 else "v{}"
        operands.append(f'"{mark}{letter}"({place.format(n)})')
        lines.append(f"{'incl' if mark == '+' else 'movl $1,' if mark else 'cmpl $1,'} %{n}")
    lines += rng.sample(FAULTS, rng.randint(1, 3))
    rng.shuffle(lines)
    clobbers = [f'"{NAMED[each]}"' for each in unused[: rng.randint(0, 3)]]
    lists = (", ".join(each) for each in (operands[:outputs], operands[outputs:], [*clobbers, '"memory"']))
    values = ", ".join(f"v{n} = q[{n}]" for n in range(7))
    return (
        f"int f{number}(int *p, int *q, struct S *s, int i) {{ int {values}, list[4] = {{i}};\n"
        f'asm volatile("{"; ".join(lines)}" : {" : ".join(lists)});\n'
        "return v0 + v1 + v2 + list[1]; }\n"
    )


def refused(path, name, level):
    """The functions that a compiler finds no registers for."""
    limit = ["-ferror-limit=0"] * (name == "clang")
    built = run(
        *compiler(name, "i386"), *limit, level, "-fPIC", "-w", "-S", path, cwd=path.parent, check=False
    )
    lines = path.read_text().splitlines()
    errors = map(int, re.findall(r"a\.c:(\d+):\d+: error", built.stderr))
    return {re.findall(r"int (f\d+)\(", "".join(lines[:line]))[-1] for line in errors}


def test_a_fix_leaves_enough_registers(piclint, write):
    rng = random.Random(1)
    path = write("a.c", HEAD + "".join(function(number, rng) for number in range(60)))
    builds = [(name, level) for name in ("gcc", "clang") for level in ("-O0", "-O2")]
    before = [refused(path, *build) for build in builds]
    outcome = piclint("check", "--fix", "--format", "concise", "--target", "i386")
    assert int(re.search(r"Fixed (\d+)", outcome.out + outcome.err)[1]) > 60
    assert any(before), "the statements are not short of registers"
    for build, old in zip(builds, before, strict=True):
        assert refused(path, *build) <= old, build


@pytest.mark.parametrize(
    ("declaration", "is_copied"),
    [
        ("extern const int k;", True),
        ("static const unsigned long long k __attribute__((used)) = 3;", True),
        ('__attribute__((visibility("hidden"))) const int k = 3;', True),
        ("const int k = 3;", False),
        ('__attribute__((weak, visibility("hidden"))) const int k = 3;', False),
        ('#pragma weak k\n__attribute__((visibility("hidden"))) const int k = 3;', False),
        ("extern const float k;", False),
        ("typedef double real;\nextern const real k;", False),
        ("struct pair { char a; short b; };\nextern const struct pair k;", False),
    ],
)
def test_a_constant_is_copied_only_if_its_bytes_stay(fixed, declaration, is_copied):
    operands = ", ".join(f'"+r"({each})' for each in "abcde")
    statement = f'asm("addl k, %0" : {operands} : "r"(j));'
    text = f"{declaration}\nint f(int a, int b, int c, int d, int e, int j) {{ {statement} return a; }}\n"
    assert ("{k}" in fixed(text, "--target i386 --link shared")) is is_copied
