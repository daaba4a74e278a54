"""How a declaration makes its symbol bind. gcc's symbol table is the judge."""

import pytest
from elftools.elf.elffile import ELFFile

from support.tools import compiler, run

HIDDEN = '__attribute__((visibility("hidden")))'
# The suffix, the declarations, and the symbol as the assembler sees it.
CASES = [
    ("c", "int x;", "x"),
    ("c", "extern int x;", "x"),
    ("c", "extern int x; int x = 1;", "x"),
    ("c", "static int x;", "x"),
    ("c", "static int x __attribute__((used));", "x"),
    ("c", "static int x; int *g(void) { return &x; }", "x"),
    ("c", 'static int x; int g(void) { /* x */ return sizeof "x y"; }', "x"),
    ("c", "static int x;\n#define GET &x\nint *g(void) { return GET; }", "x"),
    ("c", "static int y __attribute__((used)), x;", "x"),
    ("c", "static __attribute__((used)) int y, *x[3];", "x"),
    ("c", "static void x(void) {}", "x"),
    ("c", 'static int x; extern int y __attribute__((alias("x")));', "x"),
    ("c", 'static int x; const char *name = "x";', "x"),
    ("c", "static void x(void); static void x(void) {} void (*p)(void) = x;", "x"),
    ("c", "void x(int a, char *b) { }", "x"),
    ("c", "int (*x)(int) = 0;", "x"),
    ("c", "typedef struct { int a; } T; const T x[2] = { {1}, {2} };", "x"),
    ("c", "struct point { int a, b; } x = { 1, 2 };", "x"),
    ("c", "struct s { int x; }; extern int x;", "x"),
    ("c", "struct s { int a; }; struct s x;", "x"),
    ("c", "int y; __typeof__(y) x;", "x"),
    ("c", "void g(void) { static int x; int *volatile p = &x; }", "x"),
    ("c", f"{HIDDEN} int x;", "x"),
    ("c", f"extern int x {HIDDEN}; int x = 2;", "x"),
    ("c", f"int y {HIDDEN}, x;", "x"),
    ("c", "#pragma GCC visibility push(hidden)\nint x;\n#pragma GCC visibility pop", "x"),
    ("c", "#pragma GCC visibility push(hidden)\n#pragma GCC visibility pop\nint x;", "x"),
    ("c", '#define PRIVATE _Pragma("GCC visibility push(hidden)")\nPRIVATE\nint y;\nint x;', "x"),
    ("c", "__attribute__((weak)) int x;", "x"),
    ("c", 'int y asm("x");', "x"),
    ("c", 'int x asm("y");', "x"),
    ("c", 'extern int y asm("x"); int y = 1;', "x"),
    ("c", '#define NAME "x"\nint y asm(NAME);', "x"),
    ("c", '#define LABEL asm("x")\nint y LABEL;', "x"),
    ("cpp", "#define DEFINE [[gnu::used]] int x\nDEFINE;", "x"),
    ("c", 'static int y asm("x") __attribute__((used));', "x"),
    (
        "c",
        "#define DECLARE(n, t, v) static t __attribute__((used, aligned(n))) v\nDECLARE(8, long, x) = 1;",
        "x",
    ),
    ("c", "#define TABLE(n) int table_##n[2]\nTABLE(a);", "table_a"),
    ("c", "#ifdef _WIN32\nstatic\n#endif\nint x;", "x"),
    ("cpp", "int x;", "x"),
    ("cpp", "const int x = 1;", "x"),
    ("cpp", "extern const int x = 1;", "x"),
    ("cpp", 'extern "C" int x;', "x"),
    ("cpp", 'extern "C" { int x; }', "x"),
    ("cpp", 'namespace a { extern "C" void x() {} }', "x"),
    ("cpp", "namespace a { int x; }", "x"),
    ("cpp", "namespace a { int y; namespace b { int x; } }", "_ZN1a1b1xE"),
    ("cpp", 'namespace a::b { [[gnu::visibility("hidden")]] int x; }', "_ZN1a1b1xE"),
    ("cpp", "namespace { [[gnu::used]] int x; }", "_ZN12_GLOBAL__N_11xE"),
    ("cpp", 'namespace { extern "C" { int x = 1; } }', "x"),
    ("cpp", "static int x;", "_ZL1x"),
    ("cpp", "struct S { static int x; }; int S::x = 1;", "_ZN1S1xE"),
    ("cpp", "void x(int) {}", "_Z1xi"),
    ("cpp", "template <class T, class U> struct P { T t; }; P<int, long> x;", "x"),
]


def binding_in_object(path, name):
    with open(path, "rb") as file:
        symbol = ELFFile(file).get_section_by_name(".symtab").get_symbol_by_name(name)[0]
    if symbol["st_shndx"] == "SHN_UNDEF":
        return "undefined"
    private = symbol["st_info"]["bind"] == "STB_LOCAL" or symbol["st_other"]["visibility"] != "STV_DEFAULT"
    return "local" if private else "exported"


@pytest.mark.parametrize(("suffix", "declarations", "name"), CASES)
def test_binding_is_that_of_the_object(piclint, write, tmp_path, suffix, declarations, name):
    source = write(f"a.{suffix}", f'{declarations}\nasm("leaq {name}(%rip), %rax");\n')
    run(*compiler("g++" if suffix == "cpp" else "gcc", "x86-64"), "-O2", "-fPIC", "-c", source, cwd=tmp_path)
    report = piclint("check", "--format", "json", "--target", "x86-64", "--link", "shared").json
    severities = [finding["severity"] for finding in report["findings"]]
    expected = {"local": [], "exported": ["error"], "undefined": ["warning"]}
    assert severities == expected[binding_in_object(tmp_path / "a.o", name)]


def test_a_macro_may_declare_an_extern_within_a_function(expect):
    expect(
        f"""
        #define PRIVATE(name) extern int name {HIDDEN}
        int f(void) {{ PRIVATE(x); asm("incl x(%rip)"); return x; }}
        """,
        "--target x86-64 --link shared",
    )


def test_a_header_may_open_a_namespace_for_its_includer(expect):
    expect(
        """
        //- begin.h
        namespace a {
        //- end.h
        }
        //- a.cpp
        #include "begin.h"
        int x;
        #include "end.h"
        asm("incl _ZN1a1xE(%rip)");
        //        ^^^^^^^^ error preemptible-reference
        """,
        "--target x86-64 --link shared",
    )


def test_an_undefined_macro_in_a_declaration_leaves_the_binding_in_doubt(expect):
    expect(
        """
        #include "missing.h"
        INTERNAL int x;
        asm("incl x(%rip)");
        //        ^ warning preemptible-reference
        """,
        "--target x86-64 --link shared",
    )


def test_a_local_shadows_a_global_in_an_operand(expect):
    expect(
        """
        int table[4];
        static inline void f(int table) { asm("" : : "i"(table)); }
        void g(void) { asm("" : : "i"(table)); }
        //                           ^^^^^^^ error symbolic-immediate
        """,
        "--target i386",
    )
