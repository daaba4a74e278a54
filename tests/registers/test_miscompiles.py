"""Each kind of fault on each target goes wrong under a real compiler, and comes right after `--fix`.

A target's programs share one file, since starting a compiler costs more than any of them.
"""

import re

import pytest

from support.tools import compiler, emulator, run

SPELLINGS = {
    "x86": {
        "add": "add %1, %0",
        "one": "mov $1, %0",
        "load": "mov (%1), %0",
        "store": "movl $42, (%0)",
        "advance": "add $1, %0",
        "scratch": "xor %%eax, %%eax",
        "bank": "x",
    },
    "x86-64": {"vector": "pxor %%xmm0, %%xmm0", "input": "add %%r10, %0", "spare": "r10"},
    "i386": {"vector": "pxor %%xmm0, %%xmm0", "input": "add %%edi, %0", "spare": "edi"},
    "aarch64": {
        "add": "add %0, %0, %1",
        "one": "mov %0, #1",
        "load": "ldr %0, [%1]",
        "store": "mov x9, #42; str x9, [%0]",
        "advance": "ldrb wzr, [%0], #1",
        "scratch": "mov x0, #0",
        "vector": "movi d0, #0",
        "input": "add %0, %0, x10",
        "spare": "x10",
        "bank": "w",
        "temporary": '"x9"',
    },
    "arm": {
        "add": "add %0, %0, %1",
        "one": "mov %0, #1",
        "load": "ldr %0, [%1]",
        "store": "mov ip, #42; str ip, [%0]",
        "advance": "ldrb ip, [%0], #1",
        "scratch": "mov r0, #0",
        "vector": "vsub.f64 d0, d0, d0",
        "input": "add %0, %0, r5",
        "spare": "r5",
        "bank": "w",
        "temporary": '"ip"',
    },
    "riscv64": {
        "add": "add %0, %0, %1",
        "one": "li %0, 1",
        "load": "ld %0, 0(%1)",
        "store": "li t0, 42; sd t0, 0(%0)",
        "advance": "addi %0, %0, 1",
        "scratch": "li a0, 0",
        "vector": "fmv.d.x fa0, zero",
        "input": "add %0, %0, t3",
        "spare": "t3",
        "bank": "f",
        "temporary": '"t0"',
    },
}
# Each is the body of `long f(long n, double d)`, which is given 21 and 42.0 and must return 42.
COMMON = {
    "undeclared-clobber": 'n *= 2; asm("" : "+r"(n)); asm volatile("@scratch" :); return n;',
    "undeclared-clobber input": (
        'char *p = text + n; asm volatile("@advance" :: "r"(p) : "memory" @and); return p - zero - text + 21;'
    ),
    "undeclared-vector-clobber": (
        'asm volatile("" : "+@bank"(d)); asm volatile("@vector" :); asm volatile("" : "+@bank"(d)); return d;'
    ),
    "undeclared-memory store": 'long v = 1; asm volatile("@store" :: "r"(&v) : @temporary); return v;',
    "undeclared-memory load": 'long v = 2 * n, r; asm("@load" : "=r"(r) : "r"(&v)); return r;',
    "operand-overwritten": 'long r; asm("@one; @add" : "=r"(r) : "r"(n + 20)); return r;',
    "operand-overwritten equal": 'long b = n - 7, a = b; asm("@add; @add" : "+r"(a) : "r"(b)); return a;',
    "uninitialized-output": 'long r = 20; asm("@add" : "=r"(r) : "r"(n + 1)); return r;',
}
FLAGS = (
    'long z = zero, r = n > z ? n : 5; asm volatile("cmp %0, %0" : "+r"(r)); long s = r + zero;'
    "return n > z ? 2 * s : r + 7;"
)
LINK = 'asm volatile("{} 1f; 1: nop" :); return n * 2;'
X86 = {
    "uninitialized-output scan": 'long r = 42; asm("bsf %1, %0" : "=r"(r) : "r"(zero)); return r;',
    "undeclared-memory bit": (
        'int *p = words; p[1] = 40; asm("btsl %1, %0" : "+m"(*p) : "r"((int)n + 12)); return p[1];'
    ),
}
OWN = {
    "x86-64": X86,
    "i386": X86,
    "aarch64": {"undeclared-clobber flags": FLAGS, "undeclared-clobber link": LINK.format("bl")},
    "arm": {"undeclared-clobber flags": FLAGS, "undeclared-clobber link": LINK.format("bl")},
    "riscv64": {"undeclared-clobber link": LINK.format("jal")},
}
# The kernel reads the path, and fails unless the compiler has stored it.
SYSTEM_CALLS = {
    "x86-64": 'asm volatile("syscall" : "=a"(r) : "a"(80L), "D"(path) : "rcx", "r11");',
    "i386": 'asm volatile("int $0x80" : "=a"(r) : "a"(12), "b"(path));',
    "aarch64": 'asm volatile("mov x0,%1; mov x8,#49; svc #0; mov %0,x0" : "=r"(r) : "r"(path) : "x0", "x8");',
    "arm": 'asm volatile("mov r0, %1; mov r7, #12; svc #0; mov %0, r0" : "=r"(r) : "r"(path) : "r0", "r7");',
    "riscv64": 'asm volatile("mv a0, %1; li a7, 49; ecall; mv %0, a0" : "=r"(r) : "r"(path) : "a0", "a7");',
}
# No fix can tell what was meant, so these come with their repair.
INPUT = 'register long b asm("@spare") = n; asm("@input" : "+r"(n) @operand); return n;'
PRELUDE = """
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile long zero;
static char text[64];
int words[2];
static void try(const char *name, long (*f)(long, double)) {
    int status;
    if (!fork()) ualarm(200000, 0), _exit(f(21, 42.0) != 42);
    wait(&status);
    if (status) puts(name), fflush(stdout);
}
"""


def programs_for(target):
    kernel = f"long r; char path[] = {{'/', 0}}; {SYSTEM_CALLS[target]} return r + 42;"
    return COMMON | OWN.get(target, {}) | {"undeclared-memory kernel": kernel, "undeclared-input": INPUT}


def source_for(target):
    words = SPELLINGS["x86"] | {"temporary": '"cc"', "operand": "/* operand */"} | SPELLINGS[target]
    words["and"] = f", {words['temporary']}"
    programs = programs_for(target)
    functions = (
        f"__attribute__((noinline)) long f{n}(long n, double d) {{ {body} }}\n"
        for n, body in enumerate(programs.values())
    )
    calls = "".join(f'try("{name}", f{n});' for n, name in enumerate(programs))
    source = f"{PRELUDE}{''.join(functions)}int main(void) {{ {calls} }}\n"
    return re.sub(r"@(\w+)", lambda match: words[match[1]], source)


def failures(target, folder):
    """The programs that go wrong with either compiler."""
    failed = set()
    for name in ("gcc", "clang"):
        flags = ["-msse2", "-mfpmath=sse"] if target == "i386" else []
        run(*compiler(name, target), *flags, "-O2", "-static", "-w", "a.c", "-o", "a", cwd=folder)
        failed.update(run(*emulator(target), folder / "a", cwd=folder).stdout.splitlines())
    return failed


@pytest.mark.parametrize("target", SYSTEM_CALLS)
def test_each_fault_bites_and_its_fix_cures_it(piclint, write, database, tmp_path, target):
    path, programs = write("a.c", source_for(target)), programs_for(target)
    if target == "i386":
        database("-m32 -msse2 -fPIE")
    options = ["--target", target, "--link", "pie", "--oldest-gcc", "5", "a.c"]
    first = PRELUDE.count("\n") + 1
    reported = {
        (each["line"], each["rule"])
        for each in piclint("check", "--format", "json", *options).json["findings"]
    }
    assert reported == {(line, name.split()[0]) for line, name in enumerate(programs, first)}
    assert failures(target, tmp_path) == set(programs)
    path.write_text(path.read_text().replace("/* operand */", ': "r"(b)'))
    # gcc for i386 knows the SSE registers only under a flag, so that clobber is no safe fix.
    fixed = piclint("check", "--fix", *["--unsafe-fixes"] * (target == "i386"), *options)
    assert "warning" not in fixed.out, fixed.out
    assert not failures(target, tmp_path)


@pytest.mark.parametrize(
    ("target", "clobbers"),
    [
        ("x86-64", ["rax", "rbx", "rcx", "rdx", *(f"r{n}" for n in range(8, 16))]),
        ("aarch64", [f"x{n}" for n in range(28)]),
        ("arm", [f"r{n}" for n in (*range(7), 8, 9, 10, 12)]),
        ("riscv64", [f"x{n}" for n in (*range(5, 8), *range(9, 31))]),
    ],
)
@pytest.mark.parametrize("inputs", ["abcd", "a"])
def test_a_shortage_is_what_the_compiler_refuses(findings, tmp_path, target, clobbers, inputs):
    lists = ", ".join(f'"r"({name})' for name in inputs) + " : " + ", ".join(f'"{name}"' for name in clobbers)
    source = f'void f(long a, long b, long c, long d) {{ asm volatile("nop" :: {lists}); }}'
    is_short = len(inputs) > 1
    assert [each["severity"] for each in findings("register-shortage", source, f"--target {target}")] == [
        "error"
    ] * is_short
    built = run(
        *compiler("gcc", target), "-O2", "-fomit-frame-pointer", "-S", "a.c", cwd=tmp_path, check=False
    )
    assert bool(built.returncode) == is_short


@pytest.mark.parametrize(("first", "inputs"), [(0, ""), (0, "a"), (1, "a"), (1, "ab")])
def test_clang_takes_a_register_for_each_local_in_memory(findings, tmp_path, first, inputs):
    clobbers = ", ".join(f'"x{n}"' for n in range(first, 31))
    operands = ", ".join(f'"m"({name})' for name in inputs)
    source = f'void f(long a, long b) {{ asm volatile("nop" :: {operands} : {clobbers}); }}'
    found = findings("register-shortage", source, "--target aarch64")
    assert all("built with clang" in each["message"] for each in found)
    run(*compiler("gcc", "aarch64"), "-S", "a.c", cwd=tmp_path)
    assert run(*compiler("clang", "aarch64"), "-S", "a.c", cwd=tmp_path, check=False).returncode == len(found)
