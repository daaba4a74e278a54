"""Symbolic constraints, extended asm at file scope, and APX."""

import pytest

from support.tools import compiler, need, run

LIBRARY = "--target x86-64 --link shared"


@pytest.mark.parametrize(
    ("target", "template"),
    [
        ("x86-64", "incl %p0(%%rip)"),
        ("x86-64", "incl %a0"),
        ("x86-64", "incl %p0"),
        ("x86-64", "pushq %p0@GOTPCREL(%%rip)"),
        ("i386", "incl %p0"),
        ("i386", "incl %a0"),
        ("i386", "incl %p0@GOTOFF(%%ebx)"),
    ],
)
@pytest.mark.parametrize("storage", ["", "static"])
def test_ws_against_the_linker(piclint, write, tmp_path, target, template, storage):
    write(
        "a.c", f'{storage} int g; void f(void) {{ __asm__ volatile("{template}" :: "Ws"(&g) : "memory"); }}'
    )
    run(*compiler("clang", target), "-fPIC", "-c", "a.c", cwd=tmp_path)
    need("ld.lld-19")
    command = [*compiler("clang", target), "-fuse-ld=lld", "-shared", "-nostdlib", "-Wl,-z,text", "a.o"]
    link = run(*command, cwd=tmp_path, check=False)
    rules = "absolute-address,preemptible-reference,symbolic-immediate"
    outcome = piclint("check", "--target", target, "--link", "shared", "--select", rules)
    assert outcome.status == bool(link.returncode), outcome.out + link.stderr


def test_operands_at_file_scope(expect):
    expect(
        r"""
        int shared; static int own; void entry(void), other(void); extern int table[];
        __asm__(".globl %cc0; .type %cc0, @function; %cc0: movl %cc1(%%rip), %%ebx; movl $%c2, %%ecx\n"
                "movq %cc3@GOTPCREL(%%rip), %%rax; call %cc4@PLT; ret; .size %cc0, . - %cc0"
                :: ":"(entry), "-s"(&own), "i"(4), "-i"(&shared), "-s"(other));
        __asm__(".data; %cc[name]: .quad %cc1; .text" :: [name] ":"(&table), "-s"(&shared));
        __asm__("plain: movl %0, %%ebx; ret" :: "i"(sizeof(int)));
        __asm__("leaq %cc0(%%rip), %%rax" :: "-s"(&shared));
        //                                         ^^^^^^ error preemptible-reference
        __asm__(".quad %cc0" :: "-s"(&own));
        //                            ^^^ error read-only-pointer
        """,
        LIBRARY,
    )


@pytest.mark.parametrize(("target", "line"), [("aarch64", "adrp x0, %cc0"), ("riscv64", "lla a0, %cc0")])
def test_any_symbol_on_other_targets(expect, target, line):
    expect(
        f"""
        int shared; static int own;
        __asm__("{line}" :: "-s"(&own));
        __asm__("{line}" ::
                "-s"(&shared));
        //            ^^^^^^ error preemptible-reference
        """,
        f"--target {target} --link shared",
    )


def test_a_message_spells_an_operand_as_the_template_does(piclint, write):
    write("a.c", 'void g(void); void f(void) { __asm__("%cc0: nop" :: "-s"(g)); }')
    out = piclint("check", "--select", "all", *LIBRARY.split()).out
    assert "`%cc0`" in out and "\u27e6" not in out


def test_apx(expect):
    expect(
        r"""
        int g;
        long f(long x, long y, long *p) {
            long r;
            __asm__("movq %1, %%r16; addq %%r16, %0" : "+r"(x) : "r"(y) : "r16");
            __asm__("addq %%r16, %%r17, %%r18; movl (%%r20,%%r31,4), %%r21d" ::: "r18", "r21", "memory");
            __asm__("addq %1, %2, %0" : "=r"(r) : "r"(x), "r"(y));
            __asm__("%{nf%} subq %1, %2, %0" : "=jr"(r) : "jR"(x), "r"(y));
            __asm__("negq %1, %0" : "=r"(r) : "r"(x));
            __asm__("shlq $3, %1, %0" : "=r"(r) : "jm"(*p));
            __asm__("ccmpeq %{dfv=of,cf%} %0, %1" :: "r"(x), "r"(y));
            __asm__("setzue %b0; cfcmovbq %1, %0" : "=&r"(r) : "r"(x));
            __asm__("subq $128, %%rsp; push2 %%rbx, %%r12; xorl %%ebx, %%ebx; pop2 %%r12, %%rbx\n"
                    "addq $128, %%rsp" ::: "cc");
            __asm__("addl g, %k1, %k0" : "=r"(r) : "r"(x) : "memory");
            //            ^ error absolute-address
            return r;
        }
        """,
        LIBRARY,
    )


def test_apx_without_suffixes_needs_its_flag(expect):
    expect(
        """
        long f(long x) { __asm__("add %1, %1, %0; neg %0, %0" : "=r"(x) : "r"(x)); return x; }
        //- compile_commands.json
        [{"directory": ".", "file": "a.c", "command": "x86_64-linux-gnu-gcc-14 -mapxf -fPIC -c a.c"}]
        """
    )
