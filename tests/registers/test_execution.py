"""Runs random templates on the processor, and compares the registers that changed with those reported."""

import random
import re

from support.tools import compiler, run

REGISTERS = ["ax", "cx", "dx", "bx", "si", "di"]
MOVES = [
    *("movq {r}, {R}", "xchgq {r}, {R}", "xchgl {e}, {E}", "movl {e}, {E}", "movw {w}, {W}", "incq {r}"),
    *("addq {r}, {R}", "leaq 8({r}), {R}", "notq {r}", "xorq {r}, {R}", "rolq $5, {r}", "imulq {r}", "cqto"),
    *("testq {r}, {R}", "movq {r}, %xmm1; movq %xmm1, {R}", "xaddq {r}, {R}"),
]
AROUND = [
    *("pushq {r}; @; popq {r}", "pushq {r}; @; popq {R}", "xchgq {r}, {R}; @; xchgq {r}, {R}"),
    *("addq {r}, {R}; @; subq {r}, {R}", "negq {r}; @; negq {r}", "movq {r}, {R}; @; movq {R}, {r}"),
    *("rolq $9, {r}; @; rorq $9, {r}", "xorq {r}, {R}; @; xorq {r}, {R}", "@; @"),
]


def template(chance, depth):
    first, second = chance.sample(REGISTERS, 2)
    names = {"r": f"%r{first}", "e": f"%e{first}", "w": f"%{first}"}
    names |= {"R": f"%r{second}", "E": f"%e{second}", "W": f"%{second}"}
    text = chance.choice(AROUND if depth else MOVES).format(**names)
    return re.sub("@", lambda _: template(chance, chance.randrange(depth)), text)


def harness(templates):
    """Prints, for each template, the registers that it changed."""
    load = "".join(f"movq {8 * n}(%r8), %r{name}; " for n, name in enumerate(REGISTERS))
    store = "".join(f"movq %r{name}, {8 * n}(%r8); " for n, name in enumerate(REGISTERS))
    routines = "".join(
        f'void t{n}(long *); __asm__("t{n}: pushq %rbx; movq %rdi, %r8; '
        f'{load}{text}; {store}popq %rbx; ret");\n'
        for n, text in enumerate(templates)
    )
    return f"""#include <stdio.h>
        #include <stdlib.h>
        {routines}
        void (*all[])(long *) = {{{", ".join(f"t{n}" for n in range(len(templates)))}}};
        const char *names[] = {{{", ".join(f'"r{name}"' for name in REGISTERS)}}};
        int main(void) {{
            for (int t = 0; t < {len(templates)}; t++, puts("")) for (int round = 0; round < 4; round++) {{
                long before[6], after[6];
                for (int n = 0; n < 6; n++) after[n] = before[n] = mrand48() << 32 ^ lrand48();
                all[t](after);
                for (int n = 0; n < 6; n++) if (before[n] != after[n]) printf("%s ", names[n]);
            }}
        }}"""


def test_the_registers_reported_are_those_that_change(findings, write, tmp_path):
    chance = random.Random(1)
    templates = [template(chance, chance.randint(1, 4)) for _ in range(600)]
    run(*compiler("gcc", "x86-64"), write("run.c", harness(templates)), "-o", tmp_path / "run")
    changed = [set(line.split()) for line in run(tmp_path / "run").stdout.split("\n")]
    source = "".join(f'void f{n}(void) {{ __asm__("{text}"); }}\n' for n, text in enumerate(templates))
    reported = [set() for _ in templates]
    for finding in findings("undeclared-clobber", source, "--target x86-64"):
        messages = " ".join(each["message"] for each in (finding, *finding["related"]))
        reported[finding["line"] - 1].update(re.findall(r"`%(r\w+)`", messages))
    wrong = [
        (text, ours, real)
        for text, ours, real in zip(templates, reported, changed, strict=False)
        if ours != real
    ]
    assert not wrong, wrong
