"""Assembly that a fix could break, each beside a near twin that is still fixed."""

import pytest

F = ".text\n.globl f\n.type f, %function\nf:\n"
V = "\n.data\nv: .long 5\n"
THUMB = ".syntax unified\n.thumb\n"
NASM = "section .data\nv: dd 5\nsection .text\nglobal f:function\nf:\n"
I386 = F + "pushl %ebx\npopl %ebx\n"  # which no other target takes
LOAD = "ldr r1, =v\nldr r0, [r1]\n"

# The target, the file, its text, what `?` is where the fix is safe and where it is not, and the doubt.
# fmt: off
PAIRS = {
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
        "//- a.s\n" + F + "movq v, %rax\nret\n.globl e\ne:" + V + "//- b.c\nextern char ?[];\n",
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
