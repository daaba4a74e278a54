"""Code that is easy to misread. gcc and the linker say whether each snippet builds as a shared library."""

import pytest

from support.snippets import split_files
from support.tools import compiler, run

FAULT = 'asm("incl count");'
HIDDEN = '__attribute__((visibility("hidden")))'


def use(symbol):
    return f'\nvoid user(void) {{ asm("leaq {symbol}(%%rip), %%rax" : : : "rax"); }}'


def when(condition):
    return f"#if {condition}\n{FAULT}\n#endif"


def immediate(expression):
    return f'asm volatile("# %0" : : "i"({expression}));'


I386 = {
    "a name pasted onto a head.c": (
        '#include "a.h"\nvoid f(void) { BUMP(b); }\n'
        '//- a.h\n#define BUMP(size) __inc##size()\n#define __incb() asm("incb count")'
    ),
    "a dollar in a macro's name.c": f"#define A$B {FAULT}\nvoid f(void) {{ A$B }}",
    "character constants.c": when(r"'\n' == 10 && '\0' == 0 && '\x41' == 65 && 'ab' == 0x6162"),
    "alternative operators.cpp": when("(1 bitand 3) and (2 not_eq 3) and compl 0"),
    "predefined macros.c": when("linux && __ATOMIC_SEQ_CST == 5 && __GCC_HAVE_DWARF2_CFI_ASM"),
    "the date.c": r'asm(".pushsection .comment; .ascii \"" __DATE__ __TIME__ "\"; .popsection");',
    "a digit separator.cpp": f"int a = 1'0; /* '\n#if 0\n*/\n{FAULT}",
    "a directive after a long comment.c": f"int a;\n/* {'x' * 300} */ #if 0\n{FAULT}\n#endif",
    "a register variable in a loop.c": 'void f(int n) { for (register int i asm("esi") = 0; i < n; i++); }',
    "a template parameter.cpp": f"int N[4]; template <int N> void f() {{ {immediate('N')} }} auto p = f<3>;",
    "a class template's parameter.cpp": (
        f"int N[4]; template <int N> struct S {{ void f() {{ {immediate('N')} }} }}; template struct S<3>;"
    ),
    "a local enumerator.c": f"int size[4]; void f(void) {{ enum {{ a, size = 4 }}; {immediate('size')} }}",
    "a member that hides a function.cpp": (
        f"int n(); struct S {{ static const int n = 4; void f() {{ {immediate('n')} }} }}; auto p = &S::f;"
    ),
    "a name in two namespaces.cpp": (
        f"namespace a {{ int n[2]; }} namespace b {{ const int n = 3; void f() {{ {immediate('n')} }} }}"
    ),
    "a distance.c": f"int a[4]; void f(void) {{ {immediate('&a[2] - a')} }}",
    "a C++ cast.cpp": f"int v; void f() {{ {immediate('reinterpret_cast<long>(&v)')} }}",
    "what follows a dead block.c": f"void f(int n) {{ if (0) {{ n++; }} else {{ {FAULT} }} }}",
    "a live branch.c": f"void f(int n) {{ if (0 || n) {FAULT} }}",
    "a label in a dead block.c": f"void f(int n) {{ if (n) goto out; if (0) {{ out: {FAULT} }} }}",
    "a switch on a size.c": 'void f(long x) { switch (sizeof x) { case 8: asm("incq %0" : "+r"(x)); } }',
    "an else after a size.c": 'void f(long x) { if (sizeof x == 4) { x++; } else asm volatile("swapgs"); }',
    "after a test of a size.c": 'void f(long x) { if (sizeof x == 4) x++; asm("swapgs"); }',
    "an uncalled inline function.c": 'static inline void f(void) { asm("swapgs"); }',
    "a called inline function.c": 'static inline void f(void) { asm("swapgs"); } void g(void) { f(); }',
}
X86_64 = {
    "a wide integer.c": "unsigned __int128 x;" + use("x"),
    "a complex number.c": "_Complex double x;" + use("x"),
    "auto.cpp": "auto x = 1;" + use("x"),
    "an aligned union.c": "static union __attribute__((aligned(16))) { int a; } x; void *p = &x;" + use("x"),
    "an extern in a function.c": f"int f(void) {{ extern int x {HIDDEN}; return x; }} int x;" + use("x"),
    "a static local with a label.c": 'int *f(void) { static int y asm("x"); return &y; }' + use("x"),
    "a hidden namespace.cpp": f"namespace a {HIDDEN} {{ int x; }}" + use("_ZN1a1xE"),
    "a hidden class.cpp": f"struct {HIDDEN} S {{ static int x; }}; int S::x;" + use("_ZN1S1xE"),
    "a hidden member.cpp": f"class S {{ public: {HIDDEN} static int x; }}; int S::x;" + use("_ZN1S1xE"),
    "a namespace from a macro.cpp": (
        "#define BEGIN namespace a {\n#define END }\nBEGIN\nint y;\nint x;\nEND" + use("_ZN1a1xE")
    ),
    "a header in a namespace.cpp": f'namespace a {{\n#include "x.h"\n}}{use("_ZN1a1xE")}\n//- x.h\nint x;',
    "a header in extern C.cpp": f'extern "C" {{\n#include "x.h"\n}}{use("x")}\n//- x.h\nvoid x() {{}}',
}
CASES = {name: ("i386", text) for name, text in I386.items()}
CASES |= {name: ("x86-64", text) for name, text in X86_64.items()}


@pytest.mark.parametrize("name", CASES)
def test_errors_are_those_of_the_toolchain(piclint, write, tmp_path, name):
    target, snippet = CASES[name]
    unit = "a." + name.rpartition(".")[2]
    for path, text in split_files(snippet + "\n", unit).items():
        write(path, text)
    flags = ["-O2", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,text"]
    built = run(*compiler("gcc", target), *flags, unit, cwd=tmp_path, check=False)
    report = piclint("check", "--format", "json", "--target", target, "--link", "shared").json
    assert [finding["severity"] for finding in report["findings"]] == ["error"] * bool(built.returncode)
    assert report["unchecked"] == []


def test_a_fault_in_a_dead_branch_is_only_a_warning(expect):
    snippet = """
        #define WIDE 0
        void f(int n) { if (WIDE && n) asm("incl first"); }
        //                                       ^^^^^ warning absolute-address
        void g(int n) { if (0) { while (n--) { asm("incl second"); } } }
        //                                               ^^^^^^ warning absolute-address
    """
    expect(snippet, "--target i386")


def test_a_macro_from_the_command_line_may_hold_the_keyword(expect):
    snippet = """
        void f(void) { ASM("incl count"); }
        //                       ^^^^^ error absolute-address
    """
    expect(snippet, "--target i386 -DASM=__asm__")


@pytest.mark.parametrize("code", ['void f(int n) { EACH(n) asm("cld"); }', 'EXPORT(f)\nasm("f:");'])
def test_a_statement_may_follow_a_macro_from_a_missing_header(expect, code):
    assert expect(f'#include "gone.h"\n{code}\n', "--target i386")["summary"]["statements"] == 1


def test_a_preprocessed_file_says_which_lines_are_the_systems(expect):
    snippet = """
        # 1 "/usr/include/x.h" 1 3 4
        asm("incl theirs");
        # 2 "a.c" 2
        asm("incl ours");
        //        ^^^^ error absolute-address
    """
    expect(snippet, "--target i386", name="a.i")


def test_a_broken_conditional_is_not_called_clean(expect):
    expect(f"#if 1 +\n// ^ unchecked\n{FAULT}\n#endif", "--target i386")


def test_a_variable_may_be_named_like_another_machines_register(expect):
    snippet = """
        int t0[2], a1;
        void f(int a, int b) { asm("add t0(,%1,4), %0" : "+r"(a) : "r"(b)); }
        //                              ^^ error absolute-address
        void g(int a) { asm("addl a1, %0" : "+r"(a)); }
        //                        ^^ error absolute-address
    """
    expect(snippet, "--target i386")


def test_an_empty_name_is_no_symbol(piclint, write):
    write("a.c", r'asm("incl \"\", %eax");')
    (entry,) = piclint("check", "--format", "json", "--target", "i386").json["unchecked"]
    assert "piclint failed" not in entry["reason"]


@pytest.mark.parametrize(
    ("declaration", "symbols"), [("int @(void) { return 0; }", []), ("int @(void);", ["x0"])]
)
def test_a_name_that_one_macro_makes_declares_and_uses(piclint, write, declaration, symbols):
    write("ops.h", f"""
        #define CAT(a, b) a##b
        #define NAME(a, b) CAT(a, b)
        #define STRING(x) #x
        #define ENTRY(name) {declaration.replace("@", "name")} asm(".data; .long " STRING(name) "-.");
        #define REGISTER(prefix) ENTRY(NAME(prefix, __COUNTER__))
    """)  # fmt: skip
    write("a.c", '#include "ops.h"\nREGISTER(x)\n')
    report = piclint("check", "--format", "json", "--target", "x86-64", "--link", "pie").json
    assert [finding["symbol"] for finding in report["findings"]] == symbols
