"""Builds and runs NASM routines, and composes some at random."""

import re

from support.tools import TRIPLETS, compiler, need, run

FORMATS = {"i386": "elf32", "x86-64": "elf64"}

# On i386 it also sees that the routine keeps the registers which it must.
DRIVER = r"""
#include <stdio.h>
int outer[4] = {11, 22, 33, 44};
int helper(int x) { return 3 * x + 1; }
typedef int Routine(long, long);
Routine ROUTINES;
static int call(Routine *f, long a, long b) {
#ifdef __i386__
    __asm__("push %%ebp; push %%ebx; push %%esi; push %%edi; push %%ecx; push %%edx;"
            "mov $1, %%ebx; mov $20, %%esi; mov $300, %%edi; mov $4000, %%ebp; call *%%eax;"
            "lea -4321(%%eax,%%ebx), %%eax; add %%esi, %%eax; add %%edi, %%eax; add %%ebp, %%eax;"
            "add $8, %%esp; pop %%edi; pop %%esi; pop %%ebx; pop %%ebp"
            : "+a"(f), "+d"(a), "+c"(b) : : "memory", "cc");
    return (int)f;
#else
    return f(a, b);
#endif
}
int main(void) {
    Routine *all[] = {ROUTINES};
    for (unsigned n = 0; n < sizeof all / sizeof *all; n++)
        printf("%u: %d %d %d\n", n, call(all[n], 0, 1), call(all[n], 1, 2), call(all[n], 3, 1));
}
"""


def output_of(source, target, scratch, shared, *flags):
    """Of the routines `f0`, `f1`... As a library, it must have no text relocation."""
    names = dict.fromkeys(re.findall(r"(?m)^f\d+", source.read_text("latin-1")))
    scratch.mkdir(exist_ok=True)
    (scratch / "main.c").write_text(DRIVER.replace("ROUTINES", ",".join(names)))
    gcc = [*compiler("gcc", target), "-Wl,-z,noexecstack"]
    nasm = [need("nasm"), f"-f{FORMATS[target]}", "-Werror", *flags]
    run(*nasm, source, "-o", scratch / "a.o", cwd=source.parent)
    if shared:
        run(*gcc, "-shared", "-Wl,-z,text", "a.o", "-o", "liba.so", cwd=scratch)
    run(*gcc, "-no-pie", "main.c", scratch / ("liba.so" if shared else "a.o"), "-o", "main", cwd=scratch)
    qemu = need("qemu-" + target.replace("-", "_"))
    return run(qemu, "-L", f"/usr/{TRIPLETS[target]}", scratch / "main").stdout


HEAD = """\
extern outer, helper
section .rodata
table: dd 3, 5, 7, 9, 11, 13, 15, 17
table_b: dd 2, 4, 6, 8
%define SECOND [table_b + 4]
%macro ADD_FROM 2
    add %1, [%2]
%endmacro
%macro ADD_B 2
    add %1, [%2_b + 8] ; pasted
%endmacro
%macro TWICE 2
%rep 2
    add %1, %2
%endrep
%endmacro
section .text
"""


def routine(random, number):
    """For i386. It uses some of the registers, with loops, branches, pushes and macros."""
    saved = random.sample(["ebx", "esi", "edi", "ebp"], random.randint(0, 4))
    used = ["eax", *random.sample(["ecx", "edx"], random.randint(1, 2)), *saved]
    labels = iter(range(1000))

    def statement(free, depth, level):
        a, b, c, label = random.choice(free), random.choice(used), random.choice(free), f".l{next(labels)}"
        argument = f"[esp + {depth + random.choice([4, 8])}]"
        choices = [
            [f"add {a}, [table + {4 * random.randrange(8)}]"],
            [f"and {a}, 3", f"mov {a}, [table + {a}*4 + 8]"],
            [f"and {a}, 1", f"add {a}, [table + {a}*5 + 3]"],
            [f"and {a}, 3", f"and {c}, 3", f"add {a}, [table + {c} + {a}*4]"],
            [f"cmp {a}, {b}", f"adc {a}, [table]", f"adc {a}, {argument}"],
            [f"lea {a}, [table + 4]", f"mov {a}, [{a}]"],
            [f"mov {a}, table_b + 4", f"mov {a}, [{a}]"],
            [f"ADD_FROM {a}, table + 12"],
            [f"ADD_FROM {a}, {argument[1:-1]}"],
            [f"ADD_B {a}, table"],
            [f"TWICE {a}, SECOND"],
            [f"TWICE {a}, {b}"],
            [f"add {a}, [outer + 4]"],
            [f"imul {a}, {b}", "mov esp, esp"],
            [f"mov {a}, {argument}"],
        ]
        kind = random.randrange(8) if level < 2 else 9
        if kind == 0 and len(free) > 1:
            inner = block([each for each in free if each != a], depth, level + 1)
            return [f"mov {a}, 2", f"{label}:", *inner, f"dec {a}", f"jnz {label}"]
        if kind == 1:
            return [f"test {b}, 1", f"jz {label}", *block(free, depth, level + 1), f"{label}: inc {a}"]
        if kind == 2:
            return [f"push {b}", *block(free, depth + 4, level + 1), f"pop {a}"]
        if kind == 3:
            return ["%ifdef EXTRA", *block(free, depth, level + 1), "%endif"]
        return random.choice(choices)

    def block(free, depth, level):
        return [line for _ in range(random.randint(1, 4)) for line in statement(free, depth, level)]

    lines = [f"push {each}" for each in saved]
    lines += [f"mov {each}, [esp + {4 * len(saved) + random.choice([4, 8])}]" for each in used]
    lines += [*block(used, 4 * len(saved), 0), *(f"lea eax, [eax*2 + {each}]" for each in used)]
    lines += [*(f"pop {each}" for each in reversed(saved)), "ret"]
    body = "".join(f"{'' if line[0] in '.%' else '    '}{line}\n" for line in lines)
    return f"global f{number}\nf{number}:\n{body}"
