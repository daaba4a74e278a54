"""The assembler model must come to the same absolute relocations as gas itself."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.tools import need, run

CASES = [
    ".macro m a, b=two; .long \\a, \\b; .endm; m one; m three four; m b=five, a=six; m seven,",
    '.macro m a b; .long \\b; .endm; m x + 4 one; m (x + 4), two; m "x y", three; m x, ""; m 1 four',
    ".macro m a:req, rest:vararg; .long \\a; .ifnb \\rest; m \\rest; .endif; .endm; m one, two, three",
    ".macro m a; .long \\a\\()_x, pre\\a; .endm; M one; m two",
    ".macro m; .long n\\@; .endm; m; m; .rept 2; m; .endr",
    ".macro o n; .macro i_\\n x; .long \\n\\x; .endm; .endm; o a; i_a b; .purgem i_a; .macro i_a; .endm",
    ".macro m a; .long one; .if \\a; .exitm; .endif; .long n\\a; .endm; m 1; m 0",
    ".macro m a.b; .long \\a.b; .endm; m one",
    '.macro m a; \\a; .endm; m ".long one; .long two"',
    ".macro .m a; .long \\a; .endm; .m one; here: .m two",
    ".irp s, one, two three; .long \\s; .endr; .irpc c, 123; .long n\\c; .endr; .irp s; .long e\\s; .endr",
    ".irp a, x, y; .irp b, 1, 2; .long \\a\\b; .endr; .endr; .rept 0; .long never; .endr",
    ".set i, 0; .rept 5; .if i == 3; .long one; .elseif i > 9; .long two; .endif; .set i, i + 1; .endr",
    ".ifc a , a; .long one; .endif; .ifnc a + b,a+b; .long two; .else; .long three; .endif",
    '.ifc "a",a; .long one; .endif; .ifeqs "a", "a"; .long two; .endif; .ifc A,a; .long three; .endif',
    ".ifdef x; .long one; .endif; x = 1; .ifdef x; .long two; .endif; .ifndef y; .long three; .endif",
    ".if 0; .if 1; .long one; .else; .long two; .endif; .else; .long three; .endif",
    ".if 1 + 2 & 2 == 3; .long a; .endif; .if (1 < 2) + 1; .long b; .endif; .if 'a' == 97; .long c; .endif",
    ".macro m a; .if \\a == one; .long same; .endif; .endm; m one",
    ".altmacro; .macro m a, b; .long n&a, b; .endm; k = 4; m %k + 1, <two>; .noaltmacro; .long k",
    ".altmacro; .macro m a; LOCAL l\n l: .long a, l - .; .endm; m one; m two",
    ".macro d n; .long s\\n; .if \\n; .altmacro; d %\\n - 1; .noaltmacro; .endif; .endm; d 3",
    "size = 8; movl $size, %eax; movl later, %eax; .equ later, 4; movl $one + size, %eax",
    '.data; m: .ascii "a;b#c"; len = . - m; .text; movl $len, %edx; movl $one + len, %edx',
    ".set a, one; .long a",
    ".struct 0; first: .space 4; second: .text; movl second(%eax), %eax; .long one",
    '.data; .long one; .previous; .long two; .pushsection .bar, "aw"; .long three; .popsection; .long four',
    '.section .a,"a"; .long a; .section .b; .long b; .section .a; .long c; .data; .long d',
    "# .long one\n/* .long two\n*/ .long three # .long four\n/ .long five\nmovb $'#, %al; .long six",
    'movb $\';\', %al; .long one; .ascii "\\"; .long two"',
    "1: jmp 1b; jmp 1f; 1: .long 1b - 2f; 2: .long one",
    '.long "odd name", a$b, one.two',
    "MOVL one, %EAX; .LONG two; lock; incl three; rep stosb; movl %gs:four, %eax",
    ".intel_syntax noprefix; mov eax, [one + ebx*4]; mov eax, offset two; push three; mov ax, 5; .att_syntax",
    ".intel_syntax noprefix; .set r, eax; mov r, 5; lea eax, one[ebx]; jmp [two]; inc dword ptr ds:three",
    ".intel_syntax noprefix; lea eax, -4[ebp]; lea eax, one-4[ebx][esi*2]; lea eax, 2*4[two+ebx]",
    "movl one(%eax,%ecx,), %eax; movl two(,%ecx, ), %eax; movl three(,1), %eax; movl four(%eax,1), %eax",
    ".att_syntax noprefix; movl one(eax,ecx,4), edx; movl gs:two, %eax; call *EAX; fadd st(1), st",
    ".att_syntax noprefix; .set r, eax; movl (r), r; rep gs movsb; movl rax, ebx; .att_syntax; incl eax",
    ".long one; .end; .long two",
]


def by_gas(folder, name):
    run(need("i686-linux-gnu-gcc"), "-c", name, "-o", "a.o", cwd=folder)
    sections = run(need("readelf"), "-SW", "a.o", cwd=folder).stdout
    read_only = re.findall(r"\] (\S+) +PROGBITS +(?:\w+ +){4}AX? ", sections)
    tables = run("readelf", "-rW", "a.o", cwd=folder).stdout.split("Relocation section '.rel")
    kept = [table for table in tables if table.partition("'")[0] in read_only]
    return set(re.findall(r"R_386_32 +\w+ +(.+)", "\n".join(kept)))


def by_piclint(piclint, name):
    report = piclint("check", "--format=json", "--target=i386", name).json
    assert not report["unchecked"]
    return {finding["symbol"] for finding in report["findings"]}


@pytest.mark.parametrize("text", CASES)
def test_plain_file(piclint, write, tmp_path, text):
    write("a.s", text + "\n")
    assert by_piclint(piclint, "a.s") == by_gas(tmp_path, "a.s") != set()


@pytest.mark.parametrize(
    "text",
    [
        "#define N 4\n#define S one\nmovl $N, %eax; movl $S, %eax; movl S@GOTOFF(%ebx), %eax",
        "#define G(a, b) a ## b\n#define L(n) .L ## n\nL(1): .long G(on, e), L(1) - .",
        "# don't stop\n.long one // .long two\n  # 3 things\n.long three /* a\nb */ , four",
        "#define E\n.macro m n\n.long E\\n\n.endm\nm one",
        "#define TWO(a) .long a; \\\n .long a##2\nTWO(one)\n#ifdef __ASSEMBLER__\n.long three\n#endif",
        "#define F(x) x\n.long F\n#undef F\n#define F other\n.long F",
        "#define one two\n.ascii \"one\"; .long one, a.one; movb $'a, %al; .long b; movb $'c, %al",
    ],
)
def test_preprocessed_file(piclint, write, tmp_path, text):
    write("a.S", text + "\n")
    assert by_piclint(piclint, "a.S") == by_gas(tmp_path, "a.S") != set()


numbers = st.recursive(
    st.sampled_from(["0", "1", "2", "7", "0x10", "i"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([*"+-*&|^<>", "==", "!=", "&&", "||"]), inner).map(" ".join),
        inner.map("({})".format),
        inner.map("(~{})".format),
    ),
    max_leaves=5,
)
words = st.sampled_from(["a", "b", "c1"])
programs = st.recursive(
    st.one_of(
        words.map(".long {}".format),
        numbers.map(".set i, {}".format),
        st.tuples(words, st.sampled_from([",", " ", " , ", " y="]), words).map(
            lambda t: "pair " + "".join(t)
        ),
        st.sampled_from([".data", ".text", ".section .rodata", ".previous"]),
    ),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("\n".join),
        st.tuples(numbers, inner, inner).map(lambda t: ".if {}\n{}\n.else\n{}\n.endif".format(*t)),
        st.tuples(words, words, inner).map(lambda t: ".ifnc {},{}\n{}\n.endif".format(*t)),
        st.tuples(st.integers(0, 3), inner).map(lambda t: ".rept {}\n{}\n.endr".format(*t)),
        inner.map(".irp v, p, q\n.long \\v\n{}\n.endr".format),
    ),
    max_leaves=12,
)
PRELUDE = ".data\n.text\n.set i, 1\n.macro pair x, y=none\n.long \\x\\()_\\y\\()_\\@\n.endm\n"
shares_fixtures = settings(max_examples=60, suppress_health_check=list(HealthCheck))


@shares_fixtures
@given(st.lists(programs, min_size=1, max_size=4))
def test_any_program(piclint, write, tmp_path, parts):
    write("a.s", PRELUDE + "\n".join(parts) + "\n")
    assert by_piclint(piclint, "a.s") == by_gas(tmp_path, "a.s")


PIECES = {
    "a.S": """.macro .endm .irp .irpc .rept .endr .if .ifc .else .endif .set .altmacro .include .section .long
        m x \\x \\() % < > " ' , = : ; ( ) $ @ . 1 1b movl %eax #define #if #endif /* .intel_syntax [ ]""",
    "a.pas": """unit library var const type record class procedure asm asm end begin external name uses
        exports absolute x
        ; : = , . .. ( ) [ ] { } (* ' " {$if {$ifdef {$else} {$endif} {$i mov eax %eax @x wrt $ 1 &""",
}


@pytest.mark.parametrize("name", PIECES)
@shares_fixtures
@given(data=st.data())
def test_any_text_is_survived(piclint, write, name, data):
    pieces = data.draw(
        st.lists(st.sampled_from([*PIECES[name].split(), *"\n" * 8]), min_size=10, max_size=50)
    )
    write(name, " ".join(pieces))
    outcome = piclint("check", "--target=i386", name)
    assert outcome.status in (0, 1)
    assert "piclint failed" not in outcome.out
