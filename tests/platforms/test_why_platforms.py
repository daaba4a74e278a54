"""`piclint why` traces each message to its line. The real tool makes the log wherever Debian has it."""

import pytest

from support.tools import need, run

MAC, ARM_MAC, WINDOWS = "x86_64-apple-macos12", "arm64-apple-macos12", "x86_64-w64-mingw32"
GCC, ARM_GCC = "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"


def unit(declaration, template):
    """The asm is on line 3."""
    return f'{declaration}\nvoid f(void) {{\n    __asm__ volatile("{template}");\n}}\n'


@pytest.fixture
def tool(tmp_path):
    """Runs a command, and returns what it printed."""

    def invoke(command):
        name, *words = command.split()
        done = run(name if name.startswith("./") else need(name), *words, cwd=tmp_path, check=False)
        return done.stdout + done.stderr

    return invoke


@pytest.fixture
def traced(piclint, write):
    def invoke(log):
        causes = piclint("why", write("build.log", log), "--format", "json").json["causes"]
        assert all(cause["cause"] != "untraced" for cause in causes), (log, causes)
        return {(c["cause"], f["rule"], f["path"], f["line"]) for c in causes for f in c["findings"]}

    return invoke


@pytest.mark.parametrize(
    ("target", "code", "rule"),
    [(MAC, "incl _ticks", "absolute-address"), (ARM_MAC, "adrp x0, _ticks", "invalid-asm")],
)
@pytest.mark.parametrize("name", ["a.c", "a.S"])
def test_clang_for_mach_o(tool, traced, write, target, code, rule, name):
    write(
        name,
        unit("int ticks;", code) if name == "a.c" else f".globl _f\n_f:\n{code}\n.data\n_ticks: .long 0\n",
    )
    write("other.c", unit("int tocks;", code.replace("ticks", "tocks")))
    assert traced(tool(f"clang-19 --target={target} -c {name}")) == {("assembly", rule, name, 3)}


def test_nasm_for_mach_o(tool, traced, write):
    write("a.asm", "bits 64\nsection .text\nmov eax, [table]\nsection .data\ntable: dd 0\n")
    assert traced(tool("nasm -f macho64 a.asm")) == {("assembly", "absolute-address", "a.asm", 3)}


@pytest.mark.parametrize("declaration", ["int ticks;", "static int ticks __attribute__((used));"])
def test_mingw(tool, traced, write, declaration):
    write("a.c", unit(declaration, "incl ticks"))
    tool(f"clang-19 --target={WINDOWS} -c a.c")
    assert traced(tool(f"{WINDOWS}-ld -shared a.o")) == {("assembly", "absolute-address", "a.c", 3)}


def test_free_pascal(tool, traced, write):
    head = "unit u; {$asmmode att} interface var g: longint; procedure p;"
    write("u.pas", f"{head}\nimplementation procedure p; assembler; asm\n  movl g,%eax\nend; end.\n")
    assert traced(tool("fpc -Cg u.pas")) == {("assembly", "absolute-address", "u.pas", 3)}


@pytest.mark.parametrize(
    "log",
    [
        "ld: illegal text-relocation to '_ticks' in b.o from '_f' in a.o for architecture x86_64",
        "Illegal text-relocations:\n  text-relocation in '_f'+0x6 (/build/obj/a.o) to '_ticks'\n"
        "ld: Found illegal text-relocations",
    ],
)
def test_apples_linker(traced, write, log):
    write("a.c", unit("extern int ticks;", "movabsq $_ticks, %rax"))
    assert traced(log) == {("assembly", "absolute-address", "a.c", 3)}


def test_microsofts_linker(traced, write):
    write("a.c", unit("int ticks;", "incl ticks"))
    log = "a.c.obj : error LNK2017: 'ADDR32' relocation to 'ticks' invalid without /LARGEADDRESSAWARE:NO"
    assert traced(log) == {("assembly", "absolute-address", "a.c", 3)}


@pytest.mark.parametrize(
    "log",
    [
        'java.lang.UnsatisfiedLinkError: dlopen failed: "/data/app/lib/x86/liba.so" has text relocations',
        "E/linker: /data/app/lib/x86/liba.so: has text relocations",
    ],
)
def test_androids_loader(tool, traced, write, log):
    write("a.c", unit("int ticks;", "incl ticks"))
    tool("i686-linux-gnu-gcc -g -fPIC -shared a.c -o liba.so")
    assert traced(log) == {("assembly", "absolute-address", "a.c", 3)}


# As SELinux does, this keeps the process from making patched code executable again.
CONFINED = """
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
int main(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ, PROT_READ | PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {6, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        puts("no seccomp");
    else if (!dlopen("./liba.so", RTLD_NOW))
        puts(dlerror());
}
"""


def test_a_loader_that_cannot_protect_the_code_again(tool, traced, write):
    write("a.c", unit("int ticks;", "movabsq $ticks, %rax"))
    write("main.c", CONFINED)
    tool(f"{GCC} -g -fPIC -shared a.c -o liba.so")
    tool(f"{GCC} main.c -o main")
    if "no seccomp" in (log := tool("./main")):
        pytest.skip("the kernel has no seccomp filters")
    assert "cannot restore segment prot" in log
    assert traced(log) == {("assembly", "absolute-address", "a.c", 3)}


def test_the_loaders_overflow(tool, traced, write):
    write("a.c", unit("int ticks;", "movl $ticks, %eax"))
    write("main.c", "void f(void);\nint main(void) { f(); }\n")
    tool(f"{GCC} -g -fPIC -shared -Wl,-z,noreloc-overflow a.c -o liba.so")
    tool(f"{GCC} main.c ./liba.so -o main")
    assert traced(tool("./main")) == {("assembly", "absolute-address", "a.c", 3)}


@pytest.mark.parametrize("compiler", [GCC, "clang-19"])
def test_a_label_that_is_defined_twice(tool, traced, write, compiler):
    write("a.c", unit("static inline void f(void);", "again: nop") + "void g(void) { f(); f(); }\n")
    assert traced(tool(f"{compiler} -O2 -c a.c")) == {("assembly", "duplicate-label", "a.c", 3)}


@pytest.mark.parametrize(
    ("command", "declaration"),
    [
        (GCC, "static int ticks;"),
        ("clang-19 -fuse-ld=lld", "static int ticks;"),
        (f"{GCC} -flto", "int ticks;"),
        (f"{GCC} -flto", "extern int ticks;"),
        ("clang-19 -fuse-ld=lld -flto", "int ticks;"),
    ],
)
def test_an_undefined_reference_to_what_only_asm_names(tool, traced, write, command, declaration):
    write("a.c", unit(declaration, "incl ticks(%rip)"))
    write("b.c", "int ticks;\n" * ("extern" in declaration) + "void f(void);\nint main(void) { f(); }\n")
    assert traced(tool(f"{command} -O2 a.c b.c")) == {("assembly", "dropped-static", "a.c", 3)}


@pytest.mark.parametrize("flags", ["", "-flto"])
def test_a_symbol_that_is_simply_missing_is_not_blamed_on_asm(tool, piclint, write, flags):
    write("a.c", unit("void gone(void);", "incl ticks(%rip)") + "int main(void) { f(); gone(); }\n")
    log = tool(f"{GCC} -O2 {flags} a.c")
    assert "undefined reference" in log
    assert piclint("why", write("build.log", log)).status == 0


@pytest.mark.parametrize("linker", ["aarch64-linux-gnu-ld", "ld.lld-19"])
@pytest.mark.parametrize("code", ["adr x0, far", "tbz x0, 1, far"])
def test_a_short_form_out_of_range(tool, traced, write, linker, code):
    write("a.c", unit("void far(void);", code))
    write("b.s", ".skip 0x110000\n.globl far\nfar: ret\n")
    tool(f"{ARM_GCC} -c a.c b.s")
    assert traced(tool(f"{linker} -e f a.o b.o")) == {("overflow", "out-of-reach", "a.c", 3)}


def test_large_model_data(tool, traced, write):
    write("a.c", unit("extern char last[];", "incb last(%rip)"))
    write("b.c", "char first[3UL << 30];\n")
    write("c.c", "char last[1 << 20];\n")
    tool(f"{GCC} -mcmodel=large -c a.c b.c c.c")
    log = tool("x86_64-linux-gnu-ld -e f a.o b.o c.o")
    assert traced(log) == {("overflow", "out-of-reach", "a.c", 3)}
