"""What is a symbol in AArch64, ARM and RISC-V assembly, and which relocation it makes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.tools import compiler, run

# Every bare word below is also an exported variable, which piclint would report if it took it for one.
DECOYS = (
    "lsl asr ror uxtw sxtw eq ne lt ish sy mul vl all tmp src pldl1keep nzcv fpscr p15 c13 rw e8 m1 ta ma"
)
DECOYS += " rtz cycle x0 w1 r0 d0 s1 a0 t1 v0 sp lr tpidr_el0"
HARMLESS = {
    "aarch64": """
        .arch armv8.5-a+sve
        tmp .req x3
        src .req v4
        add tmp, tmp, w1, uxtw #2
        ldr x0, [tmp, w1, sxtw]
        ldr x0, [sp], #16
        stp x0, lr, [sp, #-16]!
        add x0, x0, x1, lsl 3
        csel x0, x1, tmp, eq
        ccmp x0, #1, #4, ne
        ld1 {v0.16b, v1.16b}, [x0], tmp
        ld2 {v0.s, v1.s}[1], [x0]
        MOV V0.S[1], W1
        dup v0.4s, src.s[3]
        movi v0.4s, #1, msl #8
        fmov d0, #-1.5e0
        ld1w {z0.s}, p0/z, [x0, #1, mul vl]
        ptrue p0.s, all
        mrs x0, tpidr_el0
        msr nzcv, x0
        dmb ish
        prfm pldl1keep, [x0, #64]
        ldr x0, =0x123456789
        .equ SIZE, 40
        ldr x0, =SIZE * 2
        movz x0, #:abs_g0:SIZE
        1: ldr x0, 2f // mov x0, =tmp
        2: .word 2b - 1b
        blr tmp
        # ldr x0, =src
        .unreq tmp
    """,
    "arm": """
        .fpu neon
        .syntax unified
        .p2align 2
        .arm
        tmp .req r3
        src .dn d4.f32
        add tmp, tmp, r1, lsl #2
        mov r0, r1, asr tmp
        ldr r0, [tmp, -r1, lsl #2]!
        ldrbeq r0, [r1], #1
        ldr r0, [r1], tmp
        ldrd r0, r1, [sp, #8]
        ldmia tmp!, {r0-r2, lr}
        vld1.16 {d0[], d1[]}, [r0, :16]!
        vld1.32 {d0-d3}, [r0:128], tmp
        vmul.f32 d0, d1, d2[1]
        VMOV.F32 S1, #1.0
        vmul.f s1, s2, s3
        vmrs APSR_nzcv, fpscr
        mrc p15, 0, r0, c13, c0, 3
        dmb ish
        mov r0, $1
        ldr r0, =0x12345678
        .equ SIZE, 40
        movw r0, #:lower16:SIZE
        1: ldr r0, =SIZE + 0x1001 @ ldr r0, =src
        adr r0, 2f
        blx tmp
        2: .word 2b - 1b
        .ltorg
        .thumb
        ite ne
        addne r0, #1
        addeq.w r0, r0, #2
        tbb [pc, r0]
    """,
    "riscv64": """
        .option arch, +v
        ld a0, 8(sp)
        ld a0, (t1)
        sd a0, (4 * 2)(s1)
        fence rw, rw
        csrr a0, cycle
        fcvt.l.d a0, fa0, rtz
        amoadd.w.aqrl a0, a1, (t1)
        vsetvli t1, a0, e8, m1, ta, ma
        vle8.v v1, (a0), v0.t
        .equ SIZE, 40
        li a0, SIZE
        lui a0, %hi(SIZE)
        1: jalr t1 # lla a0, src
        beq a0, t1, 1b
        2: .word 2b - 1b
    """,
}
# Each is refused in a shared library, with the first relocation that the assembler makes for it.
FAULTY = {
    "aarch64": [
        "ldr w0, =S",
        "LDR X0, =S+8",
        "adrp x0, s1",
        "adrp x0, :pg_hi21:S",
        "ldrsw x0, S",
        "prfm pldl1keep, S",
        "movk x0, #:abs_g2_nc:S",
        "movz x0, :prel_g1:S",
        "b.ne E",
        "bne E",
        "tbnz w0, #3, E",
        ".xword S",
        ".hword S",
        "movz x0, #:tprel_g1:T",
        "ldr w0, [x0, :tprel_lo12_nc:T]",
        "ldrb w0, [x0, #:tprel_lo12:T]",
    ],
    "arm": [
        ".arm; ldreq r0, =S",
        ".arm; movwne r0, #:lower16:S",
        ".arm; movt r0, :upper16:s1",
        ".thumb; movt r0, #:upper16:S",
        ".thumb; movw r0, #:lower16:(S - 1f); 1:",
        ".thumb; ldr.w r0, =S + 4",
        ".thumb; b.n E",
        ".thumb; beq.n E",
        ".word s1",
        ".short S",
        ".word S(target1)",
        "1: .word S - (1b + 8)",
        ".word T(TPOFF)",
    ],
    "riscv64": [
        "addi a0, a0, %lo(S + 4)",
        "sw a0, %lo(s1)(a1)",
        "lla a0, s1",
        "lw a0, S",
        "fld fa0, S, t0",
        "auipc a0, %pcrel_hi(S)",
        "j E",
        "jal t0, E",
        ".word S",
        "sd a0, %tprel_lo(T)(a1)",
    ],
}


def statement(assembly):
    return f"__asm__({json.dumps(assembly)});\n"


@pytest.mark.parametrize("target", HARMLESS)
def test_registers_conditions_and_constants_are_no_symbols(expect, tmp_path, target):
    decoys = f"extern __thread int {', '.join(DECOYS.split())};\n"
    report = expect(decoys + statement(HARMLESS[target]), f"--target {target} --link shared")
    assert report["summary"]["statements"] == 1
    run(*compiler("gcc", target), "-fPIC", "-shared", "-nostdlib", "-Wl,-z,text", "a.c", cwd=tmp_path)


@pytest.mark.parametrize("target", FAULTY)
def test_the_predicted_relocation_is_the_assemblers(piclint, write, tmp_path, target):
    syntax = ".syntax unified; " * (target == "arm")
    lines = [statement(f'.section .text.{n}, "ax"; {syntax}{text}') for n, text in enumerate(FAULTY[target])]
    write("a.c", "".join(lines) + "extern long S, s1; extern __thread long T; void E(void);\n")
    run(*compiler("gcc", target), "-fPIC", "-c", "a.c", cwd=tmp_path)
    options = ("--format", "json", "--link", "shared")
    made = {
        int(finding["section"].removeprefix(".text.")): (finding["symbol"], finding["relocation"])
        for finding in piclint("elf", *options, "a.o").json["findings"]
    }
    findings = piclint("check", *options, "--target", target, "a.c").json["findings"]
    predicted = {f["line"] - 1: (f["symbol"], f["relocation"]) for f in findings}
    assert len(made) == len(lines)
    assert predicted == made


@pytest.mark.parametrize(
    ("target", "assembly", "advice"),
    [
        ("aarch64", "ldr x0, =own", "`adrp x0, own; add x0, x0, :lo12:own`"),
        ("aarch64", "adr x0, open", "`adrp x0, :got:open; ldr x0, [x0, :got_lo12:open]`"),
        ("aarch64", "add x0, x0, :tprel_lo12:each", ":gottprel:each"),
        ("arm", "ldr r0, =own", ".word own - (1b + 8)"),
        ("arm", "ldr r0, =open", ".word open(GOT_PREL)"),
        ("arm", ".word each(tpoff)", "each(gottpoff)"),
        ("riscv64", "lui a0, %hi(own)", "`lla a0, own`"),
        ("riscv64", "lla a0, open", "`la a0, open`"),
        ("riscv64", "jal run", "`call run`"),
        ("riscv64", "lui a0, %tprel_hi(each)", "`la.tls.ie a0, each;"),
    ],
)
def test_advice_is_in_the_targets_spelling(piclint, write, target, assembly, advice):
    declarations = "static int own __attribute__((used)); int open; __thread int each; void run(void) {}\n"
    write("a.c", declarations + statement(assembly))
    assert advice in " ".join(piclint("check", "--target", target, "a.c").out.split())


def test_a_pair_is_reported_at_each_half_that_a_linker_refuses(expect):
    expect(
        """
        int gain = 1;
        #if defined __aarch64__
        __asm__("adrp x0, gain; ldr w0, [x0, :lo12:gain]");
        //                ^^^^ error preemptible-reference
        #elif defined __arm__
        __asm__("movw r0, #:lower16:gain; movt r0, #:upper16:gain");
        //                          ^^^^ error absolute-address
        //                                                   ^^^^ error absolute-address
        #elif defined __riscv
        __asm__("1: auipc a0, %pcrel_hi(gain); lw a0, %pcrel_lo(1b)(a0)");
        //                              ^^^^ error preemptible-reference
        #endif
        """,
        "--link shared --target aarch64 --target arm --target riscv64",
    )


def test_la_follows_the_option_stack(expect):
    expect(
        """
        int gain = 1;
        __asm__("la a0, gain; .option push; .option nopic; .option push; .option pic; la a0, gain");
        __asm__(".option pop; la a0, gain");
        //                           ^^^^ error preemptible-reference
        __asm__(".option pop; la a0, gain");
        """,
        "--link shared --target riscv64",
    )


def test_pcrel_lo_of_the_symbol_itself(expect, tmp_path):
    expect(
        """
        static int gain __attribute__((used));
        __asm__("auipc a0, %pcrel_hi(gain); lw a0, %pcrel_lo(gain)(a0)");
        //                                                   ^^^^ error invalid-asm
        """,
        "--target riscv64",
    )
    link = run(*compiler("gcc", "riscv64"), "-fPIC", "-shared", "a.c", cwd=tmp_path, check=False)
    assert "missing matching" in link.stderr


def test_operands_with_modifiers_lanes_and_suffixes(expect):
    report = expect(
        r"""
        typedef int lanes __attribute__((vector_size(16)));
        void f(lanes v, int *p, int n) {
        #if defined __aarch64__
            __asm__("mov %0.s[1], %w2; ld1 {%0.4s}, [%1], %x2; ldr %w2, %3"
                    : "+w"(v), "+&r"(p), "+r"(n) : "Q"(*p));
        #elif defined __arm__
            __asm__("vmov.32 %e0[1], %2; vldm %1!, {%q0}; add%? %2, %2, lsl %3"
                    : "+w"(v), "+r"(p), "+r"(n) : "I"(2));
        #elif defined __riscv
            __asm__("add%i2 %0, %z1, %2; lw %0, 4(%3); lw %0, %4"
                    : "=&r"(n) : "rJ"(0), "rI"(n), "r"(p), "m"(*p));
        #endif
        }
        """,
        "--target aarch64 --target arm --target riscv64",
    )
    assert report["summary"]["statements"] == 3


def test_an_unknown_macro_that_may_hide_a_reference_is_unchecked(expect):
    expect(
        """
        __asm__("mov w1, wzr; movrel x0, table");
        //                    ^ unchecked
        """,
        "--target aarch64",
    )


WORDS = "ldr b.eq .req x0 r0 a0 v0.4s S 1f 09 1.5 # = , , [ ] { } ( ) ! ^ + - : :lo12: %%hi (GOT) @plt lsl"
PIECES = st.sampled_from([*WORDS.split(), " ", " ", "%0"])


@pytest.mark.parametrize("target", HARMLESS)
def test_any_line_gets_a_report(piclint, write, target):
    @settings(max_examples=20)
    @given(st.lists(st.lists(PIECES, max_size=8).map("".join), min_size=5, max_size=5))
    def check(lines):
        statements = "".join(f'__asm__("ldr {line}" : : "r"(x));\n' for line in lines)
        write("a.c", f"void f(long x) {{\n{statements}}}")
        report = piclint("check", "--format", "json", "--target", target).json
        assert not report["errors"] and "please report" not in json.dumps(report)

    check()
