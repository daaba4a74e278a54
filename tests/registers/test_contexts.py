"""Where a finding points, and how the build, the function and the kind of file change it."""

import pytest

PUSH = '"pushq %%rax; popq %%rax" :'
LOCAL_AFTER_PUSH = '"pushl %%ebx; incl %0; popl %%ebx" : "+m"(x)'


def test_each_finding_points_at_the_instruction_to_blame(expect):
    expect(
        r"""
        int shut(int file, int *p) {
            int result = 6, copy;
            __asm__("pushl %%ebx; movl %2, %%ebx\n"
            //                    ^^^^^^^^^^^^^^ warning shifted-stack-operand
                    "movl %%ebx, %1; popl %%ebx\n"
            //                       ^^^^^^^^^^ warning operand-overwritten
                    "again: movl $0, %%ecx; incl %%ecx\n"
            //       ^^^^^ warning duplicate-label
            //              ^^^^^^^^^^^^^^ warning undeclared-clobber
                    "movl $0, (%%esi); movl $0, 4(%%esi)"
            //       ^^^^^^^^^^^^^^^^ warning undeclared-memory
                    : "+a"(result), "=&r"(copy) : "m"(file), "S"(p));
            return result + copy;
        }
        """,
        "--target i386 --select all",
    )


def test_a_file_scope_routine_follows_the_calling_convention(expect):
    expect(
        r"""
        __asm__(".globl twice; twice: pushq %rbx; leaq (%rdi,%rdi), %rax; movq %rax, (%rsi); popq %rbx; ret");
        __attribute__((naked)) void stub(void) { __asm__("entry: pushq %rax; movl $1, %ecx; popq %rax"); }
        """,
        "--target x86-64",
    )


def test_only_an_exported_routine_is_known_to_lack_the_got(expect):
    expect(
        r"""
        extern int gain;
        __asm__(".globl open; open: movl gain@GOT(%ebx), %eax; ret\n"
        //                               ^^^^ warning got-misuse
                "inner: movl gain@GOT(%ebx), %eax; ret\n"
                ".globl shut; .hidden shut; shut: movl gain@GOT(%ebx), %eax; ret\n"
                ".globl good; good: call pc; addl $_GLOBAL_OFFSET_TABLE_, %ecx\n"
                "movl gain@GOT(%ecx), %eax; ret\n"
                "pc: movl (%esp), %ecx; ret");
        """,
        "--target i386",
    )


def test_variables_bound_to_registers_declare_them(expect):
    expect(
        r"""
        long call(long n, long d) {
            register long r10 __asm__("r10") = d;
            __asm__("incq %%r10" : "+r"(r10));
            __asm__("incq %%r10" : : "r"(r10));
            //       ^^^^^^^^^^ warning undeclared-clobber
            return n + r10;
        }
        """,
        "--target x86-64",
    )


@pytest.mark.parametrize(("register", "count"), [("rsp", 0), ("%rsp", 0), ("r12", 1)])
def test_a_global_variable_may_declare_the_stack_pointer(findings, register, count):
    source = f'register long sp asm("{register}"); void f(void) {{ asm("call g" : "+r"(sp)); }}'
    assert len(findings("red-zone", source, "--target x86-64 --select all")) == count


def test_a_goto_label_is_an_exit(expect):
    expect(
        r"""
        int test(int x) {
            __asm__ goto("movl %%ebx, %%edi; movl %0, %%ebx; jz %l1; movl %%edi, %%ebx"
            //                               ^^^^^^^^^^^^^^ warning undeclared-clobber
                         : : "a"(x) : "edi" : out);
            return 0;
        out:
            return 1;
        }
        """,
        "--target i386",
    )


def test_clobbers_from_an_undefined_macro_may_be_complete(piclint, write):
    write("a.c", '#include "missing.h"\nvoid f(void) { __asm__("movl $1, %%ecx" ::: CLOBBERS); }')
    assert piclint("check", "--target", "i386", "--format", "json").json["findings"] == []


@pytest.mark.parametrize(("colon", "count"), [("", 0), (":", 1)])
def test_basic_asm_in_an_unused_macro_may_be_for_file_scope(findings, colon, count):
    source = f'#define START __asm__(".globl _start; _start: nop" {colon});\n'
    assert len(findings("duplicate-label", source, "--target i386 --select all", name="a.h")) == count


def test_a_label_that_c_refers_to_is_meant_to_be_single(expect):
    expect('extern char resume; void *f(void) { __asm__("resume: nop"); return &resume; }', "--target x86-64")


@pytest.mark.parametrize(
    ("rule", "target", "statement", "flags", "fires"),
    [
        ("red-zone", "x86-64", PUSH, "-O2", True),
        ("red-zone", "x86-64", PUSH, "-mno-red-zone", False),
        ("red-zone", "x86-64", PUSH, "-mno-red-zone -mred-zone", True),
        ("shifted-stack-operand", "i386", LOCAL_AFTER_PUSH, "-m32 -O2", True),
        ("shifted-stack-operand", "i386", LOCAL_AFTER_PUSH, "-m32 -O2 -fno-omit-frame-pointer", False),
        ("got-misuse", "i386", '"call helper@PLT" :', "-m32 -fPIC", True),
        ("got-misuse", "i386", '"call helper@PLT" :', "-m32 -fno-pic", False),
    ],
)
def test_the_compile_command_decides(verdict, database, rule, target, statement, flags, fires):
    database(flags)
    assert bool(verdict(rule, target, statement, "-p .")) == fires


def test_a_pointer_may_lead_to_the_stack_once_inlined(verdict):
    statement = '"pushl %%esi; incl %0; popl %%esi" : "+m"(*p)'
    assert "inlined" in verdict("shifted-stack-operand", "i386", statement, prefix="static inline")
    assert verdict("shifted-stack-operand", "i386", statement) == ""


def test_an_assembly_file_is_followed_like_file_scope_asm(expect):
    expect(
        """
        .globl good, bad
        good: pushl %ebx; call 1f
        1:    popl %ebx; addl $_GLOBAL_OFFSET_TABLE_+[.-1b], %ebx
              call helper@PLT; popl %ebx; ret
        bad:  call 1f
        1:    popl %ecx; addl $_GLOBAL_OFFSET_TABLE_, %ecx
        //               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ error got-misuse
              movl gain@GOT(%ecx), %eax; ret
        """,
        "--target i386",
        name="a.s",
    )
