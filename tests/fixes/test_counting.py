"""Assembly that counts bytes or hides a value behind a name, each beside a near twin that is still fixed."""

import pytest

F = ".text\n.globl f\n.type f, %function\nf:\n"
V = "\n.data\nv: .long 5, 6, 7, 8\n"
NASM = "section .data\nv: dd 5\nsection .text\nglobal f:function\nf:\n"
X64 = "m: addq v, %rax\nret\n"
I386 = "m: addl v, %eax\npushl %ebx\npopl %ebx\nret\n"
A64 = "m: ldr x0, =v\nret\n"
ARM = "m: ldr r0, =v\nbx lr\n"
RISCV = "m: lui a0, %hi(v)\nlw a0, %lo(v)(a0)\nret\n"
TAKE = "leaq m(%rip), %rcx\n"
STORE = TAKE + "movq %rcx, -8(%rsp)\n"

# The target, the code, what `?` is where the fix is safe and where it is not, and the doubt.
# fmt: off
GAS = {
    "from an alias": ("x86-64", "M = m\njmp M?\n" + X64, "", "+7", "counts bytes"),
    "a short jump to an alias": ("x86-64",
        "M = m\nm:\n.rept ?\naddq v, %rax\n.endr\nloop M\nret", "1", "17", "reaches only"),
    "by a variable's earlier value": ("x86-64", "O = ?\njmp m+O\n" + X64 + "O = 0", "0", "7", "counts bytes"),
    "into the next routine": ("x86-64",
        "jmp k+?\n.type k, @function\nk: nop\n.type m, @function\n" + X64, "1", "8", "counts bytes"),
    "from a label of data": ("x86-64", "jmp d+?\nd: .long 0\n" + X64, "4", "11", "counts bytes"),
    "from the section": ("x86-64", "jmp ?\n" + X64, "m", ".text+9", "counts bytes"),
    "a scaled distance": ("aarch64", "add w1, w1, #(?)/4\n" + A64 + "e: ret", "8", "e-m", "measure"),
    "a condition on a distance": ("x86-64",
        "nop\n" + X64 + "e:\nN = ?\n.if N-8\n.endif", "8", "e-m", "is measured"),
    "from %rip": ("x86-64", "leaq ?(%rip), %rcx\njmp *%rcx\n" + X64, "m", "9", "from the PC"),
    "from ARM's PC": ("arm", "add r2, ?, #8\nbx r2\n" + ARM, "r3", "pc", "from the PC"),
    "from an anchor": ("arm",
        "ldr r2, L\n1: add r2, pc, ?\n" + ARM + "L: .word v - (1b + 8)", "r2", "#4", "from the PC"),
    "by `auipc`": ("riscv64", "? a2, 0\njr a2\n" + RISCV, "lui", "auipc", "from the PC"),
    "by a branch to a number": ("aarch64", "b ?\n" + A64, "m", "12", "from the PC"),
    "from a popped PC": ("i386",
        "call 1f\n1: popl %ecx\nmovl ?(%ecx), %eax\n" + I386, "v-1b", "11", "where to jump or read"),
    "from a link": ("aarch64", "bl 1f\n1: ldr w1, [?, #16]\n" + A64, "x2", "x30", "where to jump or read"),
    "by a jump's own offset": ("riscv64", "lla a2, m\njr ?(a2)\n" + RISCV, "0", "8", "computes an address"),
    "by any arithmetic": ("x86-64", TAKE + "? $7, %rcx\njmp *%rcx\n" + X64, "cmpq", "xorq", "computes an"),
    "by way of the stack": ("x86-64",
        STORE + "movq -8(%rsp), %rdx\nmovl (?), %eax\n" + X64, "%rdi", "%rdx", "reads the bytes"),
    "in a stack slot": ("x86-64",
        STORE + "addq $7, ?(%rsp)\njmp *-8(%rsp)\n" + X64, "-16", "-8", "computes an"),
    "on top of the stack": ("x86-64",
        TAKE + "pushq %rcx\n?\nret\n" + X64, "nop", "addq $7, (%rsp)", "computes an"),
    "in a pointer from elsewhere": ("x86-64",
        TAKE + "movq %rcx, (%rdi)\nmovq (%rsi), %rdx\naddq $7, ?\njmp *%rdx\n" + X64,
        "%rsi", "%rdx", "where to jump"),
    "an instruction that is named like a branch": ("x86-64",
        "bsrl ?(%rip), %ecx\n" + X64, "v", "m", "reads the bytes"),
    "a label on bytes": ("x86-64",
        "leaq ?(%rip), %rcx\nmovl (%rcx), %eax\nk: .byte 0x90\naddl v, %eax\nret",
        "v", "k", "reads the bytes"),
    "a table of fixups": ("x86-64",
        "nop\n" + X64 + '.section ?, "aw"\n.quad m', ".data.rel.ro", "__ex_table", "points at"),
    "a jump after other bytes": ("x86-64",
        ".byte 0x90, ?\nnop\n" + X64, "0x0f, 0x31", "0x74, 8", "may be a jump"),
    "a jump in a string": ("x86-64", "?\nnop\n" + X64, ".p2align 4", '.ascii "t8"', "may be a jump"),
    "a jump that is a sum": ("aarch64", ".inst ? + 3\n" + A64, "0x8b000000", "0x14000000", "may be a jump"),
    "a second Thumb halfword": ("arm",
        ".syntax unified\n.thumb\n.inst.n 0xbf00, ?\n" + ARM, "0xbf00", "0xe002", "may be a jump"),
    "an alias with an offset": ("aarch64",
        "A = v+4\nO = 8\nldr x0, =?+O\nret", "v", "A", "not a plain number"),
    "a narrow register by `.req`": ("aarch64",
        "t .req ?\nldr t, L\nret\nL: .quad v", "x1", "w1", "cannot hold"),
    "the same with a literal": ("aarch64", "t .req ?\nldr t, =v\nmov x0, x2\nret", "x1", "w1", "full width"),
    "a changed stack pointer": ("i386", "notl ?\n" + I386, "%ecx", "%esp", "something else"),
    "a slot by an earlier value": ("i386",
        "N = ?\nmovl %ecx, N(%esp)\n" + I386 + "N = 4", "4", "-4", "below the stack"),
}
IN_NASM = {
    "a scaled distance": ("i386", "nop\n.a: add eax, [v]\n.b: add eax, (?)*2", "9-2", ".b-.a", "counts on"),
    "a jump in decimal": ("i386", "db ?\nnop\nadd eax, [v]", "15, 49", "116, 7", "may be a jump"),
    "a jump on a later line": ("i386",
        "db 0x90\ndw ?\nnop\nadd eax, [v]", "0x310f", "0x0774", "may be a jump"),
    "a changed stack pointer": ("i386", "not ?\nadd eax, [v]", "ecx", "esp", "something else"),
}
# fmt: on


def check_pair(findings, pair, is_safe, name, frame):
    target, code, safe, unsafe, doubt = pair
    text = frame.format(code.replace("?", safe if is_safe else unsafe))
    first, *_ = findings(text, f"--target {target} --link shared", name)
    assert any(fix["safe"] for fix in first["fixes"]) is is_safe, first["help"]
    assert is_safe or doubt in first["help"]


@pytest.mark.parametrize("is_safe", [True, False])
@pytest.mark.parametrize("case", GAS)
def test_gas(findings, case, is_safe):
    check_pair(findings, GAS[case], is_safe, "a.s", F + "{}" + V)


@pytest.mark.parametrize("is_safe", [True, False])
@pytest.mark.parametrize("case", IN_NASM)
def test_nasm(findings, case, is_safe):
    check_pair(findings, IN_NASM[case], is_safe, "a.asm", NASM + "{}\nret\n")


@pytest.mark.parametrize(("name", "is_safe"), [("table", True), ("f", False)])
def test_another_file_may_count_from_either_name_of_an_entry(findings, name, is_safe):
    table = ".data\n.globl table\ntable: .quad 1, 2\n"
    text = f"//- a.s\n{table}{F}.globl k\nk:\n{X64}{V}//- b.s\n.data\n.quad {name}+7\n"
    first, *_ = findings(text, "--target x86-64", "a.s")
    assert any(fix["safe"] for fix in first["fixes"]) is is_safe


@pytest.mark.parametrize(("switch", "is_saved"), [("", False), (".subsection 1", True)])
def test_no_register_is_free_where_a_subsection_reorders_the_code(fixed, switch, is_saved):
    code = f"addl v(,%rdi,4), %eax\n{switch}\nk: xorl %r11d, %r11d\n.text\nm: addl %r11d, %eax\nret"
    assert ("pushq" in fixed(F + code + V, "--target x86-64", "a.s")) is is_saved


@pytest.mark.parametrize(("second", "is_fixed"), [("", True), ('#define S %rdi\n#include "h.h"\n', False)])
def test_a_header_that_is_included_twice_must_suit_both_readings(fixed, second, is_fixed):
    header = "addl v(S), %eax\n#undef S\n" if not is_fixed else "addl v, %eax\n"
    first = '#define S %rip\n#include "h.h"\n'
    texts = fixed(f"//- a.S\n{F}{first}{second}ret{V}//- h.h\n{header}", "--target x86-64", "a.S")
    assert (texts["h.h"] != header) is is_fixed
