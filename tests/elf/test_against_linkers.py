"""piclint objects to a spelling, under each binding, exactly when GNU ld or lld does."""

import pytest

from support.tools import TRIPLETS

# S is data, F a function and T thread-local.
SPELLINGS = {
    "i386": [
        "movl S,%eax",
        "movl S@GOT,%ecx",
        "movl S@GOT(%ebx),%eax",
        "leal S@GOTOFF(%ebx),%eax",
        "movl $A,%eax; .globl A; A = 5",
        'leal __start_set@GOTOFF(%ebx),%eax; .section set,"a"; .long 0',
        "call F",
        "call F@PLT",
        "movl %gs:T@ntpoff,%eax",
        "movl T@indntpoff,%ecx",
        "movl T@gotntpoff(%ebx),%ecx",
        ".section .rodata; .long S",
        ".data; .long S",
        ".data; .long F-.",
        '.section .note.probe,""; .long S',
    ],
    "x86-64": [
        "movl S,%eax",
        "movabsq $S,%rax",
        "movl S(%rip),%eax",
        "movq S@GOTPCREL(%rip),%rax",
        "movabsq $S@GOTOFF,%rax",
        "jne F",
        "movl %fs:T@tpoff,%eax",
        "movq T@gottpoff(%rip),%rax",
        ".data; .long S",
        ".data; .quad S",
        ".data; .quad F-.",
    ],
    "aarch64": [
        "ldr x0,=S",
        "adrp x0,S; add x0,x0,:lo12:S",
        "adrp x0,:got:S; ldr x0,[x0,:got_lo12:S]",
        "movz x0,#:abs_g1:S",
        "bl F",
        "cbz x0,F",
        "add x0,x0,#:tprel_lo12_nc:T",
        "adrp x0,:gottprel:T; ldr x0,[x0,#:gottprel_lo12:T]",
    ],
    "arm": [
        "ldr r0,=S",
        "movw r0,#:lower16:S; movt r0,#:upper16:S",
        ".word S-.",
        ".word S(GOT)",
        ".word S(GOTOFF)",
        "bl F",
        ".word T(tpoff)",
    ],
    "riscv64": [
        "lui a0,%hi(S); addi a0,a0,%lo(S)",
        ".option pic; la a0,S",
        "lla a0,S",
        "call F",
        "jal F",
        "lui a0,%tprel_hi(T)",
        "la.tls.ie a0,T",
    ],
}
DEFINITIONS = """
.globl S, F, T
.data; .p2align 3; .type S,%object; .size S,8; S: .quad 0
.section .text.other,"ax"; .type F,%function; F: nop
.section .tdata,"awT"; .p2align 3; .type T,%object; .size T,8; T: .quad 0
"""
# The definitions, and the link.
BINDINGS = {
    "hidden": (DEFINITIONS + ".hidden S, F, T", "shared"),
    "exported": (DEFINITIONS, "shared"),
    "extern": ("", "shared"),
    "in a PIE": (DEFINITIONS, "pie"),
}


def refuses(shop, linker, link):
    words = [f"-{link}", "-z", "text", "-e", "0", "a.o", "-o", "out"]
    return shop.run(linker, *words, check=False).returncode != 0


@pytest.mark.parametrize(
    ("target", "spelling"), [(target, line) for target, lines in SPELLINGS.items() for line in lines]
)
def test_verdict_is_the_stricter_linkers(shop, found, target, spelling):
    ours, theirs = {}, {}
    for name, (definitions, link) in BINDINGS.items():
        shop.write("a.s", f".text\n{spelling}\n{definitions}\n")
        shop.run(f"{TRIPLETS[target]}-as", "a.s", "-o", "a.o")
        ours[name] = bool(found("rule", "--link", link, "a.o"))
        theirs[name] = refuses(shop, f"{TRIPLETS[target]}-ld", link) or refuses(shop, "ld.lld-19", link)
    if "%tprel_hi" in spelling:
        theirs["in a PIE"] = False  # GNU ld 2.40 gives it a needless text relocation, even in gcc's own code
    assert ours == theirs
