"""With no target given, one machine's code is never judged as another's."""

import pytest

# Each names the exported `gain` in a way that is a fault on its own machine.
SUPPORTED = [
    ("i386,x86-64", '"movl gain, %0" : "=r"(v)'),
    ("i386,x86-64", '"nop; add gain, %0" : "+r"(v)'),
    ("i386,x86-64", '"mov gain, %0" : "=r"(v)'),
    ("aarch64", '"ldr x9, =gain; ldr %0, [x9]" : "=r"(v) :: "x9"'),
    ("aarch64", '"adrp %0, gain; add %0, %0, :lo12:gain" : "=r"(v)'),
    ("aarch64", '"movz %0, #:abs_g1:gain" : "=r"(v)'),
    ("arm", '"ldr r3, =gain; mov %0, r3" : "=r"(v) :: "r3"'),
    ("arm", '"movw %0, #:lower16:gain" : "=r"(v)'),
    ("arm", '"push {lr}; ldr %0, =gain; pop {lr}" : "=r"(v)'),
    ("aarch64,arm", '"ldr %0, =gain" : "=r"(v)'),
    ("riscv64", '"lla %0, gain" : "=r"(v)'),
    ("riscv64", '"lw %0, gain; mv %0, %0" : "=r"(v)'),
    ("riscv64", '"lui t0, %%hi(gain); addi %0, t0, 1" : "=r"(v) :: "t0"'),
]
CORRECT = [
    '"mov %0, #1" : "=r"(v)',
    '"mov %0, sp" : "=r"(v)',
    '"mov r0, r1; add r0, r2"',
    '"push {r4, lr}; pop {r4, lr}"',
    '"push {%0, lr}; pop {%0, lr}" : "+r"(v)',
    '"add %0, %0, %1" : "+r"(v) : "r"(v)',
    '"and %w0, %w0, #255" : "+r"(v)',
    '"mrs %0, cntvct_el0" : "=r"(v)',
    '"dmb ish" ::: "memory"',
    '"rdcycle %0" : "=r"(v)',
    '"neg a0, a1"',
    '"add %r9, %r0, #4; mov %r1, %r1, ror %r2; str %r6, [%sp, #8]; push {%r4-%r11, %lr}"',
    '"cpuid" : "+a"(v) :: "ecx", "edx", "ebx"',
]
LINKING_ONLY = ("--ignore", "undeclared-clobber,undeclared-input,undeclared-memory,operand-overwritten")
UNSUPPORTED = {
    "hexagon": ['"{ %0 = memw(%1) }" : "=r"(v) : "r"(&v)'],
    "ptx": ['"mov.u64 %0, %globaltimer;" : "=l"(v)', '"ld.global.f32 %0, [%1];" : "=f"(v) : "l"(&v)'],
    "powerpc": [
        '"lis %0, gain@ha; lwz %0, gain@l(%0)" : "=b"(v)',
        '"mflr 0; bl gain; mtlr 0"',
        '"li 0, 1; sc"',
        '"vcipher %0, %0, %0" : "+v"(v)',
        '"add r3, r4, r5; mr %0, r3" : "=r"(v)',
        '"ld %0, gain@toc(2)" : "=r"(v)',
        '"1: lwarx %0, 0, %1; stwcx. %0, 0, %1; bne- 1b" : "=&r"(v) : "r"(&v)',
        '"sync"',
    ],
    "mips": [
        '"lui %0, %%hi(gain); addiu %0, %0, %%lo(gain)" : "=r"(v)',
        '"lui $8, %hi(gain); lw $2, %lo(gain)($8)"',
        '"la $t9, gain; jalr $t9"',
        '".set noreorder; jal gain; nop; .set reorder"',
        '".set push; .set mips2; lw %0, gain; .set pop" : "=r"(v)',
        '"lw %0, gain" : "=r"(v) :: "$8"',
        '"lui t0, %hi(gain); lw v0, %lo(gain)(t0); jr ra"',
        '"move %0, $sp" : "=r"(v)',
    ],
    "sparc": ['"sethi %hi(gain), %g1; ld [%g1 + %lo(gain)], %o0"', '"call gain; mov %g0, %o0"'],
    "s390": ['"larl %0, gain" : "=d"(v)', '"brasl %r14, gain"', '"lr %r1, %r2; j gain"'],
    "loongarch": ['"la.local $a0, gain"', '"ld.d %0, %1, 0" : "=r"(v) : "r"(&v)', '"beqz $a0, gain"'],
    "m68k": [
        '"move.l gain, %d0"',
        '"lea gain(%pc), %a0"',
        '"jsr gain"',
        '"1: tstw %0; jbeq 2f; nop; 2: .section __ex_table, \\"a\\"; .long 1b, 2b; .previous" :: "d"(v)',
        '"movec %/vbr, %0" : "=r"(v)',
    ],
    "sh": [
        '"mov.l 1f, r0; 1: .long gain"',
        '"mov.w 1f, r0; 1: .word gain"',
        '"mov.l 1f, r0; jmp @r0; nop; 1: .long gain"',
        '"mov #1, r0"',
        '"stc gbr, %0" : "=r"(v)',
    ],
}


def check(piclint, write, statements, *options):
    for number, text in enumerate(statements):
        write(f"{number:02}.c", f"long gain = 1; long f(long v) {{ __asm__ volatile({text}); return v; }}\n")
    return piclint("check", "--format", "json", "--link", "shared", *options).json


def test_a_fault_is_reported_for_the_machines_that_could_run_it(piclint, write):
    report = check(piclint, write, [text for _, text in SUPPORTED], *LINKING_ONLY)
    found = [(",".join(f["targets"]), SUPPORTED[int(f["path"][:2])][1]) for f in report["findings"]]
    assert found == SUPPORTED
    assert {finding["severity"] for finding in report["findings"]} == {"error"}
    assert report["unchecked"] == []


def test_correct_code_is_read_and_silent(piclint, write):
    report = check(piclint, write, CORRECT, *LINKING_ONLY)
    assert [finding["rule"] for finding in report["findings"]] == ["pic-register"]
    assert (report["unchecked"], report["summary"]["statements"]) == ([], len(CORRECT))


@pytest.mark.parametrize("machine", UNSUPPORTED)
def test_other_machines_code_is_passed_over(piclint, write, machine):
    report = check(piclint, write, UNSUPPORTED[machine])
    assert (report["findings"], report["unchecked"]) == ([], [])


def test_a_statement_that_a_macro_adapts_is_judged_on_each_target(expect):
    expect(
        """
        #ifdef __x86_64__
        #define REF(name) #name "(%%rip)"
        #else
        #define REF(name) #name
        #endif
        static int gain __attribute__((used));
        int f(int v) { __asm__("addl " REF(gain) ", %0" : "+r"(v)); return v; }
        //                                 ^^^^ warning absolute-address
        """
    )
