"""However a source is mangled, checking it gives a report, and no failure of piclint's own."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SOURCES = {
    "a.pas": """library a; {$mode objfpc} uses b; type t = class(u) class var s: byte; f: word; end;
        const k = 3; var g, h: array [0..3] of longint; external 'c' name 'x'; threadvar v: byte; label l;
        {$if defined(cpu64) and (fpc_version >= 3)} {$i a.inc} {$else} {$define d := 1} {$endif}
        procedure t.p(a: byte); assembler; asm movl g@GOT(%ebx),%eax; .L1: call p; .long $k + s end;
        {$asmmode intel} exports g; begin asm mov eax, [ebx].offset g; l: db 0FFh, 'a'
        @@1: mov rax, qword ptr [h wrt ..gotpcrel]; mov al, byte ptr [rip + t.s + type t] end end.""",
    "a.S": r"""#define AT(x, n) x + n(%eax)
        .macro m a:req, b=4, c:vararg; .ifc \a, x; .exitm; .endif; l\@: movl \a\()_\b, %ecx; .endm
        .set n, 1 << 2; .rept n / 2; .irp r, ax, bx; addl AT(g, 4), %e\r; .endr; .endr
        .globl f; f: m y; 1: call h@PLT; .pushsection .rodata, "a"; .long 1b - ., f; .popsection
        .if n % 3 == 1; .intel_syntax noprefix; mov eax, dword ptr [g + ebx * 4]; .else; .endif""",
    "a.c": r"""#define S(x, ...) #x __VA_OPT__(, __VA_ARGS__)
#define C(a, b) a ## b
#if defined S && (1 << 3) / 2 || __has_include("a.c")
static int g[2] __attribute__((used)); extern __thread int t;
int f(int a) { asm goto("incl " S(C(g, )) "; jz %l[out]\n1: addl %1, %c2" : "+r"(a) : "m"(t), "i"(&g[1])
    : "cc" : out); out: return a; }
#endif""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_mutated_source_gets_a_report(piclint, write, name):
    pieces = re.findall(r"\w+|\s+|.", SOURCES[name])
    changes = st.tuples(st.integers(0, len(pieces) - 1), st.integers(0, 3), st.sampled_from(["", *pieces]))

    def report(text, target):
        write(name, text)
        return piclint("check", "--no-cache", "--format=json", f"--target={target}", name).json

    @settings(max_examples=60)
    @given(st.lists(changes, min_size=1, max_size=5), st.sampled_from(["i386", "x86-64"]))
    def check(changes, target):
        mutated = list(pieces)
        for at, count, piece in changes:
            mutated[at : at + count] = [piece]
        reasons = [entry["reason"] for entry in report("".join(mutated), target)["unchecked"]]
        assert not any("piclint failed" in reason for reason in reasons)

    assert report(SOURCES[name], "i386")["findings"]
    check()
