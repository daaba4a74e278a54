"""Crowded i386 statements, which must still find their registers after a fix, however they are compiled."""

from itertools import product
from random import Random

import pytest

from support.tools import compiler, run

HEAD = """extern int g, h, far[8];
static int near[8] = {1};
static const int k = 4;
struct s { int x, v[4]; };
void use(const void *);
"""
OUTPUTS = ["+r", "+r", "=r", "=&r", "+q", "+rm"]
PLACES = ["*p", "*q", "q[n]", "s->x", "s->v[n & 3]", "local[n & 3]", "near[n & 3]", "near[1]", "h", "n"]
FAULTS = ["addl g, %0", "addl k, %0", "addl near+4, %0", "addl $g, %0", "movl %0, g", "addl far(,%0,4), %0"]
BUILDS = list(product(["gcc", "clang"], ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"]))


def program(random):
    outputs = ['"+r"(a)', *(f'"{random.choice(OUTPUTS)}"({name})' for name in "bc"[: random.randint(0, 2)])]
    inputs = [f'"{random.choice(["m", "m", "rm", "r"])}"({each})' for each in random.sample(PLACES, 2)]
    clobbers = ['"memory"', *random.sample(['"eax"', '"edx"'], random.randint(0, 2))]
    lines = [*random.sample(FAULTS, 2), *(f"movl $2, %{number}" for number in range(1, len(outputs)))]
    lists = " : ".join(", ".join(each) for each in (outputs, inputs, clobbers))
    return f"""{HEAD}
{random.choice(["", "static inline"])} int f(int *p, int *q, struct s *s, int n) {{
    int a = n, b = n * 3, c = n ^ 5, local[4];
    use(local);
    {random.choice(["", "p += n;", "for (int i = 0; i < n; i++, p++, q += 2)"])}
    __asm__ volatile("{"; ".join(lines)}" : {lists});
    return a + b + c;
}}
int top(int *p, int *q, struct s *s, int i, int j) {{
    use(near), use(&k);
    return f(p + i, q + j, s + i, i * j);
}}
"""


def compiles(build, text, folder):
    (folder / "probe.c").write_text(text)
    command = [*compiler(build[0], "i386"), *build[1].split(), "-fPIC", "-S", "probe.c"]
    return run(*command, cwd=folder, check=False).returncode == 0


@pytest.mark.parametrize("seed", range(2))
def test_what_compiled_still_does(piclint, write, tmp_path_factory, seed):
    random, scratch = Random(seed), tmp_path_factory.mktemp("build")
    originals = {write(f"p{number}.c", text := program(random)): text for number in range(40)}
    piclint("check", "--fix", "--target", "i386")
    edited = {old: path.read_text() for path, old in originals.items() if path.read_text() != old}
    assert len(edited) >= 10
    for old, new in edited.items():
        for build in BUILDS:
            assert compiles(build, new, scratch) or not compiles(build, old, scratch), (build, new)
