/* The loader would have to write these addresses into a read-only section. */
        .section .rodata
.Lmonday:
        .asciz  "Monday"
        .p2align 3
        .globl  day_names
day_names:
        .quad   .Lmonday
        .section .text
        .globl  first_day
first_day:
        leaq    .Lmonday(%rip), %rax
        ret
