"""How each target spells the few things that every program does.

`<sum>` holds the result so far. `<temp>` is a scratch register, and `<pointer>` the same at its full width.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Machine:
    sum: str
    free: str  # the registers that a function may change
    kept: str  # those that it must restore
    set: str
    add: str
    mix: str  # makes the order of the additions count
    call: str
    jump: str
    enter: str = ""
    leave: str = "ret"
    push: str = ""
    pop: str = ""
    flags: tuple = ()  # sets the carry, and uses it
    addresses: dict = field(default_factory=dict)
    accesses: dict = field(default_factory=dict)
    wide: dict = field(default_factory=dict)
    modifiers: tuple = ("", "")  # print an operand at 32 bits, and at full width


I386 = Machine(
    sum="%eax",
    free="%ecx %edx",
    kept="%ebx %esi %edi",
    set="movl ${1}, {0}",
    add="addl {0}, <sum>",
    mix="roll $3, <sum>",
    call="call {0}",
    jump="jmp {0}",
    push="pushl {0}",
    pop="popl {0}",
    flags=("stc", "adcl $0, <sum>"),
    accesses={
        "load": "addl {0}, <sum>",
        "load-to-temp": "movl {0}, <temp>; leal (<sum>,<temp>,2), <sum>",
        "load-byte": "movzbl {0}, <temp>; xorl <temp>, <sum>",
        "load-with-carry": "stc; adcl {0}, <sum>",
        "compare": "cmpl $500, {0}; sbbl $7, <sum>",
        "store": "movl <sum>, {0}",
        "store-half": "movw $77, {0}",
        "modify": "addl <sum>, {0}",
        "modify-alone": "notl {0}",
        "modify-exchange": "xchgl <sum>, {0}",
        "address": "mov ${0}, <pointer>; addl (<pointer>), <sum>",
        "address-lea": "lea {0}, <pointer>; addl (<pointer>), <sum>",
        "address-store": "mov ${0}, <pointer>; movl <sum>, (<pointer>)",
        "indexed": "addl {0}(,<index>,4), <sum>",
        "indexed-store": "movl <sum>, {0}(,<index>,4)",
    },
    modifiers=("k", ""),
)

X86_64 = replace(
    I386,
    free="%ecx %edx %esi %edi %r8d %r9d %r10d %r11d",
    kept="%ebx %r12d %r13d %r14d %r15d",
    push="pushq {0}",
    pop="popq {0}",
    wide={f"%e{name}": f"%r{name}" for name in ("ax", "bx", "cx", "dx", "si", "di")}
    | {f"%r{number}d": f"%r{number}" for number in range(8, 16)},
)

ARM = Machine(
    sum="r0",
    free="r1 r2 r3 r12",
    kept="r4 r5 r6 r7 r8 r9 r10 lr",
    set="mov {0}, #{1}",
    add="add <sum>, <sum>, {0}",
    mix="ror <sum>, <sum>, #29",
    call="bl {0}",
    jump="b {0}",
    enter="str lr, [sp, #-8]!",
    leave="ldr lr, [sp], #8; bx lr",
    push="str {0}, [sp, #-8]!",
    pop="ldr {0}, [sp], #8",
    flags=("cmp <sum>, #0", "adc <sum>, <sum>, #0"),
    addresses={
        "halves": "movw <pointer>, #:lower16:{0}; movt <pointer>, #:upper16:{0}",
        "pool": "ldr <pointer>, ={0}; b 9f; .ltorg; 9:",
        "literal": "ldr <pointer>, 8f; b 9f; 8: .word {0}; 9:",
    },
    accesses={
        "load": "ldr <temp>, [<pointer>]; add <sum>, <sum>, <temp>",
        "store": "str <sum>, [<pointer>]",
    },
)

AARCH64 = replace(
    ARM,
    sum="w0",
    free=" ".join(f"w{number}" for number in range(1, 16)),
    kept="",
    enter="str x30, [sp, #-16]!",
    leave="ldr x30, [sp], #16; ret",
    flags=("cmp <sum>, #0", "adc <sum>, <sum>, wzr"),
    addresses={
        "page": "adrp <pointer>, {0}; add <pointer>, <pointer>, :lo12:{0}",
        "halves": "movz <pointer>, #:abs_g1:{0}; movk <pointer>, #:abs_g0_nc:{0}",
        "pool": "ldr <pointer>, ={0}; b 9f; .ltorg; 9:",
        "literal": "ldr <pointer>, 8f; b 9f; .balign 8; 8: .xword {0}; 9:",
    },
    wide={f"w{number}": f"x{number}" for number in range(16)},
    modifiers=("w", "x"),
)

RISCV64 = Machine(
    sum="a0",
    free="t0 t1 t2 t3 t4 t5 t6 a1 a2 a3 a4 a5 a6 a7",
    kept="",
    set="li {0}, {1}",
    add="addw <sum>, <sum>, {0}",
    mix="xori <sum>, <sum>, 85",
    call="jal {0}",
    jump="j {0}",
    enter="addi sp, sp, -16; sd ra, 0(sp)",
    leave="ld ra, 0(sp); addi sp, sp, 16; ret",
    addresses={
        "halves": "lui <pointer>, %hi({0}); addi <pointer>, <pointer>, %lo({0})",
        "relative": "lla <pointer>, {0}",
    },
    accesses={
        "load": "lw <temp>, 0(<pointer>); addw <sum>, <sum>, <temp>",
        "store": "sw <sum>, 0(<pointer>)",
    },
)

# "x86" is one text that is built for both widths.
MACHINES = {"i386": I386, "x86-64": X86_64, "x86": I386, "aarch64": AARCH64, "arm": ARM, "riscv64": RISCV64}
