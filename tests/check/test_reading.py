"""Finding asm statements in C and C++, through the preprocessor, and placing the caret."""

import pytest

I386 = "--target i386 --oldest-gcc 5"


def test_caret_lands_on_a_macro_argument_and_the_chain_is_related(expect):
    report = expect(
        r"""
        //- a.c
        #include "ops.h"
        extern int gain;
        void f(void) { asm(STEP(pmullw, gain)); }
        //                              ^^^^ error absolute-address
        //- ops.h
        #define REF(s) "" #s
        #define STEP(op, k) #op " " REF(k) ", %mm1\n\t"
        """,
        I386,
    )
    related = [(r["path"], r["line"], r["message"]) for r in report["findings"][0]["related"]]
    assert related == [
        ("ops.h", 2, "through the macro `REF`"),
        ("a.c", 3, "through the macro `STEP`"),
        ("a.c", 2, "`gain` is declared here"),
    ]


PLACED = {
    "in a macro's body, once for all its uses": """
        #define BUMP() asm("incl count")
        //                       ^^^^^ error absolute-address
        void f(void) { BUMP(); BUMP(); }
    """,
    "opened in one macro and closed in another": """
        #define BEGIN __asm__ volatile("nop;"
        #define END ::: "memory");
        void f(void) { BEGIN "incl count" END }
        //                         ^^^^^ error absolute-address
    """,
    "cut by a conditional": """
        void f(void) { asm(
        #ifdef __x86_64__
            "incl first"
        #elif __PIC__ > 1
            "incl second"
            //    ^^^^^^ error absolute-address
        #else
            "incl third"
        #endif
        ); }
    """,
    "after escapes": r"""
        asm("nop\n\t\x6eop\012incl count");
        //                         ^^^^^ error absolute-address
    """,
    "after a splice": r"""
        asm("nop;\
             incl count");
        //        ^^^^^ error absolute-address
    """,
    "pasted": """
        #define STR(x) #x
        #define CONSTANT(n) STR(pw_##n)
        asm("incl " CONSTANT(128));
        //                   ^^^ error absolute-address
    """,
    "variadic": """
        #define EMIT(...) asm(#__VA_ARGS__)
        void f(void) { EMIT(addl $1, count); }
        //                           ^^^^^ error absolute-address
    """,
    "a macro that names the symbol": """
        #define SYMBOL count
        //             ^^^^^ error absolute-address
        #define STR(x) #x
        #define XSTR(x) STR(x)
        asm("incl " XSTR(__USER_LABEL_PREFIX__) XSTR(SYMBOL));
    """,
    "a macro chosen by pasting": """
        //- a.c
        #include "a.h"
        void f(void) { BUMP(4); }
        //- a.h
        #define BUMP(size) BUMP_##size()
        #define BUMP_4() asm("incl count")
        //                         ^^^^^ error absolute-address
    """,
    "redefined inside the function": """
        #define OP "nop"
        void f(void) {
            asm(OP);
        #undef OP
        #define OP "incl count"
        //               ^^^^^ error absolute-address
            asm(OP);
        }
    """,
    "under control statements": """
        void f(int n) {
            if (n) asm("incl first"); else asm("incl second");
            //               ^^^^^ error absolute-address
            //                                       ^^^^^^ error absolute-address
        }
    """,
    "in an operand of another statement": """
        void f(void) { asm("" : : "r"(({ asm("incl count"); 1; }))); }
        //                                         ^^^^^ error absolute-address
    """,
    "in a function body that is included": """
        //- a.c
        void f(void) {
        #include "body.inc"
        }
        //- body.inc
        asm("incl count" : : : "memory");
        //        ^^^^^ error absolute-address
    """,
    "after a macro that ends in R": """
        #define DITHER "8"
        asm("paddb "DITHER"(%eax), %mm0");
        #define SYMBOL "count"
        //              ^^^^^ error absolute-address
        asm("incl " SYMBOL);
    """,
    "in a raw string in C++": """
        //- a.cpp
        namespace n { struct S { int big = 1'000; void f() { asm(R"x(
            # a "comment"
            incl count
            //   ^^^^^ error absolute-address
        )x"); } }; }
    """,
    "in a macro that a lone header never uses": """
        //- a.h
        #define LOAD(x) asm("movl count, %0" : "=r"(x))
        //                        ^^^^^ warning absolute-address
        #define NAMED(s) asm("incl " #s)
    """,
    "after half-typed statements": """
        void f(void) {
            asm("nop" : "=r"( ;
            // ^ unchecked
            asm("nop
            // ^ unchecked
            ;
            asm("incl count");
            //        ^^^^^ error absolute-address
        }
    """,
}
# The statements that must be counted, and none of them faulty.
SILENT = {
    "register variable": (0, 'void f(void) { register int x asm("esi") = 1, y __asm__("edi"); }'),
    "asm labels": (0, 'extern int x asm("y"); int g(void) __asm__("" "h") __attribute__((pure));'),
    "MSVC blocks": (0, "void f(void) { __asm { mov eax, count } __asm int 3\n }"),
    "comments and strings": (0, '/* asm("incl a"); */ char *s = "asm(\\"incl b\\")"; // asm("incl c");'),
    "a directive in a comment": (1, '/*\n#if 0\n*/\nasm("nop");'),
    "dead branch": (0, '#if 0\ndon\'t asm("incl count");\n#endif'),
    "Windows and Darwin": (0, '#if defined _WIN32 || defined(__APPLE__)\nasm("incl _count");\n#endif'),
    "not PIC": (0, '#ifndef __PIC__\nasm("incl count");\n#endif'),
    "an unused macro": (0, '#define BUMP() asm("incl count")\nint x;'),
    "a stringified constant": (
        1,
        '#define N 4\n#define S(x) #x\n#define X(x) S(x)\nasm("addl $" X(N) ", %eax");',
    ),
    "unsigned arithmetic": (0, '#if -1 < 0u\nasm("incl count");\n#endif'),
    "pushed and popped macro": (
        1,
        '#define OP "nop"\n#pragma push_macro("OP")\n'
        '#undef OP\n#define OP "incl a"\n#pragma pop_macro("OP")\nasm(OP);',
    ),
    "a function that is only named asm": (0, "int asm_add(int asmx) { return asmx; }"),
}


@pytest.mark.parametrize("name", PLACED)
def test_placed(expect, name):
    expect(PLACED[name], I386, rules={"absolute-address", "invalid-asm"})


@pytest.mark.parametrize("name", SILENT)
def test_silent(expect, name):
    statements, source = SILENT[name]
    assert expect(source + "\n", I386)["summary"]["statements"] == statements


def test_what_cannot_be_read_is_unchecked_and_the_rest_is_judged(expect):
    expect(
        r"""
        void f(void) {
            asm("movl ]]], %eax\n"
            // ^ unchecked
                "incl count");
            //        ^^^^^ error absolute-address
            asm(BARRIER "incl other" : : : "memory");
            //                ^^^^^ warning absolute-address
            // ^ unchecked
            asm("movl " MANGLE(x) ", %0" : "=r"(y) MORE_OUTPUTS(z));
            // ^ unchecked
        }
        """,
        I386,
        rules={"absolute-address", "invalid-asm"},
    )


SOURCE = (
    "/* caf\xe9 */\n#define REF(s) \\\n\t#s\nint gain;\n"
    'void f(void) { asm("nop\\n" // \xe9\n\t"incl " REF(gain)); }\n'
)
SAVED = {
    "UTF-8": SOURCE.encode(),
    "Latin-1": SOURCE.encode("latin-1"),
    "BOM": b"\xef\xbb\xbf" + SOURCE.encode(),
    "CRLF": SOURCE.replace("\n", "\r\n").encode(),
    "CR": SOURCE.replace("\n", "\r").encode(),
    "no final newline": SOURCE.rstrip().encode(),
    "form feed": SOURCE.replace("int gain", "\fint gain").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(piclint, write, form):
    write("sp ace/\xe9.c", SAVED[form])
    report = piclint("check", "--format", "json", "--target", "i386").json
    places = [
        (f["path"], f["line"], f["column"]) for f in report["findings"] if f["rule"] == "absolute-address"
    ]
    assert places == [("sp ace/\xe9.c", 6, 14)]
    assert report["unchecked"] == []


def test_a_directive_may_follow_a_byte_order_mark(piclint, write):
    write("a.c", b'\xef\xbb\xbf#if 0\nasm("incl count");\n#endif\n')
    assert piclint("check", "--format", "json").json["summary"]["statements"] == 0
