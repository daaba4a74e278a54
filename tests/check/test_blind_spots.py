"""Code that is easily misread: each kind is judged rightly, or listed as unchecked."""

import pytest

from piclint.languages.c.entities import read_declaration
from piclint.model.compiler import Compiler
from piclint.model.source import SourceFile
from piclint.preprocessor.tokens import lex

I386 = "--target i386 --link shared"
X86_64 = "--target x86-64 --link shared"
FAULT = 'asm("incl gain");'


@pytest.fixture
def verdict(piclint, write):
    """The severities and rules of the findings, and "unchecked" for each such entry."""

    def check(text, options=I386, name="a.c"):
        write(name, text + "\n")
        report = piclint("check", "--format", "json", *options.split()).json
        assert not any("piclint failed" in each["reason"] for each in report["unchecked"])
        found = [f"{each['severity']} {each['rule']}" for each in report["findings"]]
        return found + ["unchecked"] * len(report["unchecked"])

    return check


def test_presumed_constants_are_listed_once_a_file(expect):
    expect(
        """
        #include "gone.h"
            movl TABLE(%eax), %ecx
        // ^ unchecked
            andl $mask, %eax
        //- b.c
        #include "gone.h"
        void f(int n) { asm("andl $mask, %0" : "+r"(n)); }
        // ^ unchecked
        void g(int n) { asm("andl $other, %0" : "+r"(n)); }
        //- known.S
        #include "gone.h"
        #define TABLE 4
        .set mask, 7
            movl TABLE(%eax), %ecx
            andl $mask, %eax
        """,
        I386,
        name="a.S",
    )


@pytest.mark.parametrize(
    ("text", "is_faulty"),
    [
        (f"%:define BUMP {FAULT}\nvoid f(void) <% BUMP %>", True),
        (f"??=define BUMP ??/\n {FAULT}\nvoid f(void) ??< BUMP ??>", True),
        ('%:define BUMP(a, b) asm("incl " %:a); int a%:%:b<:2:>;\nvoid f(void) { BUMP(gain, 2) }', True),
        (f"%:if 0\nvoid f(void) {{ {FAULT} }}\n%:endif", False),
        (f"/*\n%:define BUMP {FAULT} */\nvoid f(void) {{ BUMP; }}", False),
        ('void f(int n) <% asm("incl %[n]" : <:n:> "+r"(n)); %>', False),
    ],
)
def test_digraphs_and_trigraphs(verdict, text, is_faulty):
    assert verdict(text) == ["error absolute-address"] * is_faulty


DERIVED = "%ifdef A\n%define X\n%endif\n%ifdef B\n%define Y\n%endif\nextern gain\nsection .text\n"


@pytest.mark.parametrize(
    ("outer", "inner", "is_faulty"),
    [("X", "Y", True), ("B", "X", True), ("X", "Y\n%ifndef A", False), ("X", "Y\n%ifndef Y", False)],
)
def test_nasm_switches_that_act_together(verdict, outer, inner, is_faulty):
    text = f"{DERIVED}%ifdef {outer}\n%ifdef {inner}\nmov eax, [gain]\n" + "%endif\n" * (2 + inner.count("%"))
    found = verdict(text + "ret", name="a.asm")
    assert [each.split()[-1] for each in found] == ["absolute-address"] * is_faulty


def test_too_many_nasm_switches_together_are_listed(verdict):
    derived = "".join(f"%ifdef A{n}\n%define X{n}\n%endif\n" for n in range(5))
    nested = "".join(f"%ifdef X{n}\n" for n in range(5)) + "mov eax, [gain]\n" + "%endif\n" * 5
    assert "unchecked" in verdict(f"extern gain\n{derived}{nested}ret", name="a.asm")


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("if (sizeof(long) == 8) @", "warning"),
        ("if (n) n++; else if (sizeof n == 4) n--; else { @ }", "warning"),
        ("switch (sizeof n) { case 4: break; default: @ }", "warning"),
        ("if (n) if (_Alignof(long) > 4) @", "warning"),
        ("if (WIDE) @", "warning"),
        ("if (never) { @ }", "warning"),
        ("if (1) n++; else @", "warning"),
        ("while (0) @", "warning"),
        ("if (sizeof(long) == 8) n++; @", "error"),
        ("if (n) n = sizeof n; else @", "error"),
        ("if (n == WIDE) @", "error"),
        ("if (flag) @", "error"),
        ("if (1) @", "error"),
        ("do { @ } while (0);", "error"),
        ("while (1) { @ }", "error"),
        ("switch (n) { case 4: @ }", "error"),
    ],
)
def test_a_condition_that_may_be_constant_is_a_doubt(verdict, body, severity):
    heading = "enum { WIDE }; static const int never = 0; int flag;\n"
    text = f"{heading}void f(int n) {{ {body.replace('@', FAULT)} }}"
    assert verdict(text) == [f"{severity} absolute-address"]


@pytest.mark.parametrize(
    ("declaration", "is_faulty"),
    [
        ("typedef float real;", True),
        ("typedef double wide; typedef wide other, real;", True),
        ("typedef int real __attribute__((vector_size(16)));", True),
        ("typedef int real;", False),
        ("typedef float other; typedef long real;", False),
        ("typedef int (*real)(float);", False),
    ],
)
def test_a_float_behind_a_typedef(verdict, declaration, is_faulty):
    text = f'{declaration}\nreal f(real x) {{ asm volatile("pxor %%xmm0, %%xmm0" :); return x; }}'
    assert verdict(text, X86_64) == ["warning undeclared-vector-clobber"] * is_faulty


@pytest.mark.parametrize(
    ("data", "mnemonic", "lists"),
    [
        (".byte 0x0f, 0xa2", "cpuid", '"+a"(n) :: "rbx", "rcx", "rdx"'),
        (".byte 15; .byte 49", "rdtsc", '"=a"(n) :: "rdx"'),
        (".word 0x310f", "rdtsc", '"=a"(n) :: "rdx"'),
        (".byte 0x0f, 0x01, 0xd0", "xgetbv", '"=a"(n) : "c"(0) : "rdx"'),
    ],
)
def test_instructions_written_as_bytes(verdict, data, mnemonic, lists):
    def found(template, lists):
        return verdict(f'int f(int n) {{ asm volatile("{template}" : {lists}); return n; }}', X86_64)

    assert found(data, '"+a"(n)') == found(mnemonic, '"+a"(n)') != []
    assert found(data, lists) == []
    assert found(f".pushsection .rodata; {data}; .popsection", '"+a"(n)') == []
    assert found(f".byte 0xb8, 0; {data}", '"+a"(n)') == []


LOAD = 'int gain = 1; int f(int v) { asm("lw %0, gain" : "=r"(v)); return v; }'


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (LOAD, "", ["unchecked"]),
        (LOAD.replace('gain"', '0(%0)"').replace("=r", "+r").replace("(v))", '(v) :: "memory")'), "", []),
        (f"#ifdef __mips__\n{LOAD}\n#endif", "", []),
        (LOAD, "--target riscv64", ["error preemptible-reference"]),
        (f"#ifdef __riscv\n{LOAD}\n#endif", "", ["error preemptible-reference"]),
        (f'{LOAD} void g(void) {{ asm("fence"); }}', "", ["error preemptible-reference"]),
    ],
)
def test_what_mips_shares_with_risc_v(verdict, text, options, expected):
    assert verdict(text, f"--link shared {options}") == expected


@pytest.mark.parametrize(
    ("template", "is_faulty"),
    [("add gain, %1, %0", True), ("add %0, %1, %1", False), ("add 3, %1, %0", False)],
)
def test_apx_without_a_suffix(verdict, template, is_faulty):
    text = f'int gain; int f(int v) {{ asm("{template}" : "=r"(v) : "r"(v) : "memory"); return v; }}'
    assert verdict(text, "--link shared --select absolute-address") == ["error absolute-address"] * is_faulty


@pytest.mark.parametrize(("count", "expected"), [(2, []), (3, ["unchecked"])])
def test_too_many_combinations_are_listed_once_a_file(verdict, count, expected):
    choices = "".join(f'#ifdef OPTION{n}\n"nop;"\n#else\n"pause;"\n#endif\n' for n in range(count))
    assert verdict(f"void f(void) {{ asm(\n{choices}); asm(\n{choices}); }}") == expected


@pytest.mark.parametrize(("depth", "expected"), [(4, ["warning absolute-address"]), (5, ["unchecked"])])
def test_macros_derived_too_deeply_are_listed(verdict, depth, expected):
    steps = "".join(
        f"#ifdef M{n}\n#define M{n + 1} 1\n#else\n#define M{n + 1} 0\n#endif\n" for n in range(depth)
    )
    steps = steps.replace("#ifdef", "#if").replace("#if M0", "#ifdef M0")
    assert verdict(f"{steps}#if M{depth}\nvoid f(void) {{ {FAULT} }}\n#endif") == expected


@pytest.mark.parametrize("count", [2, 9])
def test_the_summary_says_when_includers_were_left_out(piclint, write, count):
    write("a.h", 'static inline void f(void) { asm("pause"); }\n')
    for number in range(count):
        write(f"{number}.c", '#include "a.h"\n')
    outcome = piclint("check", "a.h", *I386.split())
    assert ("nearest 8 includers" in outcome.out + outcome.err) == (count > 8)


@pytest.mark.parametrize(
    ("triple", "declaration", "size"),
    [
        ("x86_64-w64-mingw32", "unsigned long", 4),
        ("x86_64-w64-mingw32", "long long", 8),
        ("x86_64-w64-mingw32", "long *", 8),
        ("x86_64-pc-cygwin", "long", 8),
        ("x86_64-linux-gnu", "long", 8),
    ],
)
def test_the_size_of_long(triple, declaration, size):
    machine, *system = triple.split("-")
    text = f"{declaration} gain"
    tokens = list(lex(SourceFile("a.c", text), text, 0, len(text)))
    [gain] = read_declaration(tokens, False, [], Compiler(machine, tuple(system)).has_narrow_long)
    assert gain.size == size
