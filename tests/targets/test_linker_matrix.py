"""piclint reports every AArch64, ARM and RISC-V reference that the real tools refuse, and no other."""

import pytest

from support.matrix import build_matrix, disagreements

SPELLINGS = {
    "aarch64": [
        "ldr x0, =S",
        ".quad S",
        ".word S - .",
        "adrp x0, S; ldr x0, [x0, :lo12:S]",
        "adr x0, F",
        "ldr x0, S",
        "adrp x0, :got:S; ldr x0, [x0, #:got_lo12:S]",
        "movz x0, #:abs_g1:S",
        "bl F",
        "cbz x0, F",
        "add x0, x0, #:tprel_hi12:T, lsl #12",
        "adrp x0, :gottprel:T; ldr x0, [x0, :gottprel_lo12:T]",
    ],
    "arm": [
        "ldr r0, =S",
        "movw r0, #:lower16:S; movt r0, #:upper16:S",
        "movw r0, #:lower16:(S - (1f + 4)); 1: add r0, pc",
        ".word S",
        ".word S - .",
        ".word S(GOTOFF)",
        "1: .word S(GOT_PREL) + (. - 1b)",
        "bl F",
        "beq F",
        ".word T(tpoff)",
        "1: .word T(gottpoff) + (. - 1b)",
    ],
    "riscv64": [
        "lui a0, %hi(S); ld a0, %lo(S)(a0)",
        "la a0, S",
        ".option push; .option nopic; la a0, S; .option pop",
        "lla a0, S",
        "sd a0, S, t0",
        "1: auipc a0, %got_pcrel_hi(S); ld a0, %pcrel_lo(1b)(a0)",
        ".dword S",
        "call F",
        "jal F",
        "lui a0, %tprel_hi(T)",
        "la.tls.ie a0, T",
    ],
}
RULES = ("absolute-address", "preemptible-reference", "call-without-plt", "read-only-pointer", "tls-model")


@pytest.mark.parametrize("link", ["shared", "symbolic", "pie"])
@pytest.mark.parametrize("target", SPELLINGS)
def test_piclint_agrees_with_the_linkers(piclint, tmp_path, target, link):
    spellings = SPELLINGS[target]
    if (target, link) == ("riscv64", "pie"):
        # GNU ld 2.40 takes every local-exec access in a PIE for a text relocation, the compiler's own too.
        spellings = [spelling for spelling in spellings if "%tprel" not in spelling]
    cells = build_matrix(piclint, tmp_path, target, link, spellings, RULES)
    assert disagreements(cells, link) == []
