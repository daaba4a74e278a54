"""piclint reports every x86 reference that gcc, clang, GNU ld or lld refuses, and no other."""

import pytest

from support.matrix import LINKS, build_matrix, disagreements

GET_GOT = "call 1f; 1: popl %ebx; addl $_GLOBAL_OFFSET_TABLE_+[.-1b], %ebx; "
# `.reloc` ties the section to the function, so that the linker keeps or discards the two together.
IN_SECTION = '.reloc ., BFD_RELOC_NONE, 2f; nop; .pushsection {}.table.S, "{}"; 2: {}; .popsection'
SPELLINGS = {
    "i386": [
        "movl S, %eax",
        "movl $S, %eax",
        "movl S(,%ecx,4), %eax",
        "movl S@GOT, %eax",
        GET_GOT + "movl S@GOT(%ebx), %eax",
        GET_GOT + "movl S@GOTOFF(%ebx), %eax",
        GET_GOT + "call F@PLT",
        GET_GOT + "call *F@GOT(%ebx)",
        "call 1f; 1: popl %ecx; movl S-1b(%ecx), %eax",
        "call F",
        "jmp F",
        "movl %gs:T@ntpoff, %eax",
        "movl T@indntpoff, %eax",
        GET_GOT + "movl T@gotntpoff(%ebx), %eax",
        ".long S",
        IN_SECTION.format(".rodata", "a", ".long S"),
        IN_SECTION.format(".data", "aw", ".long S"),
    ],
    "x86-64": [
        "movl S, %eax",
        "movl $S, %eax",
        "movabsq $S, %rax",
        "movl S(,%rcx,4), %eax",
        "movl S(%rip), %eax",
        "leaq F(%rip), %rax",
        ".long S-.",
        "movq S@GOTPCREL(%rip), %rax",
        "call F",
        "jne F",
        "call F@PLT",
        "movabsq $S@GOTOFF, %rax",
        "movl %fs:T@tpoff, %eax",
        "movq T@gottpoff(%rip), %rax",
        "leaq T@tlsgd(%rip), %rdi; call __tls_get_addr@PLT",
        ".byte 0x66; leaq T@tlsgd(%rip), %rdi; .value 0x6666; rex64; call __tls_get_addr@PLT",
        ".quad S",
        IN_SECTION.format(".data", "aw", ".long S"),
        IN_SECTION.format(".data", "aw", ".quad S"),
        IN_SECTION.format(".probe", "", ".quad S"),
    ],
}
RULES = (
    "absolute-address",
    "preemptible-reference",
    "call-without-plt",
    "read-only-pointer",
    "got-misuse",
    "tls-model",
)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("target", SPELLINGS)
def test_piclint_agrees_with_the_linkers(piclint, tmp_path, target, link):
    cells = build_matrix(piclint, tmp_path, target, link, SPELLINGS[target], RULES)
    # GNU ld cannot fill an unloaded section with another module's address. Probes name a module's own
    # variables, and a warning on each of those would be noise.
    known = [c for c in cells if ".probe" in c.spelling and c.binding == "extern"]
    assert [cell for cell in disagreements(cells, link) if cell not in known] == []
