"""ARM, AArch64 and RISC-V, one statement a case. Each that must fire names a part of the message."""

import pytest

A64, ARM, RV = "aarch64", "arm", "riscv64"
ALL_BUT_TWO = {
    A64: [f"x{n}" for n in range(29)],
    ARM: [f"r{n}" for n in (*range(11), 12)],
    RV: [f"x{n}" for n in (*range(5, 8), *range(9, 32))],
}
FOUR = '"r"(a), "r"(b), "r"(p), "r"(q)'

FAULTY = {
    "undeclared-clobber": [
        (A64, '"ror x12, x12, #3; ror x12, x12, #29" :', "`x12`"),
        (A64, '"mov w9, #1" :', "changes `x9`"),
        (A64, '"ldr %0, [%1], #8" : "=&r"(x) : "r"(p) : "memory"', "input `%1`"),
        (A64, '"ldr %0, [%1, #8]!" : "=&r"(x) : "r"(p) : "memory"', "input `%1`"),
        (A64, '"ld1 {v0.4s}, [%0], %1" :: "r"(p), "r"(a) : "v0", "memory"', "input `%0`"),
        (A64, '"ldp x9, x10, [%0]" :: "r"(p) : "x9", "memory"', "`x10`"),
        (A64, '"stxr w9, %0, [%1]" :: "r"(a), "r"(p) : "memory"', "`x9`"),
        (A64, '"casp x10, x11, x12, x13, [%0]" :: "r"(p) : "x10", "memory"', "`x11`"),
        (A64, '"cmp %0, #0; cset %0, eq" : "+r"(x)', "the flags"),
        (A64, '"msr nzcv, %0" :: "r"(a)', "the flags"),
        (A64, '"bl 1f; 1: mov %0, x30" : "=r"(x)', "changes `x30`"),
        (A64, '"bl helper" ::: "x30", "cc", "memory"', "may destroy `x0`"),
        (A64, '"mov x8, #172; svc #0" ::: "x8"', "`x0`"),
        (A64, '"mov w9, w19; mov x19, #1; mov w19, w9" ::: "x9"', "`x19`"),
        (A64, '"stp x19, x20, [sp, #-16]!; ldp x20, x19, [sp], #16" :', "`x19` and `x20`"),
        (A64, '"str x19, [sp, #-16]!" :', "16 bytes lower"),
        (ARM, '"adds %0, %0, #1" : "+r"(x)', "the flags"),
        (ARM, '"sbcs %0, %0, %1" : "+r"(x) : "r"(a)', "the flags"),
        (ARM, '"vcmp.f32 s0, s1; vmrs APSR_nzcv, fpscr" :', "the flags"),
        (ARM, '"mov ip, #1" :', "`r12`"),
        (ARM, '"ldrd r2, [%0]" :: "r"(p) : "r2", "memory"', "`r3`"),
        (ARM, '"umull r2, r3, %0, %0" :: "r"(a) : "r2"', "`r3`"),
        (ARM, '"ldmia %0, {r2-r4}" :: "r"(p) : "r2", "r4", "memory"', "`r3`"),
        (ARM, '"stmia %0!, {%1}" :: "r"(p), "r"(a) : "memory"', "input `%0`"),
        (ARM, '"vld1.8 {d0}, [%0]!" :: "r"(p) : "d0", "memory"', "input `%0`"),
        (ARM, '"cmp %0, #0; it eq; moveq r4, #1" :: "r"(a) : "cc"', "`r4`"),
        (ARM, '"vmov r2, r3, d0" ::: "r2"', "`r3`"),
        (ARM, '"bl helper" ::: "r0", "r1", "r2", "r3", "ip", "cc"', "`lr`"),
        (ARM, '"mov r7, #20; svc #0" ::: "r0"', "`r7`"),
        (RV, '"li x5, 1" :', "`t0`"),
        (RV, '"addi %0, %0, 8; sd zero, 0(%0)" :: "r"(p) : "memory"', "input `%0`"),
        (RV, '"sw %0, own, t1" :: "r"(a) : "memory"', "`t1`"),
        (RV, '"sc.d t0, %0, (%1)" :: "r"(a), "r"(p) : "memory"', "`t0`"),
        (RV, '"call helper" :', "`ra`"),
        (RV, '"li a7, 172; ecall" ::: "a7"', "`a0`"),
    ],
    "undeclared-vector-clobber": [
        (A64, '"ld1 {v0.4s-v2.4s}, [%0]" :: "r"(p) : "v0", "d2", "memory"', "`v1` without"),
        (A64, '"fmov d8, %0" :: "r"(a)', "`v8`"),
        (ARM, '"vmov.i8 q4, #0" ::: "d8"', "`d9` without"),
        (ARM, '"vzip.8 d0, d1" ::: "d0"', "`d1`"),
        (RV, '"fmv.d.x f8, %0" :: "r"(a)', "`fs0`"),
    ],
    "undeclared-memory": [
        (A64, '"str xzr, [%0]" :: "r"(p)', "stores"),
        (A64, '"ldr %0, [%1, %2, lsl #3]" : "=r"(x) : "r"(p), "r"(a)', "reads"),
        (A64, '"ldadd %0, %0, [%1]" : "+r"(x) : "r"(p)', "stores"),
        (A64, '"str xzr, %0" :: "m"(*p)', "only an input"),
        (A64, '"mov x1, %0; mov x8, #64; svc #0" :: "r"(p) : "x0", "x1", "x8"', "the kernel"),
        (ARM, '"stm %0, {%1}" :: "r"(p), "r"(a)', "stores"),
        (ARM, '"vld1.8 {d0}, [%0, :64]" :: "r"(p) : "d0"', "reads"),
        (RV, '"amoadd.d %0, %0, (%1)" : "+r"(x) : "r"(p)', "stores"),
        (RV, '"ld %0, 8(%1)" : "=r"(x) : "r"(p)', "reads"),
    ],
    "operand-overwritten": [
        (A64, '"mov %0, #1; add %0, %0, %1" : "=r"(x) : "r"(a)', "written before `%1`"),
        (A64, '"stxr %w0, %2, %1" : "=r"(x), "+Q"(*p) : "r"(a)', "written before"),
        (A64, '"ldr %0, [%2]; add %0, %0, %1" : "=r"(x) : "r"(a), "r"(p) : "memory"', "before `%1`"),
        (
            A64,
            '"str x9, [sp, #-16]!; mov x9, #1; add %0, x9, %1; ldr x9, [sp], #16" : "=r"(x) : "r"(a)',
            "x9",
        ),
        (ARM, '"strex %0, %1, [%2]" : "=r"(x) : "r"(a), "r"(p) : "memory"', "written before"),
        (ARM, '"push {r4}; mov r4, #1; mov %0, r4; pop {r4}" : "=r"(x)', "very register"),
        (RV, '"lr.d %0, %1; sc.d %0, %2, %1" : "=r"(x), "+A"(*p) : "r"(a)', "written before"),
        (RV, '"add %0, %0, %1; add %0, %0, %1" : "+r"(x) : "r"(a)', "if the two are equal"),
    ],
    "uninitialized-output": [
        (A64, '"add %0, %0, #1" : "=r"(x)', "reads `%0` before"),
        (A64, '"cbz %1, 1f; mov %0, #1; 1:" : "=r"(x) : "r"(a)', "on some path"),
        (ARM, '"cmp %1, #0; it eq; moveq %0, #1" : "=r"(x) : "r"(a) : "cc"', "on some path"),
        (ARM, '"add %0, %1" : "=r"(x) : "r"(a)', "reads `%0` before"),
        (ARM, '"umlal %0, %1, %2, %2" : "+r"(x), "=r"(y) : "r"(a)', "reads `%1` before"),
        (RV, '"ld t0, %0; addi t0, t0, 1; sd t0, %0" : "=m"(x) :: "t0"', "reads `%0` before"),
    ],
    "undeclared-input": [
        (A64, '"add %0, %0, x9" : "+r"(x)', "reads `x9`"),
        (A64, '"adc %0, %0, xzr" : "+r"(x)', "reads the flags"),
        (ARM, '"add %0, %0, %0, lsl r4" : "+r"(x)', "reads `r4`"),
        (RV, '"ld %0, 0(t3)" : "=r"(x) :: "memory"', "reads `t3`"),
    ],
    "register-shortage": [
        (target, f'"nop" :: {FOUR} : ' + ", ".join(f'"{name}"' for name in names), "error: the statement")
        for target, names in ALL_BUT_TWO.items()
    ],
}

CORRECT = {
    "undeclared-clobber": [
        (A64, '"mov w9, #1; cmp w9, #0" ::: "x9", "cc"'),
        (A64, '"mov x9, #1" ::: "r9"'),
        (A64, '"ror x12, x12, #3; ror x12, x12, #61; orr x10, x10, x10" :'),
        (ARM, '"mov ip, ip, ror #3; mov ip, ip, ror #29; orr r10, r10, r10" :'),
        (A64, '"cmp %1, #0" : "=@cceq"(x) : "r"(a)'),
        (A64, '"ldr %0, [%1], #8; sub %1, %1, #8" : "=&r"(x) : "r"(p) : "memory"'),
        (A64, '"stp x19, x20, [sp, #-16]!; mov x19, #1; mov x20, #2; ldp x19, x20, [sp], #16" :'),
        (A64, '"mov x9, x30; bl 1f; 1: mov x30, x9" ::: "x9"'),
        (A64, '"str %0, [%1]; cbz %0, 1f; 1: prfm pldl1keep, [%1]" :: "r"(a), "r"(p) : "memory"'),
        (A64, '"mov x8, #93; svc #0" :'),
        (A64, '"mov x9, #1; br %0" :: "r"(p)'),
        (A64, '"ror x12, x12, #3; .inst 0xd503201f; mov x9, #0" ::: "x9", "x12"'),
        (A64, '"adds xzr, %0, %0" :: "r"(a) : "cc"'),
        (ARM, '"push {r4, r5, lr}; mov r4, #1; mov lr, r4; pop {r4, r5, lr}" :'),
        (ARM, '"stmfd sp!, {r4-r6}; mov r5, #1; ldmfd sp!, {r4-r6}" :'),
        (ARM, '"str r4, [sp, #-4]!; mov r4, #1; ldr r4, [sp], #4" :'),
        (ARM, '"mov ip, r7; mov r7, #20; svc #0; mov r7, ip" ::: "r0", "ip"'),
        (ARM, '"bl __aeabi_read_tp" ::: "r0", "lr", "cc"'),
        (ARM, '"mls %0, %0, %0, %0; bls 1f; 1: mcr p15, 0, %1, c7, c10, 5" : "+r"(x) : "r"(a)'),
        (ARM, '"vmov d0, %0, %1" :: "r"(a), "r"(b) : "d0"'),
        (ARM, '"svc #0x123456" :'),
        (RV, '"addi sp, sp, -16; sd s1, 8(sp); li s1, 1; ld s1, 8(sp); addi sp, sp, 16" :'),
        (RV, '"li t0, 1; csrw sscratch, %0; fsrm %0; jal zero, 1f; 1:" :: "r"(a) : "x5"'),
        (RV, '"li a7, 93; ecall" :'),
    ],
    "undeclared-vector-clobber": [
        (A64, '"stp d8, d9, [sp, #-16]!; movi v8.4s, #0; ldp d8, d9, [sp], #16" :'),
        (A64, '"st1 {v0.4s}, [%0]" :: "r"(p) : "memory"'),
        (ARM, '"vpush {d8-d11}; vmov.i8 q5, #0; vpop {d8-d11}" :'),
        (ARM, '"vmov s3, %0; vmov.i8 d0, #0" :: "r"(a) : "q0"'),
        (RV, '"fmv.d.x f8, %0" :: "r"(a) : "fs0"'),
    ],
    "undeclared-memory": [
        (A64, '"ldr %0, [%1]" : "=r"(x) : "r"(p), "m"(*p)'),
        (A64, '"str xzr, %0" : "=Q"(*p)'),
        (A64, '"adrp %0, :got:global; ldr %0, [%0, :got_lo12:global]" : "=r"(x)'),
        (A64, '"str x9, [sp, #-16]!; ldr x9, [sp], #16; prfm pldl1keep, [%0]" :: "r"(p)'),
        (A64, '"mov x0, %0; mov x8, #215; svc #0" :: "r"(p) : "x0", "x8"'),
        (ARM, '"ldr %0, =0x12345678; pld [%1]" : "=r"(x) : "r"(p)'),
        (ARM, '"ldr %0, 1f; b 2f; 1: .word 5; 2:" : "=r"(x)'),
        (RV, '"amoadd.d %0, %0, %1" : "+r"(x), "+A"(*p)'),
    ],
    "operand-overwritten": [
        (A64, '"1: ldxr %0, %2; stxr %w1, %3, %2; cbnz %w1, 1b" : "=&r"(x), "=&r"(y), "+Q"(*p) : "r"(a)'),
        (A64, '"ldp %0, %1, [%2]" : "=r"(x), "=r"(y) : "r"(p) : "memory"'),
        (A64, '"mov %0, #1; add %0, %0, %1" : "=r"(x) : "I"(4)'),
        (ARM, '"umull %0, %1, %2, %3" : "=r"(x), "=r"(y) : "r"(a), "r"(b)'),
        (RV, '"sc.d %0, %2, %1" : "=r"(x), "+A"(*p) : "r"(a)'),
    ],
    "uninitialized-output": [
        (A64, '"eor %0, %0, %0" : "=r"(x)'),
        (A64, '"movz %0, #1; movk %0, #2, lsl #16" : "=r"(x)'),
        (ARM, '"cmp %1, #0; ite eq; moveq %0, #1; movne %0, #0" : "=r"(x) : "r"(a) : "cc"'),
        (ARM, '"cmp %1, #0; itt eq; moveq %0, #1; cmpeq %0, %1" : "=&r"(a) : "r"(b) : "cc"'),
        (RV, '"rdtime %0" : "=r"(x)'),
    ],
    "undeclared-input": [
        (A64, '"mov %0, sp; add %0, %0, x29; add %0, %0, x30; add %0, %0, xzr" : "=r"(x)'),
        (A64, '"cmp %0, #0; cset %0, eq" : "+r"(x) :: "cc"'),
        (ARM, '"push {r4}; mov r4, pc; add %0, %0, r4; pop {r4}" : "+r"(x)'),
        (RV, '"add %0, tp, gp" : "=r"(x)'),
        (A64, '"ror x12, x12, #3; ror x12, x12, #61; orr x10, x10, x10" : "+r"(x)'),
    ],
    "register-shortage": [
        (target, '"nop" :: "r"(a) : ' + ", ".join(f'"{name}"' for name in names))
        for target, names in ALL_BUT_TWO.items()
    ],
}


def cases(table):
    return [(rule, *case) for rule, listed in table.items() for case in listed]


@pytest.mark.parametrize(("rule", "target", "statement", "words"), cases(FAULTY))
def test_faulty(verdict, rule, target, statement, words):
    assert words in verdict(rule, target, statement)


@pytest.mark.parametrize(("rule", "target", "statement"), cases(CORRECT))
def test_correct(verdict, rule, target, statement):
    assert verdict(rule, target, statement) == ""


def test_a_wide_register_variable_takes_a_pair(expect):
    source = (
        'void f(void) { register long long v asm("r2"); asm volatile("mov r2, #0; mov r3, #0" : "=r"(v)); }'
    )
    expect(source, "--target arm")


@pytest.mark.parametrize(
    "statement",
    [
        '"add %1, %0" : "+r"(x) : "r"(y)',
        '"smull %0, %1, %2, %2" : "=&r"(x), "=&r"(z) : "r"(y)',
        '"umulh %1, %2, %0" : "=r"(x) : "r"(y), "r"(z)',
    ],
)
def test_a_template_is_not_blamed_for_a_machine_that_it_was_not_written_for(expect, statement):
    expect(f"int f(int x, int y, int z) {{ asm({statement}); return x + y + z; }}")
