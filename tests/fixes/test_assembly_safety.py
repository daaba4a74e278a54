"""Assembly that a fix could break, each beside a near twin that is still fixed."""

import re

import pytest

from piclint.fixes.verifying import Line, difference

F = ".text\n.globl f\n.type f, %function\nf:\n"
V = "\n.data\nv: .long 5\n"
THUMB = ".syntax unified\n.thumb\n"
NASM = "section .data\nv: dd 5\nsection .text\nglobal f:function\nf:\n"
I386 = F + "pushl %ebx\npopl %ebx\n"  # which no other target takes
LOAD = "ldr r1, =v\nldr r0, [r1]\n"

# The target, the file, its text, what `?` is where the fix is safe and where it is not, and the doubt.
# fmt: off
PAIRS = {
    "padding that is written as bytes": ("i386", "a.asm",
        NASM + "add eax, [v]\ndb ?\nret\n", "8Dh, 74h, 26h, 0", "90h, 74h, 26h, 0", "may be a jump"),
    "an offset that is defined further down": ("i386", "a.asm",
        "EARLY equ 2\n" + NASM + "mov eax, v+?\nret\nLATE equ 2\n", "EARLY", "LATE", "first pass"),
    "an offset with a default": ("i386", "a.asm",
        "%define FIXED 2\n%ifndef OPEN\n%assign OPEN 0\n%endif\n" + NASM + "mov eax, v+?\nret\n",
        "FIXED", "OPEN", "another value"),
    "an alias for an address": ("i386", "a.asm",
        "last equ v+2\n" + NASM + "mov eax, ?\nret\n", "v+2", "last", "first pass"),
    "an offset that has to be a byte": ("i386", "a.asm",
        NASM + "add eax, [v]\nadd eax, [byte esp?]\nret\n", "", " + 124", "no room for the offset"),
    "a vector that is aligned by its place": ("i386", "a.s",
        I386 + "addl v, %eax\nmovdqa k, %xmm0\nret\n?\nk: .long 1, 2, 3, 4" + V,
        ".balign 16", ".fill 3", "stay aligned"),
    "a vector among NASM's code": ("i386", "a.asm",
        NASM + "add eax, [v]\nmovdqa xmm0, [k]\nret\n?\nk: dd 1, 2, 3, 4\n", "align 16", "", "stay aligned"),
    "a scaled offset that is aligned by its place": ("aarch64", "a.s",
        F + "ldr x1, =v\nadrp x2, k\nldr ?, [x2, :lo12:k]\nret\nk: .quad 5" + V, "w0", "x0", "stay aligned"),
    "a variable that a program may copy": ("x86-64", "a.asm",
        "global v:data ? 4\n" + NASM + "mov eax, [v]\nret\n", "hidden", "", "a program may copy"),
    "an address of 64 bits": ("x86-64", "a.asm", NASM + "mov eax, [? v]\nret\n", "", "qword", "size of its"),
    "half of a GOT slot as an address": ("x86-64", "a.s",
        F + "addl v, %ecx\nmov g@GOTPCREL(%rip), ?\naddl (%rax), %ecx\nret" + V, "%rax", "%eax", "32 bits"),
    "code that may have no stack yet": ("i386", "a.s",
        F + "?\nmovl v, %esp\nret" + V, "pushl %eax", "nop", "needs the stack"),
    "a prefix that narrows the load": ("i386", "a.s",
        I386 + "movl $1, %eax\n?\nmovl v, %eax\nret" + V, "nop", "data16", "no register is known"),
    "a prefix that narrows the address": ("x86-64", "a.s",
        F + "incq %rdi\n? movl v, %eax\nret" + V, "", "addr32", "width of the address"),
    "the address of a byte": ("arm", "a.s",
        F + "adr r3, k\n" + LOAD + "bx lr\n.ltorg\n.space 229\n?\nk: .byte 1" + V,
        ".balign 4", "", "reaches only 255"),
    "an indirect function": ("arm", "a.s",
        F + "ldr r1, =g\nbx r1\n.type g, %?function\ng: bx lr\n", "", "gnu_indirect_", "resolver"),
    "a constant from the command line": ("i386", "a.S",
        "?\n" + I386 + "movl $block, %eax\nret\n", ".extern block", "", "-D may make it"),
    "an offset from the command line": ("x86-64", "a.S",
        "//- a.S\n" + F + "movl len(%rdi), %eax\nret\n//- b.c\n?\n",
        "extern int len[];", "int h(void) { return len; }", "-D may make it"),
    "a callee that reads by its link": ("arm", "a.s",
        F + "bl h\nldr r0, =v\nbx lr\nh: ldr r1, [?]\nbx lr" + V, "r2", "lr", "follows its call"),
    "a callee elsewhere that skips": ("aarch64", "a.s",
        "//- a.s\n" + F + "bl h\nldr x0, =v\nret" + V + "//- b.s\n.globl h\nh: add ?, #4\nret\n",
        "x1, x1", "x30, x30", "follows its call"),
    "an address that is cut short": ("aarch64", "a.s",
        F + "movz x0, #:abs_g1?:v\nmovk x0, #:abs_g0_nc:v\nldr w0, [x0]\nret" + V, "", "_nc", "some parts"),
    "a pool word with two labels": ("arm", "a.s",
        F + "ldr r1, L\nldr r2, M\nbx lr\nM: ?\nL: .word v" + V, ".word 1", "", "another name"),
    "a pool word with an alias": ("aarch64", "a.s",
        F + "M = ?\nldr x1, L\nldr x2, M\nret\nL: .quad v\nret\nK: .quad 1" + V, "K", "L", "another name"),
    "a pool word below a label": ("arm", "a.s",
        F + "ldr r1, L\nadr r2, K\nldr r2, [r2, #?]\nbx lr\nL: .word v\nK: .word 1, 2" + V,
        "4", "-4", "beside it"),
    "a pool word in a wide load": ("aarch64", "a.s",
        F + "ldr x1, L\nldr ?, K\nret\nK: .quad 1\nL: .quad v" + V, "d0", "q0", "beside it"),
    "a repeated load from a pool": ("arm", "a.s",
        F + ".rept ?\nldr r1, L\n.endr\nbx lr\nL: .word v" + V, "1", "2", "by its place"),
    "a weak symbol": ("aarch64", "a.s",
        F + ".weak n\n?\nldr x0, =n\nret" + V, "", ".hidden n", "may be null"),
    "a formula": ("aarch64", "a.s",
        F + "O = 4\n? E, v+O\nldr x0, =E\nO = 8\nret" + V, ".set", ".eqv", "assembler variable"),
    "a callee that skips": ("aarch64", "a.s",
        F + "bl h\nldr x0, =v\nret\nh: add ?, #4\nret" + V, "x1, x1", "x30, x30", "follows its call"),
    "the same by its saved link": ("arm", "a.s",
        F + "bl h\nldr r0, =v\nbx lr\nh: push {r4, lr}\nldr r1, [sp, #?]\nldr r1, [r1]\npop {r4, pc}" + V,
        "8", "4", "follows its call"),
    "the same on x86": ("x86-64", "a.s",
        F + "call h\nmovl v, %eax\nret\nh: popq %rcx\n?\njmp *%rcx" + V,
        "nop", "addq $7, %rcx", "follows its call"),
    "a load into zero": ("riscv64", "a.s",
        F + "lw ?, v\nret\n.globl v\n.size v, 4" + V, "a0", "zero", "cannot hold"),
    "a call through a table": ("i386", "a.s",
        I386 + "movl $1, %edx\n?\ncall *v(,%eax,4)\nret" + V,
        "nop", "movl $2, %ecx\naddl %ecx, %edx", "no register is known"),
    "a value kept over such a call": ("x86-64", "a.s",
        F + "?\ncall *v(,%rdi,8)\naddq %r11, %rax\nret" + V,
        "nop", "movl $1, %r10d", "no register is known"),
    "such a call in NASM": ("i386", "a.asm",
        NASM + "mov edx, 1\n?\ncall [v + eax*4]\nret\n",
        "nop", "mov ecx, 2\nadd edx, ecx", "no register can be set"),
    "an argument that the PLT loses": ("aarch64", "a.s",
        F + "ldr x1, =v\nb h\n.globl h\nh: mov x0, ?\nret" + V,
        "x2", "x16", "through the PLT overwrites"),
    "the same in NASM": ("x86-64", "a.asm",
        "//- a.asm\nextern h\n" + NASM + "mov ?, 1\ncall h\nret\n//- b.asm\nglobal h\nh: ret\n",
        "rdi", "r11", "convention of its own"),
    "a pool, after many fixes": ("arm", "a.s",
        F + "ldr r2, =0x12345678\n.rept ?\n" + LOAD + ".endr\nbx lr" + V,
        "20", "200", "to its literal pool"),
    "a pool, past reserved space": ("arm", "a.s",
        F + "ldr r2, =0x12345678\n" + LOAD + "bx lr\n?\n.space 4076" + V,
        ".ltorg", "", "to its literal pool"),
    "a Thumb-1 branch": ("arm", "a.s",
        THUMB + ".arch ?\n" + F + "beq 1f\n" + LOAD * 30 + "1: bx lr" + V,
        "armv7-a", "armv6", "`beq` reaches only"),
    "a loop over repeated code": ("i386", "a.s",
        I386 + "1: addl v, %eax\n.rept ?\nnop\n.endr\nloop 1b\nret" + V,
        "2", "118", "`loop` reaches only"),
    "a word after Thumb code": ("arm", "a.s",
        THUMB + F + LOAD + "vldr s0, k\nbx lr\n?\nk: .word 1" + V,
        ".balign 4", "", "multiple of 4"),
    "padding in NASM": ("x86-64", "a.asm",
        NASM + "mov eax, [v]\nret\ntimes ? nop\n",
        "8", "8 - ($ - f)", "counts on where"),
    "an entry past a shrinking line": ("x86-64", "a.asm",
        NASM + "jmp g?\ng: mov eax, [v]\nret\n",
        "", " + 7", "counts bytes from `g`"),
    "a jump computed much later": ("x86-64", "a.s",
        F + "leaq 1f(%rip), %rcx\n" + "nop\n" * 40 + "?\njmp *%rcx\n1: movl v, %eax\nret" + V,
        "nop", "addq %rdi, %rcx", "computes an address"),
    "code that is read": ("x86-64", "a.s",
        F + "leaq g(%rip), %rax\n?\nret\ng: movl v, %eax\nret" + V,
        "call *%rax", "movl 3(%rax), %eax", "reads the bytes"),
    "code that is measured": ("i386", "a.s",
        I386 + "movl v, %eax\nret\nsize: .long ?" + V,
        "6", ". - f", "measured"),
    "a stretch within a routine that is measured": ("i386", "a.s",
        I386 + "?\na: popl %ecx\nmovl v, %eax\nb: leal b-a(%ecx), %edx\nret" + V,
        "call a", "pushl $0", "measured"),
    "data below the stack pointer, by an index": ("i386", "a.s",
        I386 + "movl $?, %ecx\nmovl $7, (%esp,%ecx,4)\nmovl v, %eax\nret" + V,
        "2", "-2", "below the stack pointer"),
    "a register that the command line may choose": ("x86-64", "a.S",
        "#if?\n#define SUM %ecx\n#endif\n" + F + "addl v(,%rdi,4), SUM\nret" + V,
        " 1", "ndef SUM", "another build"),
    "an offset that it may choose": ("aarch64", "a.S",
        "#if?\n#define K 4\n#endif\n" + F + ".extern far\nldr x1, =far+K\nret\n",
        " 1", "ndef K", "another `K`"),
    "a count that it may choose": ("i386", "a.S",
        "#if?\n#define N 1\n#endif\n" + I386 + "jecxz 9f\n.rept N\naddl v, %eax\n.endr\n9: ret" + V,
        " 1", "ndef N", "another `N`"),
    "a scale that it may choose": ("i386", "a.asm",
        "%if?\n%define K 4\n%endif\n" + NASM + "add eax, [v+ecx*K]\nret\n", " 1", "ndef K", "another value"),
    "a sum that may wrap": ("x86-64", "a.s",
        F + "?\nmovl (%rax), %eax\nret" + V, "leaq v(,%rdi,4), %rax", "leal v(,%rdi,4), %eax", "wrap"),
    "the same sum in NASM": ("x86-64", "a.asm",
        "bits 64\n" + NASM + "lea ?, [v+rdi*4]\nmov eax, [rax]\nret\n", "rax", "eax", "wrap"),
    "a table that heads code": ("x86-64", "a.s",
        F + "leaq t(%rip), %rax\nret\nt: .quad v\n?ret" + V, ".globl g\ng: ", "", "in front of code"),
    "a table that only another file can want": ("x86-64", "a.s",
        F + "leaq ?(%rip), %rax\nret\n.globl t\n.hidden t\nt: .quad v\n.globl g\ng: ret" + V,
        "t", "v", "in front of code"),
    "a table in a group": ("x86-64", "a.s",
        '.section .text.k,?\n.globl k\n.type k, @function\nk: leaq t(%rip), %rax\nret\nt: .quad v\n.text' + V,
        '"ax"', '"axG",@progbits,k,comdat', "discard"),
    "a file's part of a list": ("x86-64", "a.s",
        '.section .rodata.list,"a"\n?.quad v' + V, ".globl t\nt: ", "", "another part"),
    "a Thumb alias": ("arm", "a.s",
        THUMB + F + "ldr r1, =k\nbx r1\nh: bx lr\n? k, h\n", ".set", ".thumb_set", "Thumb bit"),
    "a forced short offset": ("i386", "a.asm",
        NASM + "mov ecx, [?esp+124]\nadd eax, [v]\nret\n", "", "byte ", "no room"),
    "a table in parts, with another between": ("x86-64", "a.s",
        '.section .rodata.a,"a"\ns: .quad v\n.section .rodata.b,"a"\nu: .quad ?\n'
        '.section .rodata.a,"a"\n.quad v\n.globl s, u' + V, "1", "v", "between the parts"),
    "the same parts in NASM": ("x86-64", "a.asm",
        "global s, u\nsection .rodata.a\ns: dq s\nsection .rodata.b\nu: dq ?\nsection .rodata.a\ndq 9\n",
        "1", "s", "between the parts"),
    "a table that goes on in another file": ("x86-64", "a.s",
        "//- a.s\n.section .rodata\n.globl s\ns: .quad v" + V + "//- b.s\n.section .rodata\n?.quad 9\n",
        "t: ", "", "go on in the part"),
    "data that `adr` has to reach": ("aarch64", "a.s",
        F + "? x1, s\nret\n.section .rodata\ns: .quad v" + V, "adrp", "adr", "out of the reach"),
    "a name that is set twice": ("x86-64", "a.s",
        ".data\n.set T, .\n.long 1\n" + F + "addl T(,%rdi,4), %eax\nret\n.data\n.set ?, .\n.long 2\n",
        "U", "T", "places in turn"),
    "code that a bare label ends": ("x86-64", "a.s",
        F + "movabsq $v, %rax\nret\n?g:" + V, "", ".globl g\n", "marks the end"),
    "a nameless part of plain `.rodata`": ("x86-64", "a.s",
        ".section .rodata\n?.quad v" + V, "t: ", "", "another part"),
    "code that C copies": ("aarch64", "a.s",
        "//- a.s\n" + F + "ldr x0, =v\nret" + V + "//- b.c\nextern ?;\n",
        "handler f", "char f[]", "copies them"),
    "the same at file scope": ("x86-64", "a.c",
        'extern ?;\nasm("g: movl v, %eax; ret; .data; v: .long 1; .text");\n',
        "int g(void)", "char g[]", "copies them"),
    "a pointer to code that is added to": ("x86-64", "a.s",
        F + "movq p(%rip), %rcx\n?\njmp *%rcx\ng: movl v, %eax\nret" + V + "p: .quad g\n",
        "nop", "addq %rdi, %rcx", "computes with a pointer"),
    "a stretch that C copies": ("x86-64", "a.s",
        "//- a.s\n" + F + "movq v, %rax\nret\n.globl e\ne:\n.globl g\ng: ret" + V
        + "//- b.c\nextern char ?[];\n",
        "other", "e", "copies them"),
    "a table that C ends elsewhere": ("x86-64", "a.s",
        "//- a.s\n.section .rodata\n.globl t\nt: .quad v" + V
        + "//- b.c\nextern long t[], e[];\nlong n(long *p) { return ? - t; }\n",
        "p", "e", "move along"),
    "a `%define` named like an instruction": ("i386", "a.asm",
        "%define ? db 0xc9, 0xc3\n" + NASM + "push ebp\nmov eax, [v]\npop ebp\nretn\n",
        "done", "ret", "name of a macro"),
    "a large offset": ("aarch64", "a.s",
        F + "ldr x0, =v + ?\nret" + V,
        "8", "0x100000000", "too large"),
    "the same offset in NASM": ("x86-64", "a.asm",
        NASM + "mov rax, v + ?\nret\n",
        "8", "0x100000000", "too large"),
    "large data": ("x86-64", "a.s",
        F + "movabsq $z, %rax\nret\n.bss\n.space ?\nz: .space 4\n",
        "16", "0x90000000", "large data"),
    "a high half that is read": ("riscv64", "a.s",
        F + "lui a3, %hi(v)\naddi a4, a3, %lo(v)\nmv a0, ?\nret" + V,
        "a4", "a3", "first part of the address"),
    "a page that is handed back": ("aarch64", "a.s",
        "//- a.s\n" + F + "adrp x3, e\nldr w0, [x3, :lo12:e]\nret\n"
        "//- b.s\nh: bl f\n?\nldr w1, [x3, :lo12:e]\nret\n",
        "adrp x3, e", "nop", "high half"),
    "a macro named like an instruction": ("aarch64", "a.s",
        ".macro ? a, b, c\n.endm\n" + F + "ldr x0, =v\nret" + V,
        "plus", "add", "name of a macro"),
    "the same for the preprocessor": ("x86-64", "a.S",
        "#define ? 1\n" + F + "movl v, %eax\nret" + V,
        "RIP", "rip", "name of a macro"),
    "data below the stack pointer": ("i386", "a.s",
        I386 + "movl %esp, %ecx\n?\nmovl $9, -4(%ecx)\nmovl v, %eax\naddl -4(%ecx), %eax\n"
        "movl %ecx, %esp\nret" + V,
        "subl $4, %esp", "nop", "below the stack pointer"),
    "a table that ends in another file": ("x86-64", "a.s",
        ".section .rodata\nt: .quad v\n" + F + "leaq t(%rip), %rax\nmovq e@GOTPCREL(%rip), %rcx\n?\nret" + V,
        "movq %rax, (%rcx)", "subq %rax, %rcx", "would not move along"),
    "an address cut short much later": ("x86-64", "a.s",
        F + "movq $v, %rax\n" + "nop\n" * 250 + "movl (?), %eax\nret" + V,
        "%rax", "%eax", "only 32 bits"),
    "an address that is stored and cut short": ("x86-64", "a.s",
        F + "movq $v, %rax\npushq %rax\nmov (%rsp), ?\npopq %rax\nmovl 4(%rcx), %eax\nret" + V,
        "%rcx", "%ecx", "only 32 bits"),
    "half of an address on AArch64": ("aarch64", "a.s",
        F + "ldr x1, =v\nmov ?\nldr w0, [x2]\nret" + V,
        "x2, x1", "w2, w1", "only 32 bits"),
    "a value kept over the PLT": ("aarch64", "a.s",
        F + "mov ?, 5\nbl h\nadd x0, x0, ?\nbrk 0\n.globl h\nh: ldr x0, =v\nret" + V,
        "x19", "x10", "through the PLT overwrites"),
    "an IT that is written as a number": ("arm", "a.s",
        THUMB + F + ".inst.n ?\nnop\n" + LOAD + "bx lr" + V,
        "0xbf00", "0xbf04", "its condition"),
    "a jump that is written as a number": ("i386", "a.s",
        I386 + ".byte ?\nnop\naddl v, %eax\nret" + V,
        "0x0f, 0x31", "0x74, 7", "may be a jump"),
    "a jump table that is read from its jump": ("arm", "a.s",
        ".arm\n" + F + "6: ldr pc, [pc, r0, lsl #2]\nnop\n.word 1f\n1: ?\nbx lr\n",
        "bne 6b", "ldr r2, 6b+8", "also read the table"),
    "a case that jumps through the table again": ("aarch64", "a.s",
        F + "adr x2, 7f\nldr x3, [x2, x0, lsl #3]\nbr x3\n7: .quad 1f\n1: mov x4, ?\nldr x3, [x4]\nbr x3",
        "x1", "x2", "go on to read"),
    "a jump table with two jumps": ("arm", "a.s",
        ".arm\n" + F + "adr r2, 7f\nldrlo pc, [r2, r0, lsl #2]\nldr pc, [?]\n7: .word 1f\n1: bx lr\n",
        "r1", "r2", "go on to read"),
    "a jump table as an index": ("arm", "a.s",
        ".arm\n" + F + "adr r2, 7f\nldr r3, [r0, ?]\nldr pc, [r2, r0]\n7: .word 1f\n1: bx lr\n",
        "r1", "r2", "go on to read"),
    "a table of calls that is read on the way back": ("arm", "a.s",
        ".arm\n" + F + "adr r4, 7f\nmov lr, pc\nldr pc, [r4, r0]\nldr pc, [?]\n7: .word 1f\n1: bx lr\n",
        "r5", "r4", "go on to read"),
    "a jump table whose address may be replaced": ("arm", "a.s",
        ".arm\n" + F + "adr r2, 7f\nldmeq r3, {?}\nldr pc, [r2, r0]\n7: .word 1f\n1: bx lr\n",
        "r1", "r2", "by its place"),
    "a second jump from the PC": ("arm", "a.s",
        ".arm\n" + F + "ldrlo pc, [pc, r0, lsl #2]\nldr pc, [?, #0]\n.word 1f\n1: bx lr\n",
        "r1", "pc", "counting from the PC"),
    "an index that is subtracted": ("arm", "a.s",
        ".arm\n" + F + "adr r2, 7f\nldr pc, [r2, ?r0]\n7: .word 1f\n1: bx lr\n", "", "-", "may not suit"),
    "a jump table after a string": ("aarch64", "a.s",
        F + 'adr x2, 7f\nldr x3, [x2, x0]\nbr x3\n.asciz "ab"\n?\n7: .quad 1f\n.balign 4\n1: ret\n',
        ".balign 8", "", "may not be aligned"),
    "half of an address under another name": ("aarch64", "a.s",
        "page .req ?\n" + F + "movz x1, :abs_g1:v\nmov x0, page\nmovk x1, :abs_g0_nc:v\nret" + V,
        "x2", "x1", "also used"),
    "an alias that may be either register": ("arm", "a.s",
        ".if ?\nt .req r1\n.else\nt .req sp\n.endif\n" + F + "ldr t, =v\nbx lr" + V,
        "1", "WIDE", "stands for"),
    "a switch with the name of one of the macros": ("i386", "a.asm",
        NASM + "%ifdef ?\ninc eax\n%endif\nadd eax, [v]\nret\n", "PIC_MODE", "PIC_ELF32", "its own use"),
    "a default in capitals": ("i386", "a.asm",
        "%IFNDEF OPEN\n%DEFINE OPEN 4\n%ENDIF\n" + NASM + "mov eax, [v+ecx*?]\nret\n",
        "4", "OPEN", "another value"),
    "a jump table with a second label": ("arm", "a.s",
        ".arm\n" + F + "ldr pc, [pc, r0, lsl #2]\nnop\n.word 1f\n?.word 1f\n1: bx lr\n",
        "", "rest: ", "may go on"),
    "a variable that changes its symbol": ("i386", "a.s",
        "p = v\n" + I386 + "movl p, %eax\n?\nret" + V,
        "q = e", "p = e", "assembler variable"),
    "a table whose length is taken": ("x86-64", "a.s",
        F + "leaq t(%rip), %rax\nmovl $?, %edx\nret\nt: .quad v\ne:" + V,
        "8", "(e - t) / 8", "where the table lies"),
    "a page that may be the result": ("aarch64", "a.s",
        "//- a.s\n" + F + "adrp x0, v\nstr w1, [x0, :lo12:v]\nret\n//- b.c\n? f(void);\n",
        "void", "long", "not declared `void`"),
    "code that is handed to a routine": ("x86-64", "a.s",
        F + "leaq g(%rip), %rsi\njmp ?@PLT\ng: movl v, %eax\nret" + V,
        "signal", "checksum", "reads the bytes"),
}
# fmt: on


@pytest.mark.parametrize("is_safe", [True, False])
@pytest.mark.parametrize("case", PAIRS)
def test_pair(findings, case, is_safe):
    target, name, text, safe, unsafe, doubt = PAIRS[case]
    first, *_ = findings(
        text.replace("?", safe if is_safe else unsafe), f"--target {target} --link shared", name
    )
    assert any(fix["safe"] for fix in first["fixes"]) is is_safe, first["help"]
    assert is_safe or doubt in first["help"]


BUSY = "movl $1, %ecx\nmovl $2, %edx\naddl v, %eax\n?\naddl v, %eax\naddl %ecx, %eax\naddl %edx, %eax\n"
ADDS = I386 + "addl v, %eax\naddl v, %eax\n"
HIDDEN = "//- a.s\n.hidden f_c\n" + re.sub(r"\bf\b", "f_c", ADDS) + "ret" + V

# As above, for i386, where both are fixed: the last text is in the fixed file only for the first of the two.
# fmt: off
WAYS = {
    "a value that only the callee can read": (
        I386 + "movl $1, %eax\n?\nmovl v, %edx\naddl v, %edx\ncall h\nret" + V,
        "nop", "movl $3, %ecx", "pc_ecx"),
    "a build with -mregparm": (
        "//- a.s\n" + ADDS + "ret" + V + "//- Makefile\nCFLAGS = ?\n", "-O2", "-mregparm=3", "pc_ecx"),
    "a build with -fcall-saved": (
        "//- a.s\n" + ADDS + "ret" + V + "//- Makefile\nCFLAGS = ?\n", "-O2", "-fcall-saved-ecx", "pc_ecx"),
    "a slot that is found from %ebp": (
        F + "pushl %ebp\nmovl %esp, %ebp\n" + BUSY.replace("?", "pushl %eax\naddl ?(%ebp), %eax")
        + "addl $4, %esp\npopl %ebp\nret" + V,
        "8", "-4", "%ebx"),
    "a return to a pushed label": (
        F + "movl $1, %ecx\naddl v, %eax\npushl $h\nret\nh: addl ?, %eax\nret" + V,
        "%ecx", "%edx", "pc_edx"),
    "a callee that uses the register": (
        F + BUSY.replace("?", "pushl %eax\ncall h\naddl $4, %esp\nxorl %ecx, %ecx")
        + "ret\nh: incl ?\nret" + V,
        "%eax", "%ebx", "@GOTOFF(%ebx)"),
    "an alias": (HIDDEN + ".globl g\ng = ?\n", "v", "f_c", "pc_ecx"),
    "a name that a macro builds": (
        HIDDEN + "//- b.s\n.macro go n\ncall f_\\n\n.endm\ngo ?\n", "d", "c", "pc_ecx"),
    "a call through its pointer": (
        HIDDEN + ".globl p\np: .long ?\n//- b.s\ncall *(%eax)\n", "0", "f_c", "pc_ecx"),
    "a section after the return": (ADDS + "ret; ?" + V, ".size f, .-f", ".data", ".Lget_pc"),
    "a difference of labels": (
        I386 + "addl e+?, %eax\nret" + V + "w: .long 1\n.hidden e\ne: .long 2\n",
        "4", "(w-v)", "addl e@GOTOFF"),
    "a table's alignment": (
        ADDS + "movl t, %eax\nret\n.p2align ?\nt: .long v\n.text" + V, "4", "2", ".balign 16"),
}
# fmt: on


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("case", WAYS)
def test_way(fixed, case, is_first):
    text, first, second, sign = WAYS[case]
    result = fixed(text.replace("?", first if is_first else second), "--target i386 --link shared", "a.s")
    result = result if isinstance(result, str) else result["a.s"]
    assert (sign in result) is is_first, result
    assert "GOT" in result or "1b" in result


def test_an_alias_keeps_the_value_that_a_variable_had(fixed):
    text = fixed(F + "P = v\nA = P+4\nP = f\nldr x0, =A\nret" + V, "--target aarch64", "a.s")
    assert "adrp x0, v+4" in text


def test_the_recheck_notices_a_repeated_label():
    label = Line("a:", frozenset(), frozenset(), ".text")
    twice = (label, label._replace(is_duplicate=True))
    assert difference((label,), twice) == "a:"
    assert difference(twice, twice) is None


def test_a_label_with_a_leading_zero_is_taken(fixed):
    assert "\n1:" not in (text := fixed(F + "beq 01f\n" + LOAD + "01: bx lr" + V, "--target arm", "a.s"))
    assert "2:" in text


def test_each_numbered_table_keeps_its_own_address(fixed):
    use = ".pushsection .rodata\n1: .long 1, 2\n.popsection\naddl 1b(,%rdi,4), %eax\n"
    text = fixed(f".macro add_one\n{use}.endm\n" + F + "add_one\nadd_one\nret\n", "--target x86-64", "a.s")
    assert text.index("1b(%rip)") < text.index(".endm")


@pytest.mark.parametrize(("last", "is_free"), [("nop", True), ("pushl %eax", False)])
def test_a_return_may_be_a_jump_that_takes_every_register(fixed, last, is_free):
    code = f"movl $7, %ecx\nmovl $9, %edx\naddl v, %eax\n{last}\nret"
    text = fixed(I386 + code + V, "--target i386", "a.s")
    assert "addl v," not in text and (text.count("pushl") - last.count("pushl") == 1) is is_free


def test_the_thunk_goes_past_a_comment(fixed):
    text = fixed(ADDS + "ret /* a\nb */" + V, "--target i386", "a.s")
    assert "b */\n\n.Lget_pc" in text


@pytest.mark.parametrize(
    "added",
    [
        Line("call .Lx", frozenset(), frozenset(), ".text", True, frozenset([".Lx"])),
        Line("ret", frozenset(), None, ".data", True),
    ],
)
def test_the_recheck_notices_a_stray_line(added):
    old = Line("nop", frozenset(), None, ".text", True)
    assert difference((old,), (old, added)) == added.text
    assert difference((old,), (old, added._replace(section=".text", undefined=frozenset()))) is None
    assert difference((old,), (old._replace(section=".text.other"),)) == "nop"


def test_a_dropped_half_takes_its_line_along(fixed):
    text = fixed(F + "\tlui a0, %hi(v)\n\taddi a0, a0, %lo(v)\n\tret" + V, "--target riscv64", "a.s")
    assert text == F + "\tlla a0, v\n\tret" + V


def test_a_dropped_half_takes_its_separator_along(fixed):
    code = "lui %0, %%hi(v); addi %0, %0, %%lo(v); nop"
    text = f'static int v;\nint *f(void) {{ int *p; asm("{code}" : "=r"(p)); return p; }}\n'
    assert '"mv %0, %[v]; nop"' in fixed(text, "--target riscv64")


def test_advice_for_a_conditional_load_leaves_the_it_block(findings):
    (finding,) = findings(THUMB + F + "it eq\nldreq r0, =v\nbx lr" + V, "--target arm", "a.s")
    assert "out of any IT block" in finding["help"]


LAZY = {
    "a.s": F + "jmp *p\ng: pushl %ebx\nmovl $1, %eax\ncpuid\npopl %ebx\nmovl $h, p\njmp *p\nh: ret\n"
    ".data\np: .long g\n",
    "a.asm": "global f\nf: jmp [p]\ng: push ebx\nmov eax, 1\ncpuid\npop ebx\nmov dword [p], h\njmp [p]\n"
    "h: ret\nsection .data\np: dd g\n",
}


@pytest.mark.parametrize("name", LAZY)
def test_a_pointer_that_may_change_is_no_jump_table(fixed, name):
    """Its first value leads to an endless loop, in which every register would seem free."""
    assert not re.search(r"e[sd]i\b", fixed(LAZY[name], "--target i386 --link shared", name))


@pytest.mark.parametrize(("test", "is_guarded"), [("#if 1", False), ("#ifdef __x86_64__", True)])
def test_a_file_that_tests_the_width_serves_both_in_any_folder(fixed, test, is_guarded):
    code = f"{test}\nmovl %edi, %eax\n#else\nmovl 4(%esp), %eax\n#endif\naddl v, %eax\nret"
    text = fixed(F + code + V, "--target x86-64", "x86_64/a.S")
    assert "v(%rip)" in text and ("addl v, %eax" in text) is is_guarded


@pytest.mark.parametrize(
    ("parameters", "fits"),
    [
        ("int a, struct regs *r", True),
        ("void (*each)(int, int), char text[]", True),
        ("double x", True),
        ("void", True),
        ("int a, int b, int c", False),
        ("int a, long long b", False),
        ("long double x", False),
        ("struct regs r", False),
        ("regs_t r", False),
        ("int count, ...", False),
    ],
)
def test_nothing_is_saved_among_the_arguments_of_a_callee(fixed, parameters, fits):
    code = F + "pushl %eax\npushl %ecx\nincl v\nincl v\ncall h\ndecl v\naddl $8, %esp\nret" + V
    tree = f"//- a.s\n{code}//- b.c\nint h({parameters});\nint g(void) {{ return h(1, 2, 3); }}\n"
    result = fixed(tree, "--target i386 --link shared", "a.s")
    result = result if isinstance(result, str) else result["a.s"]
    assert "GOT" in result
    assert ("leal -12(%esp), %esp" in result) is fits


@pytest.mark.parametrize(("before", "is_fixed"), [("nop", True), (".word 1f", False)])
def test_a_jump_table_may_start_before_its_jump(fixed, before, is_fixed):
    code = f"b 6f\n{before}\n6: ldr pc, [pc, r0, lsl #2]\nnop\n.word 1f\n1: bx lr\n"
    assert ("add pc" in fixed(".arm\n" + F + code, "--target arm --link shared", "a.s")) is is_fixed


@pytest.mark.parametrize(
    ("section", "body", "is_reused"),
    [
        (".text", "", True),
        (".text", "addl $_GLOBAL_OFFSET_TABLE_, %edx\n", False),
        ('.section .text.h,"axG",@progbits,h,comdat', "", False),
    ],
)
def test_a_routine_is_not_taken_for_a_thunk_by_its_name(fixed, section, body, is_reused):
    thunk = f"{section}\nh: call .Lget_pc_edx\nret\n.Lget_pc_edx:\nmovl (%esp), %edx\n{body}ret\n"
    code = F + "movl 4(%esp), %ecx\nmovl v(,%ecx,4), %eax\naddl v, %eax\naddl %ecx, %eax\nret" + V
    text = fixed(thunk + "pushl %ebx\nret\n" + code, "--target i386 --link shared", "a.s")
    assert "v@GOTOFF(%edx" in text
    assert (text.count("call .Lget_pc_edx\n") == 2) is is_reused


def test_an_alias_of_a_register_keeps_its_spelling_and_a_label_its_name(fixed):
    code = "ptr .req x1\nagain .req w2\n" + F + "again:\nldr ptr, =v\nsubs again, again, 1\nb.ne again\nret"
    assert "adrp ptr, v\nadd ptr, ptr, :lo12:v\nsubs again" in fixed(code + V, "--target aarch64", "a.s")
