"""Each rule on one-line templates: those that it must report, and those that it must pass."""

import pytest

DECLARATIONS = """
static int own __attribute__((used)), unused;
int exported;
extern int other;
extern int optional __attribute__((weak));
__thread int per_thread;
extern __thread int other_thread;
void function(void) {}
static __attribute__((used)) void helper(void) {}
"""
RULES = {
    *("absolute-address", "preemptible-reference", "call-without-plt", "read-only-pointer", "got-misuse"),
    *("tls-model", "symbolic-immediate", "pic-register", "dropped-static", "invalid-asm"),
}

# Options, the statement's inside with «» around the faulty text, and the finding.
FAULTY = [
    ("i386", '"movl «own», %eax"', "error absolute-address"),
    ("i386", '"MOVL «own»+4, %EAX"', "error absolute-address"),
    ("i386", '"pushl $«own»"', "error absolute-address"),
    ("i386", '"jmp *«own»(,%eax,4)"', "error absolute-address"),
    ("i386", '"1: movl $«1b», %eax"', "error absolute-address"),
    ("i386", '"movl «nowhere», %eax"', "error absolute-address"),
    ("i386", '"lock; incl «own»"', "error absolute-address"),
    ("i386", '".set alias, own+4; movl «alias», %eax"', "error absolute-address"),
    ("i386", '".rept 2; incl «own»; .endr"', "error absolute-address"),
    ("i386", '".irp x, «own»; incl \\\\x; .endr"', "error absolute-address"),
    ("i386", '".macro bump x; incl \\\\x; .endm; bump «own»"', "error absolute-address"),
    ("i386", '".if 1 == 1; incl «own»; .else; incl other; .endif"', "error absolute-address"),
    ("i386", '".if %c0; incl «own»; .endif" : : "i"(sizeof(long))', "warning absolute-address"),
    ("i386", '"{incl «own»|inc dword ptr [other]}" :', "error absolute-address"),
    ("i386", '".intel_syntax noprefix; mov eax, offset «own»; .att_syntax"', "error absolute-address"),
    ("i386 --link pie", '"movl «exported», %eax"', "error absolute-address"),
    ("i386 --symbolic", '"movl «exported», %eax"', "error absolute-address"),
    ("x86-64", '"movl «own»(,%rcx,4), %eax"', "error absolute-address"),
    ("x86-64", '"movq %0, %%rax" : : "i"(&«own») : "rax"', "error absolute-address"),
    ("x86-64", '".intel_syntax noprefix; mov eax, «own»[rcx*4]; .att_syntax"', "error absolute-address"),
    ("x86-64 --link shared", '"incl «exported»(%rip)"', "error preemptible-reference"),
    ("x86-64", '"incl «exported»(%rip)"', "warning preemptible-reference"),
    ("x86-64 --link shared", '"incl «other»(%rip)"', "warning preemptible-reference"),
    ("x86-64 --link pie", '"incl «other»(%rip)"', "warning preemptible-reference"),
    ("x86-64 --link shared", '".globl here; here: leaq «here»(%rip), %rax"', "error preemptible-reference"),
    ("i386 --link shared", '"call «function»"', "error call-without-plt"),
    ("i386 --link shared", '"jmp «function»"', "warning call-without-plt"),
    ("i386 --link shared", '"call «puts»"', "warning call-without-plt"),
    ("i386", '".section .rodata; .long «own»; .previous"', "error read-only-pointer"),
    ("x86-64", '".pushsection table, \\"a\\"; .quad «own»; .popsection"', "error read-only-pointer"),
    ("x86-64", '".data; .long «own»; .text"', "error read-only-pointer"),
    ("x86-64", '".pushsection .data; .popsection; .quad «own»"', "error read-only-pointer"),
    ("i386", '"movl «own»@GOT, %eax"', "error got-misuse"),
    ("i386", '"movl «own»@GOTOFF, %eax"', "error got-misuse"),
    ("x86-64", '"movq «other»@GOTPCREL, %rax"', "error got-misuse"),
    ("x86-64", '"movq %rax, «other»@GOTPCREL(%rip)"', "error got-misuse"),
    ("x86-64", '"movq «other»@GOTPCREL+8(%rip), %rax"', "error got-misuse"),
    ("x86-64 --link exe", '"movss «other»@GOTPCREL(%rip), %xmm0"', "error got-misuse"),
    ("x86-64", '"incl %fs:«per_thread»@tpoff"', "error tls-model"),
    ("x86-64 --link exe", '"incl %fs:«other_thread»@tpoff"', "warning tls-model"),
    ("x86-64 --link pie", '"incl «per_thread»@tpoff"', "error tls-model"),
    ("x86-64", '"incl «per_thread»(%rip)"', "error tls-model"),
    ("x86-64", '"movq «other»@gottpoff(%rip), %rax"', "error tls-model"),
    ("i386", '"" : : "i"«(&own)»', "error symbolic-immediate"),
    ("i386", '"" : : "i"«("text")»', "error symbolic-immediate"),
    ("x86-64 --symbolic", '"" : : "i"«((char *)&exported + 1)»', "error symbolic-immediate"),
    ("x86-64", '"" : : "i"«(function)»', "error symbolic-immediate"),
    ("x86-64 --link pie", '"" : : "i"«(&other)»', "warning symbolic-immediate"),
    ("i386", '"" : : "«b»"(1)', "warning pic-register"),
    ("i386 --oldest-gcc 4.8", '"" : : : "«%ebx»"', "warning pic-register"),
    ("x86-64", '"incl «unused»(%rip)"', "warning dropped-static"),
    ("x86-64", '"incl own(«%rip»)" :', "error invalid-asm"),
    ("x86-64", '"incl «%%eax»"', "error invalid-asm"),
    ("i386", '"movl $«.text», %eax"', "error absolute-address"),
    ("i386", '"movl $«_DYNAMIC», %eax"', "error absolute-address"),
    ("x86-64", '"incl «%1»" : : "r"(1)', "error invalid-asm"),
    ("x86-64", '"incl «%[count]»" :', "error invalid-asm"),
    ("x86-64", '"«pushl %eax»"', "error invalid-asm"),
    ("x86-64", '"nop" : : : "«eex»"', "error invalid-asm"),
    ("i386", '"incq «%rax»"', "error invalid-asm"),
]
SILENT = [
    ("x86-64", '"cmpl $0, optional@GOTPCREL(%rip)"'),
    ("i386 --link exe", '"movl own, %eax; call other"'),
    ("i386 --code-model kernel", '"movl own, %eax"'),
    ("i386", '"movl %0, %%eax" : : "m"(other) : "eax"'),
    ("i386", '"movl 8+%0, %%eax; movl 4%0, %%eax" : : "m"(other) : "eax"'),
    ("i386", '"movl %gs:0x14, %eax"'),
    ("x86-64", '"leaq .text(%rip), %rax; leaq _DYNAMIC(%rip), %rax; leaq __ehdr_start(%rip), %rax"'),
    ("x86-64", '"%vstmxcsr %0" : "=m"(other)'),
    ("i386", '"nop # movl own, %eax"'),
    ("i386", '"nop /* movl own, %eax */"'),
    ("i386", '".ascii \\"x; movl own, %eax\\""'),
    ("i386", '".set size, 4; addl $size, %eax"'),
    ("i386", '"addl $size, %eax; size = 4"'),
    ("i386", '"1: nop; 2: addl $2b-1b, %eax"'),
    ("i386", '"start%=: jne start%=" :'),
    ("i386", '".if 0; incl own; .endif"'),
    ("i386", '".if %c0; incl own; .endif" : : "i"(2 - 2)'),
    ("i386", '".rept 0; incl own; .endr"'),
    ("i386", '".macro never; incl own; .endm"'),
    ("i386", '"{nop|inc dword ptr [own]}" :'),
    ("i386", '"call helper"'),
    ("i386 --symbolic", '"call function"'),
    ("i386 --link pie", '"call function"'),
    ("i386", '".data; .long own; .text"'),
    ("i386", '".code64; incq %rax; .code32"'),
    ("i386", '"" : : "i"(sizeof other), "ir"(&other), "n"(4)'),
    ("i386 --oldest-gcc 5", '"" : : "b"(1)'),
    ("i386 --link exe", '"" : : "b"(1)'),
    ("x86-64", '"" : : "b"(1)'),
    ("x86-64", '"incl own(%rip)"'),
    ("x86-64", '".intel_syntax noprefix; inc dword ptr [rip + own]; call function; .att_syntax"'),
    ("x86-64 --symbolic", '"incl exported(%rip)"'),
    ("x86-64 --link pie", '"incl exported(%rip)"'),
    ("x86-64", '".hidden other; incl other(%rip)"'),
    ("x86-64", '".globl here; .hidden here; here: leaq here(%rip), %rax"'),
    ("x86-64", '"call function; jmp puts"'),
    ("x86-64", '"cmpq $0, other@GOTPCREL(%rip); call *other@GOTPCREL(%rip)"'),
    ("x86-64", '".pushsection .note.probe, \\"\\"; .quad other; .popsection"'),
    ("x86-64", '".pushsection .init_array; .quad function; .popsection"'),
    ("x86-64", '"1: .pushsection .rodata; .long 1b - .; .popsection"'),
    ("x86-64 --link pie", '"incl %fs:per_thread@tpoff"'),
    ("x86-64", '"movq per_thread@gottpoff(%rip), %rax"'),
    ("x86-64", '"leaq %c0(%%rip), %%rax" : : "i"(&own) : "rax"'),
    ("x86-64", '"incl unused(%%rip)" : "+m"(unused)'),
    ("x86-64", '"vaddps (%rax){1to16}, %zmm1, %zmm2{%k1}{z}"'),
]


def snippet(statement):
    return f"{DECLARATIONS}void f(void) {{\n    __asm__ volatile({statement});\n"


@pytest.mark.parametrize(("options", "statement", "finding"), FAULTY)
def test_reported(expect, options, statement, finding):
    text = snippet(statement)
    line = text.splitlines()[-1]
    start, end = line.index("«"), line.index("»") - 1
    marker = "//".ljust(start) + "^" * (end - start)
    expect(
        f"{text.replace('«', '').replace('»', '')}{marker} {finding}\n}}\n",
        f"--target {options}",
        rules=RULES,
    )


@pytest.mark.parametrize(("options", "statement"), SILENT)
def test_passed(expect, options, statement):
    report = expect(snippet(statement) + "}\n", f"--target {options}", rules=RULES)
    assert report["summary"]["statements"] == 1


def test_the_address_of_a_goto_label_is_absolute(expect):
    expect(
        """
        void f(int n) {
            asm goto("jne %l[out]; pushl $%l2" : "+r"(n) : : : out);
            //                            ^^^ error absolute-address
        out:;
        }
        """,
        "--target i386",
        rules=RULES,
    )


@pytest.mark.parametrize("guard", ["__GNUC__ >= 5", "defined(__clang__) || __GNUC__ > 4", "!(__GNUC__ < 5)"])
def test_ebx_is_free_under_a_guard_for_new_compilers(expect, guard):
    report = expect(f'#if {guard}\nvoid f(void) {{ asm("" : : "b"(1)); }}\n#endif\n', "--target i386")
    assert report["summary"]["statements"] == 1


def test_a_guard_that_old_compilers_pass_does_not_free_ebx(expect):
    expect(
        """
        #if __GNUC__ >= 4
        void f(void) { register int x asm("ebx") = 1; asm("" : : "r"(x)); }
        //                                                        ^ warning pic-register
        #endif
        """,
        "--target i386",
    )


def test_assembler_state_carries_from_one_statement_to_the_next(expect):
    expect(
        r"""
        asm(".macro bump x; incl \\x; .endm; .set limit, 4");
        asm(".data");
        asm("table: .long table");
        asm(".text; addl $limit, %eax; bump table");
        //                                  ^^^^^ error absolute-address
        """,
        "--target i386",
    )
