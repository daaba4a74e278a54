"""The compilers are the judge: each faulty program really fails, and its twin works."""

import itertools
import random
import re

import pytest

from support.tools import compiler, emulator, run

# Rule, target, a program with `@` for the difference, the faulty and the correct text.
PROGRAMS = {
    "a scratch register": (
        "undeclared-clobber",
        "x86-64",
        """APART long keep(long x) { __asm__("xorl %%edi, %%edi; xorl %%eax, %%eax" ::: @); return x; }
        int main(void) { return keep(42) != 42; }""",
        '"cc"',
        '"rax", "rdi"',
    ),
    "half a save": (
        "undeclared-clobber",
        "x86-64",
        """int main(void) {
            long wide = 1L << 40;
            __asm__ volatile("" : "+b"(wide));
            __asm__ volatile("@; xorl %%ebx, %%ebx; @" ::: "rsi");
            __asm__ volatile("" : "+b"(wide));
            return wide != 1L << 40;
        }""",
        "xchgl %%ebx, %%esi",
        "xchgq %%rbx, %%rsi",
    ),
    "a changed input": (
        "undeclared-clobber",
        "x86-64",
        """APART int keep(int x) {
            int copy = x;
            __asm__ volatile("incl %0" : @);
            __asm__ volatile("" : "+D"(x));
            return x;
        }
        int main(void) { return keep(42) != 42; }""",
        ': "D"(copy)',
        '"+D"(copy)',
    ),
    "a call": (
        "undeclared-clobber",
        "i386",
        """__attribute__((used)) static void wipe(void) { __asm__ volatile("" :: "a"(0), "c"(0), "d"(0)); }
        int main(void) {
            int x = 42;
            __asm__ volatile("" : "+c"(x));
            __asm__ volatile("call wipe" ::: @);
            __asm__ volatile("" : "+c"(x));
            return x != 42;
        }""",
        '"eax"',
        '"eax", "ecx", "edx"',
    ),
    "a pop over an output": (
        "operand-overwritten",
        "i386",
        """int main(void) {
            int a, b, c, d;
            __asm__ volatile("pushl %%ebx; movl $42, %%ebx; movl %%ebx, %1; xorl %%ebx, %%ebx; popl %%ebx"
                             : "=a"(a), "=@"(b), "=c"(c), "=d"(d));
            return b != 42;
        }""",
        "q",
        "S",
    ),
    "an early output": (
        "operand-overwritten",
        "i386",
        """APART int next(int x) { int r; __asm__("movl $1, %0; addl %1, %0" : "@"(r) : "r"(x)); return r; }
        int main(void) { return next(41) != 42; }""",
        "=r",
        "=&r",
    ),
    "a push before a local": (
        "shifted-stack-operand",
        "i386",
        """APART int echo(int x) {
            int r;
            __asm__("pushl $0; movl %1, %0; addl $4, %%esp" : "=r"(r) : "@"(x));
            return r;
        }
        int main(void) { return echo(42) != 42; }""",
        "m",
        "r",
    ),
    "a push in a leaf": (
        "red-zone",
        "x86-64",
        """APART long leaf(void) {
            volatile long local = 42;
            __asm__ volatile("leaq -@(%%rsp), %%rsp; pushq $0; leaq 8+@(%%rsp), %%rsp" :);
            return local;
        }
        int main(void) { return leaf() != 42; }""",
        "0",
        "128",
    ),
    "a store": (
        "undeclared-memory",
        "x86-64",
        """int main(void) { int x = 0; __asm__("movl $42, (%0)" :: "r"(&x) : @); return x != 42; }""",
        '"cc"',
        '"memory"',
    ),
    "a named label": (
        "duplicate-label",
        "x86-64",
        """static inline void wait(void) { __asm__ volatile("jmp @; @:" :); }
        int main(void) { wait(); wait(); }""",
        "over",
        "over_asm%=",
    ),
    "seven registers": (
        "register-shortage",
        "i386",
        """int weight = 6;
        APART int sum(int a, int b, int c, int d, int e, int f) {
            void *volatile frame = __builtin_frame_address(0);
            __asm__("addl %1, %0; addl %2, %0; addl %3, %0; addl %4, %0; addl %5, %0; addl %6, %0"
                    : "+&r"(a) : "r"(b), "r"(c), "r"(d), "r"(e), "@"(f), "m"(weight));
            return a;
        }
        int main(void) { return sum(6, 6, 6, 6, 6, 6) != 42; }""",
        "r",
        "m",
    ),
    **{
        f"the GOT by `{faulty}`": (
            "got-misuse",
            "i386",
            """int answer = 42;
            int main(void) {
                int x;
                __asm__ volatile("@; movl answer\\100GOTOFF(%%ebx), %0" : "=a"(x) :: "ebx");
                return x != 42;
            }""",
            f"call 1f; 1: popl %%ebx; {faulty}",
            f"call 1f; 1: popl %%ebx; addl $_GLOBAL_OFFSET_TABLE_{correct}, %%ebx",
        )
        for faulty, correct in [
            ("nop", "+[.-1b]"),
            ("addl $_GLOBAL_OFFSET_TABLE_, %%ebx", "+1"),
            ("movl $_GLOBAL_OFFSET_TABLE_, %%ebx", "-1b"),
        ]
    },
    "the PLT": (
        "got-misuse",
        "i386",
        """int main(void) {
            __asm__ volatile("call 1f; 1: popl %%ebx; @; call getpid\\100PLT" ::: "eax", "ebx", "ecx", "edx");
        }""",
        "nop",
        "addl $_GLOBAL_OFFSET_TABLE_+[.-1b], %%ebx",
    ),
    "a suffix": ("invalid-asm", "x86-64", 'int main(void) { __asm__("mov@ %rax, %rax"); }', "l", "q"),
}


def works(target, source, folder):
    """Whether gcc at -O2 makes a program of it that exits with 0."""
    built = run(*compiler("gcc", target), "-O2", "-fPIE", "-pie", source, "-o", folder / "a", check=False)
    runner = emulator(target)
    return built.returncode == 0 and run(*runner, folder / "a", cwd=folder, check=False).returncode == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_fault_is_real_and_its_twin_works(findings, tmp_path, name):
    rule, target, program, faulty, correct = PROGRAMS[name]
    for text, good in ((faulty, False), (correct, True)):
        source = "#define APART __attribute__((noipa))\n" + program.replace("@", text)
        assert bool(findings(rule, source, f"--target {target} --link pie")) != good
        assert works(target, tmp_path / "a.c", tmp_path) == good


def refused_lines(command, path):
    errors = run(*command, "-c", path, "-o", f"{path}.o", check=False).stderr
    return {int(line) for line in re.findall(r":(\d+):(?:\d+:)? [Ee]rror", errors)}


def test_sizes_are_refused_as_the_assembler_refuses_them(findings, write):
    names = ["%cl", "%bx", "%ebx", "%rbx"]
    pairs = [f"{a}, {b}" for a, b in itertools.product([*names, "(%rsi)"], names)]
    lines = [f"{stem}{s} {p}" for stem in ("mov", "add", "xchg") for s in ["", *"bwlq"] for p in pairs]
    lines += [f"{stem} {pair}" for stem in ("movzbl", "movswq", "movslq") for pair in pairs]
    lines += [f"{stem}{s} {name}" for stem in ("neg", "shl", "shl %cl,") for s in [""] for name in names]
    lines += [f"{start} {name}" for s in "bwlq" for start in (f"neg{s}", f"shl{s} %cl,") for name in names]
    refused = refused_lines(compiler("gcc", "x86-64"), write("a.s", "\n".join(lines) + "\n"))
    source = "".join(f'__asm__("{line}");\n' for line in lines)
    reported = {finding["line"] for finding in findings("invalid-asm", source, "--target x86-64")}
    assert [lines[number - 1] for number in reported ^ refused] == []
    assert 100 < len(refused) < len(lines)


def crowded_functions(count):
    """Statements near i386's limit, one a line."""
    chance = random.Random(4)
    for number in range(count):
        names = iter("abcdefghijkl")
        outputs = [
            f'"{chance.choice(["+r", "=&r", "=r"])}"({next(names)})' for _ in range(chance.randint(0, 3))
        ]
        inputs = [f'"r"({next(names)})' for _ in range(chance.randint(1, 4))]
        places = ["own1", "own2", "far1", "far2", "*p", "q[2]", "l"]
        inputs += [f'"m"({place})' for place in chance.sample(places, chance.randint(1, 4))]
        clobbers = ", ".join(chance.sample(['"eax"', '"ecx"', '"esi"'], chance.randint(0, 2)))
        parameters = ", ".join(f"int {name}" for name in "abcdefghijkl")
        yield (
            f"int f{number}({parameters}, int *p, int *q) {{ "
            f'__asm__ volatile("nop" : {", ".join(outputs)} : {", ".join(inputs)} : {clobbers}); '
            "return a + b + c; }"
        )


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_shortages_are_those_that_gcc_meets(findings, database, tmp_path, level):
    functions = list(crowded_functions(60))
    heading = "extern int far1, far2; static volatile int own1, own2; "
    database(f"-m32 -fPIC {level}")
    found = findings("register-shortage", heading + "\n".join(functions), "-p .")
    assert {finding["severity"] for finding in found} == {"error"}
    refused = set()
    for line, function in enumerate(functions, 1):  # gcc gives up after its first
        (tmp_path / "one.c").write_text(heading + function)
        command = [
            *compiler("gcc", "i386"),
            "-fPIC",
            level,
            "-S",
            "-o",
            tmp_path / "one.s",
            tmp_path / "one.c",
        ]
        refused |= {line} if run(*command, check=False).returncode else set()
    reported = {finding["line"] for finding in found}
    assert [functions[line - 1] for line in reported - refused] == []
    assert len(reported) >= 0.75 * len(refused) > 5
