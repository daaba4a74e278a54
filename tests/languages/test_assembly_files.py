import json

import pytest

from support.tools import TRIPLETS, compiler, need, run

I386 = "--target i386 --link shared"


def test_finding_sits_where_the_symbol_is_spelt(expect):
    expect(
        r"""
        #include "load.h"
        .include "macros.inc"
            LOAD(gain)
        //       ^^^^ error absolute-address
            fetch level
        //        ^^^^^ error absolute-address
        //- load.h
        #define LOAD(s) movl s, %eax
        //- macros.inc
        .macro fetch what
            movl \what, %eax
            addl bias, %eax
        //       ^^^^ error absolute-address
        .endm
        """,
        I386,
        name="a.S",
    )


@pytest.mark.parametrize("included", ["part.inc", "part.h", "part.S"])
def test_named_file_is_judged_in_its_includer(piclint, write, included):
    write("a.S", f'#define SIZE 4\n#include "{included}"\nmovl other, %eax\n')
    write(included, "movl $SIZE, %eax\nmovl gain, %eax\n")
    report = piclint("check", "--format=json", *I386.split(), included).json
    assert [(f["path"], f["symbol"], f["severity"]) for f in report["findings"]] == [
        (included, "gain", "error")
    ]


def test_lower_case_suffix_is_not_preprocessed(expect):
    expect("#if 0\nmovl gain, %eax\n//   ^^^^ error absolute-address\n#endif\n", I386, name="a.s")


def test_lower_case_suffix_is_preprocessed_where_its_text_needs_that(expect):
    source = "#define FSEG %fs:\nmovb %cl, FSEG(%edi)\nmovl gain, %eax\n//   ^^^^ error absolute-address\n"
    expect(source, I386, name="a.s")


def test_lower_case_suffix_may_hold_nasm(piclint, write):
    write("a.s", "section .text\nones: dd 1\nf: mov eax, [ebx]\nadd eax, [ones]\n")
    report = piclint("check", "--format", "json", *I386.split()).json
    assert [each["symbol"] for each in report["findings"]] == ["ones"] and not report["unchecked"]


@pytest.mark.parametrize(("other", "cured"), [("movl x@GOTOFF(%ecx), %eax", True), ("movl x, %ecx", False)])
def test_help_names_the_macro_only_if_it_cures(piclint, write, other, cured):
    write("a.S", f"x:\n#ifdef PIC\n{other}\n#else\nmovl x, %eax\n#endif\n")
    assert ("define `PIC`" in piclint("check", *I386.split(), "a.S").out) == cured


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.S", "x:\n#ifdef PIC\nmovl x@GOTOFF(%ecx), %eax\n#else\nmovl x, %eax\n#endif\n"),
        ("a.c", 'int x;\n#ifdef PIC\nasm("movl x@GOT(%ecx), %eax");\n#else\nasm("movl x, %eax");\n#endif\n'),
    ],
)
@pytest.mark.parametrize(
    ("options", "severity", "when"),
    [
        ("--target i386", "warning", "!defined(PIC)"),
        (I386, "warning", "!defined(PIC)"),
        (f"{I386} -UPIC", "error", None),
    ],
)
def test_an_unknown_build_may_define_pic(piclint, write, name, text, options, severity, when):
    write(name, text)
    report = piclint("check", "--format=json", *options.split()).json
    assert [(finding["severity"], finding["when"]) for finding in report["findings"]] == [(severity, when)]


def test_what_a_missing_header_may_define_is_never_an_error(expect):
    expect(
        """
        #include "linkage.h"
        ENTRY(start)
        // ^ unchecked
            movl total, %eax
        //       ^^^^^ warning absolute-address
        own: movl own, %eax
        //        ^^^ error absolute-address
            WRITABLE_DATA
        // ^ unchecked
            .long own
        //        ^^^ warning read-only-pointer
            .def_table own
        // ^ unchecked
            .p2align 4
        .include "gone.inc"
        // ^ unchecked
        """,
        I386,
        name="a.S",
    )


@pytest.mark.parametrize(
    ("line", "is_address"),
    [
        ("movl PT_EIP(%eax), %ecx", False),
        ("movl TASK_state(%eax,%ebx), %ecx", False),
        ("movl saved(%esp), %ecx", False),
        ("testl $busy, %eax", False),
        ("subl $frame, %esp", False),
        (".short feature", False),
        (".byte number", False),
        (".long FILE_ALIGNMENT", False),
        ("movl $__NR_clone, %eax", False),
        ("movl oESP(%eax), %ecx", False),
        ("xorl %gs:GUARD, %ecx", False),
        ("movl $OPENSSL_ia32cap_P, %eax", True),
        ("movl LOOKUP_TABLE, %eax", True),
        ("movl %gs:counter, %eax", True),
        ("movl table(%eax), %ecx", True),
        ("movl TABLE(,%eax,4), %ecx", True),
        ("movl CPU_caps, %ecx", True),
        ("movl $start, %eax", True),
        ("addl $table, %eax", True),
        (".long handler", True),
    ],
)
def test_use_shows_what_is_a_constant(piclint, write, line, is_address):
    def severities(heading):
        write("a.S", f"{heading}\n{line}\n")
        return [f["severity"] for f in piclint("check", "--format=json", *I386.split()).json["findings"]]

    assert severities('#include "constants.h"') == ["warning"] * is_address
    assert severities("") == ["warning" if line.startswith((".byte", ".short")) else "error"]


def test_a_label_is_an_address_however_it_is_used(expect):
    expect(
        '#include "gone.h"\nTOP: movl TOP(%esp), %eax\n//        ^^^ error absolute-address\n',
        I386,
        name="a.S",
    )


def test_names_for_registers(expect):
    expect(
        """
        CTX = %rdi
        .set idx, %rsi
        other = CTX
        own: movl 4*2(CTX), %eax
            leaq (other, idx), CTX
            movl own(% rip), %eax
            movl own(CTX, idx), %eax
        //       ^^^ error absolute-address
        CTX = own
            movl CTX, %eax
        //       ^^^ error absolute-address
        """,
        "--target x86-64 --link shared",
        name="a.s",
    )


@pytest.mark.parametrize(("known", "entries"), [(1, 1), (31, 30)])
def test_file_that_is_mostly_unread_is_listed_once(piclint, write, known, entries):
    write("a.s", "movl %eax, %ebx\n" * known + "CON O'17 ?\n" * 30)
    assert len(piclint("check", "--format=json", *I386.split()).json["unchecked"]) == entries


@pytest.mark.parametrize(("line", "expanded"), [("mystery", False), ("nop", True)])
def test_macros_are_given_up_after_much_that_is_unread(piclint, write, line, expanded):
    write("a.S", '#include "gone.h"\n.macro m; movl x, %eax; .endm; incl %eax\n' + f"{line}\n" * 1100 + "m\n")
    report = piclint("check", "--format=json", *I386.split()).json
    assert bool(report["findings"]) == expanded
    assert any("not expanded" in entry["reason"] for entry in report["unchecked"]) != expanded


def test_branches_that_are_not_taken_cost_nothing(expect):
    idle = "nop\n" * 500
    uses = "m 0\n" * 500
    taken = ".long x\n//    ^ error read-only-pointer\n"
    expect(f".macro m on\n.if \\on\n{idle}.else\n{taken}.endif\n.endm\n{uses}", I386, name="a.s")


def test_a_guess_casts_doubt_only_on_its_branch(expect):
    expect(
        """
        own: movl own, %eax
        //        ^^^ error absolute-address
        #ifdef __AVX2__
            addl own, %eax
        //       ^^^ warning absolute-address
        #endif
        """,
        I386,
        name="a.S",
    )


def test_undecided_if_casts_doubt_on_its_macros(expect):
    expect(
        r"""
        .if WIDE
        .macro get s; movl \s@GOTOFF(%eax), %eax; .endm
        .else
        .macro get s; movl \s, %eax; .endm
        .endif
        own: get own
        //       ^^^ warning absolute-address
        """,
        I386,
        name="a.s",
    )


def test_alias_binds_by_its_own_attributes(expect):
    expect(
        """
        .globl shown, other
        shown: own: ret
        .set private, shown
        .set other, own
            leaq private(%rip), %rax
            leaq other(%rip), %rax
        //       ^^^^^ error preemptible-reference
        """,
        "--target x86-64 --link shared",
        name="a.s",
    )


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("pushl %ebp; pushl %ebx; popl %ebx; popl %ebp", "warning"),
        ("pushl %ebp; pushl %ebx; popl %ebx; popq %rbp", "error"),
        ("pushl %ebp; popl %ebp", "error"),
    ],
)
def test_a_file_for_the_other_x86_target_may_not_be_built(piclint, write, text, severity):
    write("a.S", text)
    report = piclint("check", "--format=json", "--target=x86-64").json
    assert [(f["rule"], f["severity"]) for f in report["findings"]] == [("invalid-asm", severity)]


@pytest.mark.parametrize("macro", ["BUILT_FOR_LINUX", "__x86_64__"])
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.S", "incl count"),
        ("a.c", 'void f(int x) { if (x) asm("incl count"); }'),
        ("a.c", '#ifdef __x86_64__\nasm("incl count");\n#elif defined __arm__\nasm("nop");\n#endif'),
    ],
)
def test_a_file_is_read_in_the_variant_that_does_not_stop_at_an_error(piclint, write, macro, name, code):
    write(name, f"#ifdef {macro}\n{code}\n#else\n#error unknown system\n#endif\n")
    report = piclint("check", "--format=json").json
    assert ([finding["symbol"] for finding in report["findings"]], report["unchecked"]) == (["count"], [])


@pytest.mark.parametrize(("name", "code"), [("a.S", "incl count"), ("a.c", 'asm("incl count");')])
def test_a_file_that_every_build_refuses_is_not_called_clean(piclint, write, name, code):
    write(name, f"#error unknown system\n{code}\n")
    assert [finding["symbol"] for finding in piclint("check", "--format=json").json["findings"]] == ["count"]


@pytest.mark.parametrize(
    "text",
    [
        '#include <asm/types.h>\nint f(void) __asm__("g"); /* asm("nop"); */',
        '#include "config.h"\n#if WANT_ASM\nasm("nop");\n#endif',
        '#ifdef HAVE_S390X_ASM\nasm("stfle 0(%r1)");\n#endif',
        '#if 0\nasm("nop");\n#elif defined _MSC_VER || defined __APPLE__\nasm("nop");\n#endif',
        '#define UNUSED asm("nop")\nint f(void)\n__asm__("g");',
    ],
)
def test_a_refused_c_file_with_no_unread_asm_is_not_listed(piclint, write, text):
    write("a.c", f"#error unknown system\n{text}\n")
    assert piclint("check", "--format=json").json["unchecked"] == []


def test_an_undeclared_name_in_too_few_bits_may_be_a_flag(expect):
    expect(
        """
        .data
        .short MACHINE_TYPE
        //     ^^^^^^^^^^^^ warning read-only-pointer
        here: .short here
        //           ^^^^ error read-only-pointer
        """,
        I386,
        name="a.S",
    )


def test_rules_for_c_statements_stay_silent(expect):
    expect("f: pushq %rbx; cpuid; movl %eax, (%rdi); call g; popq %rbx; ret\n", "--target x86-64", name="a.S")


@pytest.mark.parametrize(
    "encode",
    [
        lambda t: t.replace("\n", "\r\n").encode(),
        lambda t: t.encode("utf-8-sig"),
        lambda t: t.encode("latin-1"),
    ],
)
@pytest.mark.parametrize("name", ["a.S", "a.s"])
def test_files_as_users_save_them(piclint, write, name, encode):
    write(name, encode(".macro m a /* é */\nMOVL \\a, %eax\n.endm\nm gain\n"))
    report = piclint("check", "--format=json", *I386.split()).json
    assert [(f["line"], f["column"]) for f in report["findings"]] == [(4, 3)]
    assert not report["unchecked"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.s", '#include "textflag.h"\nTEXT ·add(SB),NOSPLIT,$0\n MOVQ x+0(FP), AX\n JMP other(SB)\n', "Go"),
        ("a.s", "  AREA |.text|, CODE, READONLY\nf PROC\n  LDR r0, =table\n  ENDP\n", "armasm"),
        ("a.asm", ".386\n.model flat\n.data\nx dd 1\n.code\nf proc\n mov eax, x\nf endp\nend\n", "MASM"),
        ("a.s", '#include "textflag.h"\n#define F(n) TEXT n(SB),4,$0\nF(·f)\n MOVQ $1, AX\n RET\n', "Go"),
        ("a.asm", "_text SEGMENT READONLY PARA\nf PROC\n mov rax, QWORD PTR [x]\n", "MASM"),
        ("a.asm", "EXTRN x:DWORD\n.data\ny dd 1\n.code _text\nf PROC FRAME\n ret\n", "MASM"),
        ("a.S", "  EXPORT f\n  TEXTAREA\n  NESTED_ENTRY f\n  adr x3, table\n", "armasm"),
        ("a.asm", "  .text\n  .asg B3,RA\n  .global f\nf: MV A4,B0\n  [B0] BNOP RA\n", "TI's"),
        ("a.asm", "dnl  Adds.\ninclude(`../config.m4')\n.text\nxor R32(%rax), R32(%rax)\n", "m4"),
        ("a.asm", "C Adds.\ndefine(`TMP', `%eax')\n.text\nmovl $1, TMP\n", "m4"),
        ("a.asm", "C Adds.\ndefine(<TMP>, <%eax>)\nmovl $1, TMP\n", "m4"),
    ],
)
def test_other_assemblers_are_unchecked(piclint, write, name, text, reason):
    write(name, text)
    report = piclint("check", "--format=json").json
    assert not report["findings"]
    assert [reason in entry["reason"] for entry in report["unchecked"]] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "f: lis 3,x@ha\n lwz 3,x@l(3)\n mflr 0\n bl g\n blr\n.long x\n",
        "  .code\n  .proc\n  .callinfo frame=64\n  ldws 0(%r25),%r22\n  .word x\n",
        "f: lui $2,%hi(x)\n lw $2,%lo(x)($2)\n addiu $sp,$sp,-8\n jr $31\n nop\n.word x\n",
    ],
)
def test_other_machines_get_no_finding(expect, text):
    expect(text, name="a.S")


@pytest.mark.parametrize(
    "text",
    [
        ".macro m; m; .endm; m",
        ".macro m a; m \\a\\a; .endm; m x",
        '.include "a.s"',
        ".set i, 0; .rept 1000000000; .set i, i + 1; .endr",
        ".set i, x; .rept 100; .set i, i + i; .endr; .long i",
        ".set a0, x\n" + "".join(f".set a{n + 1}, a{n} + a{n}\n" for n in range(60)) + ".long a60",
    ],
)
def test_runaway_input_meets_a_limit(piclint, write, text):
    write("a.s", text + "\n")
    report = piclint("check", "--format=json", *I386.split()).json
    assert ["limit" in entry["reason"] for entry in report["unchecked"]] == [True]


def test_long_plain_repeat_is_no_runaway(expect):
    expect(".rept 1000000000\n.long x\n//    ^ error read-only-pointer\n.endr\n", I386, name="a.s")


def test_confirm_in_a_mixed_tree(piclint, write):
    need("i686-linux-gnu-gcc")
    need("nasm")
    write(
        "a.S", "#define GET(s) movl s, %eax\n.macro add_in s\naddl \\s, %eax\n.endm\nGET(one)\nadd_in two\n"
    )
    write("b.s", '.include "b.inc"\n')
    write("b.inc", "movl three, %eax\n")
    write("c.asm", "four: mov eax, [four]\n")
    write("d.pas", "var five: byte; begin asm movb five, %al end end.")
    report = piclint("check", "--confirm", "--format=json", *I386.split()).json
    confirmed = dict.fromkeys(["one", "two", "three", "four"], "confirmed")
    assert {f["symbol"]: f.get("confirmation") for f in report["findings"]} == confirmed | {"five": None}
    assert not report["unchecked"]


COMPILED = """
extern int table[], g(int); int shown; static int own[9];
__thread int mine; extern __thread int theirs; static __thread int hidden;
const char *const names[] = {"a;b", "c#d"};
double f(int x) {
    switch (x) {
    case 0: return g(3) + mine + theirs + hidden++;
    case 1: return g(9) * 1.25;
    case 2: return own[g(x)]++;
    case 3: return table[g(1)];
    case 4: return shown;
    case 5: return names[g(2)][0];
    }
    return g(x);
}
"""


@pytest.mark.parametrize("name", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("target", "flags"),
    [*((target, []) for target in TRIPLETS), ("i386", ["-masm=intel"]), ("x86-64", ["-masm=intel"])],
)
def test_compilers_output(piclint, write, tmp_path, name, target, flags):
    write("a.c", COMPILED)
    for model, faulty in (("-fPIC", False), ("-fno-pic", True)):
        run(*compiler(name, target), "-O2", "-g", model, *flags, "-S", "a.c", cwd=tmp_path)
        report = piclint("check", "--format=json", "--target", target, "a.s").json
        assert not report["unchecked"]
        assert bool(report["findings"]) == faulty, report["findings"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.S", "movl x, %eax /* {} */\n"),
        ("a.s", "movl x, %eax # {}\n"),
        ("a.asm", "x: mov eax, [x] ; {}\n"),
        ("a.pas", "var g: byte; begin asm movb g, %al {{ {} }}\nend end."),
    ],
)
def test_suppression_comments(piclint, write, name, text):
    need("nasm")
    write(name, text.format("piclint: ignore[absolute-address]"))
    report = piclint("check", "--format=json", *I386.split()).json
    assert (len(report["findings"]), len(report["suppressed"])) == (0, 1)


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("i386", "movzbl limits(%eax,%ecx,,), %eax"),
        ("i386", "movzbl limits(%ax,%cx,,), %al"),
        ("x86-64", "vaddps %xmm0, %xmm1, ?"),
        ("arm", "ldr.w r0, [r1 ?]"),
        ("riscv64", "fadd.s fa0, fa1, ?"),
    ],
)
def test_one_unparsed_line_does_not_make_a_file_another_machines(expect, target, line):
    report = expect(f"f: nop\n{line}\n//^ unchecked\n", f"--target {target}", name="a.S")
    assert "piclint elf" in report["unchecked"][0]["reason"]


def test_registers_without_their_prefix_in_inline_asm(expect):
    expect(
        """
        int gain;
        void f(int v) {
            __asm__(".att_syntax noprefix; movl gain(,eax,4), ecx; .att_syntax" :: "a"(v) : "ecx", "memory");
        //                                      ^^^^ error absolute-address
            __asm__(".att_syntax noprefix; movl %0, ecx; .att_syntax" :: "r"(v));
        //                                 ^^^^^^^^^^^^ warning undeclared-clobber
        }
        """,
        I386,
    )


@pytest.mark.parametrize(
    "command",
    [
        "gcc -m32 -c -Wa,--defsym,WORDS=0x10",
        "gcc -m32 -c -Wa,--noexecstack,--defsym=WORDS=16,-g",
        "gcc -m32 -c -Xassembler --defsym -Xassembler WORDS=020",
        "gcc -m32 -c -Wa,--defsym -Wa,WORDS=16",
        "clang -m32 -c -Wa,-defsym,WORDS=16",
        "as --32 --defsym WORDS=16",
        "as --32 --defsym=WORDS=16",
    ],
)
def test_defsym_makes_a_constant(expect, write, tmp_path, command):
    entry = {"directory": str(tmp_path), "file": "a.s", "command": f"{command} -o a.o a.s"}
    write("compile_commands.json", json.dumps([entry]))
    expect(
        """
        pushl $WORDS
        .ifdef WORDS; .if WORDS == 16
        incl gain
        //   ^^^^ error absolute-address
        .else; incl wrong; .endif; .endif
        """,
        "--link shared",
        name="a.s",
    )


def test_x86_file_is_not_called_clean_for_another_target(piclint, write):
    write("a.S", "push {r4, lr}\n" + "incl %eax\n" * 10 + "ldr r0, =gain\n")
    report = piclint("check", "--format=json", "--target=arm").json
    assert report["findings"] or report["unchecked"][-1]["line"] == 12
