"""What the edits look like."""

import pytest

X64 = "--target x86-64"


def test_comments_and_string_splitting_stay(rewrites_to):
    rewrites_to(
        r"""
        extern int gain, bias;
        int f(int x)
        {
            __asm__("imull " "gain, %0\n\t"  /* scale */
                    "addl  bias, %0"         // offset
                    : "+r"(x)                // in and out
                    :
                    : "cc");
            return x;
        }
        """,
        r"""
        extern int gain, bias;
        int f(int x)
        {
            __asm__("imull " "%[gain], %0\n\t"  /* scale */
                    "addl  %[bias], %0"         // offset
                    : "+&r"(x)                // in and out
                    : [gain] "m"(gain), [bias] "m"(bias)
                    : "cc");
            return x;
        }
        """,
    )


def test_long_lists_wrap_within_a_macro(rewrites_to):
    rewrites_to(
        r"""
        static volatile int first_long_factor, next_long_factor, last_long_factor;
        #define SUM(x, y) \
            __asm__("add first_long_factor,%0; add next_long_factor,%0; add last_long_factor, %0" \
                    : "+&r"(x) \
                    : "r"(y))
        int f(int x, int y) { SUM(x, y); return x; }
        """,
        r"""
        static volatile int first_long_factor, next_long_factor, last_long_factor;
        #define SUM(x, y) \
            __asm__("add %[first_long_factor],%0; add %[next_long_factor],%0; add %[last_long_factor], %0" \
                    : "+&r"(x) \
                    : "r"(y), [first_long_factor] "m"(first_long_factor), \
                      [next_long_factor] "m"(next_long_factor), [last_long_factor] "m"(last_long_factor))
        int f(int x, int y) { SUM(x, y); return x; }
        """,
    )


# fmt: off
STATEMENTS = [
    # A new output moves the inputs, and must not cost the statement its implicit `volatile`.
    ('asm("movl %0, g" : : "r"(n));', 'asm volatile("movl %1, %[g]" : [g] "=m"(g) : "r"(n));'),
    ('asm("addl %k1, g; movl %2, %0" : "=r"(n) : "r"(n), "0"(1));',
     'asm("addl %k2, %[g]; movl %3, %0" : "=r"(n), [g] "+m"(g) : "r"(n), "0"(1));'),
    ('asm goto("cmpl $0, g; je %l0" : : : : out); out:;',
     'asm goto("cmpl $0, %[g]; je %l1" : : [g] "m"(g) : : out); out:;'),
    ('asm("vaddps g, %zmm1, %zmm1{%k1}");',
     'asm("vaddps %[g], %%zmm1, %%zmm1%{%%k1%}" : : [g] "m"(g) : "memory");'),
    ('asm("movl t+8, %0" : "=r"(n));',
     'asm("movl %[t], %0" : "=r"(n) : [t] "m"(*(const char (*)[4])((const char *)t + 8)));'),
    ('asm("movl t+8(,%1,4), %0" : "=r"(n) : "r"(n));',
     'asm("movl 8(%[t],%1,4), %0" : "=r"(n) : "r"((__PTRDIFF_TYPE__)n), [t] "r"(t) : "memory");'),
    ('asm("pushl $g; popl %0" : "=r"(n));', 'asm("pushl %[g]; popl %0" : "=r"(n) : [g] "r"(&g));'),
    ('asm("addl " NAME(g) ", %0" : "+r"(n));', 'asm("addl %[g], %0" : "+r"(n) : [g] "m"(g));'),
    ('asm("addl " PREFIX "g, %0" : "+r"(n));', 'asm("addl %[g], %0" : "+r"(n) : [g] "m"(g));'),
    ('asm(TEXT(addl g, %0) : "+r"(n));', 'asm(TEXT(addl %[g], %0) : "+r"(n) : [g] "m"(g));'),
    ('asm(R"(addl g, %0)" : "+r"(n));', 'asm(R"(addl %[g], %0)" : "+r"(n) : [g] "m"(g));'),
    ('asm("addl g, %0" : "+r"(n) : INPUT(n));', 'asm("addl %[g], %0" : "+r"(n) : INPUT(n), [g] "m"(g));'),
    ('asm("movl %%eax, %%ecx" : : "a"(n));', 'asm("movl %%eax, %%ecx" : : "a"(n) : "ecx");'),
    ('asm("movl %eax, %0" : "=r"(n));', 'asm("movl %%eax, %0" : "=r"(n));'),
    ('asm("pushl %%eax; popl %%eax");', 'asm("pushl %eax; popl %eax");'),
]
# fmt: on


@pytest.mark.parametrize(("before", "after"), STATEMENTS)
def test_statement(fixed, before, after):
    frame = """#define PREFIX ""
#define NAME(x) PREFIX #x
#define TEXT(...) #__VA_ARGS__
#define INPUT(x) "r"(x)
extern int g, t[];
int f(int n) { @ return n; }
"""
    assert fixed(frame.replace("@", before)) == frame.replace("@", after)


def test_symbol_is_fixed_in_the_macro_argument(rewrites_to):
    frame = """
        #define REF(s) "" #s
        #define STEP(op, k) #op " " REF(k) ", %0;"
        extern int gain;
        int f(int x) { __asm__(STEP(addl, @) STEP(addl, $1) : "+r"(x)@); return x; }
    """
    after = frame.replace("@", "%[gain]", 1).replace("@", ' : [gain] "m"(gain)')
    rewrites_to(frame.replace("@", "gain", 1).replace("@", ""), after)


def test_argument_that_c_also_uses_stays(fixed):
    text = fixed("""
        extern int gain;
        #define ADD(x, k) ({ __asm__("addl " #k ", %0" : "+r"(x)); k; })
        int f(int x) { return ADD(x, gain) + x; }
    """)
    assert '"addl %[k_ref], %0" : "+r"(x) : [k_ref] "m"(k)' in text and "ADD(x, gain)" in text


def test_header_is_edited_once(fixed):
    texts = fixed("""
        //- a.c
        #include "h.h"
        //- b.c
        #include "h.h"
        //- h.h
        extern int gain;
        static inline int f(int x) { __asm__("addl gain, %0" : "+r"(x)); return x; }
    """)
    assert '("addl %[gain], %0" : "+r"(x) : [gain] "m"(gain));' in texts["h.h"]


def test_exchange_is_kept_from_x86_64(rewrites_to):
    rewrites_to(
        r"""
        unsigned f(unsigned a, unsigned b)
        {
            __asm__("cpuid" : "+a"(a), "=b"(b) : : "ecx", "edx"); // vendor
            return b;
        }
        """,
        r"""
        unsigned f(unsigned a, unsigned b)
        {
        #ifdef __i386__
            __asm__("{xchgl %%ebx, %%edi|xchg edi, ebx}\n\t"
                    "cpuid\n\t{xchgl %%ebx, %%edi|xchg edi, ebx}" : "+a"(a), "=&D"(b) : : "ecx", "edx");
        #else
            __asm__("cpuid" : "+a"(a), "=b"(b) : : "ecx", "edx"); // vendor
        #endif
            return b;
        }
        """,
        "",
    )


def test_got_is_fetched_once_for_local_symbols(fixed):
    text = fixed("""
        int f(int x) { __asm__("1: addl a, %0; addl b, %0; js 1b" : "+r"(x)); return x; }
        static int a __attribute__((used)), b __attribute__((used));
    """)
    assert text.count("call 2f") == 1 and text.count("@GOTOFF(%[scratch])") == 2


def test_plt_is_used_where_ebx_holds_the_got(fixed):
    fetch = ".globl f\nf: pushl %ebx\ncall 1f\n1: popl %ebx\naddl $_GLOBAL_OFFSET_TABLE_+(.-1b), %ebx\n"
    assert "call g@PLT\n" in fixed(fetch + "call g\npopl %ebx\nret\n", name="a.S")


def test_declaration_gets_its_attribute(fixed):
    use = 'int f(int x) { __asm__("addl k(%%rip), %0" : "+r"(x)); return x; }\n'
    text = fixed("#include <stddef.h>\n/* one; */ static const int k = 1;\n" + use, X64)
    assert "/* one; */ static __attribute__((used)) const int k = 1;" in text


def test_visibility_changes_only_on_request(fixed):
    source = 'void g(void) {}\n__asm__("stub: jecxz g; ret");\n'
    assert fixed(source) == source
    assert fixed(source, "--target i386 --unsafe-fixes") == '__attribute__((visibility("hidden"))) ' + source


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("opening", [b"", b"\xef\xbb\xbf", b"/* caf\xe9 */ ", "/* é€ */ ".encode()])
def test_every_other_byte_stays(piclint, write, opening, ending):
    def text(operand, inputs):
        lines = ["extern int g;", "void f(int n) {", '\tasm("nop\\n"', f'\t    "addl {operand}, %0"']
        return opening + ending.join([*lines, f'\t    : "+r"(n){inputs});', "}"]).encode()

    path = write("a.c", text("g", ""))
    assert piclint("check", "--fix", "--target", "i386").status == 0
    assert path.read_bytes() == text("%[g]", f'{ending}\t    : [g] "m"(g)')


def test_prefix_beside_a_parameter_goes_with_it(fixed):
    text = fixed("""
        #define PREFIX ""
        #define ADD(k) "addl " PREFIX #k ", %0"
        extern int gain;
        int f(int x) { __asm__(ADD(gain) : "+r"(x)); return x; }
    """)
    assert '#define ADD(k) "addl %[" #k "], %0"' in text and "ADD(gain)" in text


def test_a_c_header_stays_c_when_only_cxx_reads_it(fixed):
    texts = fixed("""
        //- a.cpp
        #include "h.h"
        int f(int x) { ADD(x); return x; }
        //- h.h
        extern int g;
        #define ADD(x) asm("addl g, %0" : "+r"(x))
    """)
    assert '"m"(g)' in texts["h.h"]


def test_a_member_cannot_hide_the_symbol_in_a_cxx_header(fixed):
    texts = fixed("""
        //- a.cpp
        #include "h.h"
        //- h.h
        extern int g;
        class S { int f(int x) { asm("addl g, %0" : "+r"(x)); return x; } int g; };
    """)
    assert '"m"(::g)' in texts["h.h"]


def test_an_address_comes_straight_from_the_table(fixed):
    text = fixed("""
        extern int g, n, r;
        void f(void) {
            asm("movl $g, %%ecx; movl n, %%eax; movl %%eax, r" ::: "eax", "esi", "ecx", "edx", "memory");
        }
    """)
    assert '"movl %[g], %%ecx; ' in text and '[g] "m"((const volatile void *){&g})' in text


def test_a_routine_fetches_the_got_once_outside_its_loop(rewrites_to):
    rewrites_to(
        """
        .globl f
        f:  MOVL    4(%esp),%ecx    /* count */
        1:  ADDL    one,%eax
            ADDL    two,%eax
            DECL    %ecx
            JNZ     1b
            RET
            .size f, .-f
        .lcomm one, 4
        .lcomm two, 4
        """,
        """
        .globl f
        f:  MOVL    4(%esp),%ecx    /* count */
            CALL    .Lget_pc_edx
            ADDL    $_GLOBAL_OFFSET_TABLE_,%edx
        1:  ADDL    one@GOTOFF(%edx),%eax
            ADDL    two@GOTOFF(%edx),%eax
            DECL    %ecx
            JNZ     1b
            RET
            .size f, .-f

        .Lget_pc_edx:
            MOVL    (%esp),%edx
            RET
        .lcomm one, 4
        .lcomm two, 4
        """,
        name="a.S",
    )


def test_a_run_says_how_many_references_are_left_and_why(piclint, write):
    write(
        "a.c",
        'extern int g;\nint f(int x) { asm("addl %%gs:g, %0; subl %%gs:g, %0" : "+r"(x)); return x; }\n',
    )
    summary = piclint("check", "--fix", "--target", "i386").out
    assert "2 faulty references left: 2 because it has a segment prefix" in summary


@pytest.mark.parametrize(
    ("lists", "renamed"),
    [(" :", "jmp go_asm%=; end_asm%=: nop; go_asm%=: jz end_asm%="), ("", "jmp 2f; 1: nop; 2: jz 1b")],
)
def test_one_fix_renames_every_label(findings, lists, renamed):
    source = 'static inline void f(void) { asm("%s"%s); } void g(void) { f(); f(); }'
    text = source % ("jmp go; end: nop; go: jz end", lists)
    (finding,) = findings(text, X64)
    for edit in reversed(finding["fixes"][0]["edits"]):
        text = text[: edit["start"]] + edit["text"] + text[edit["end"] :]
    assert text == source % (renamed, lists)


@pytest.mark.parametrize("template", ["pushfq; pop %0", "pushf{q}; pop{q} %0"])
def test_a_template_for_both_dialects_stays_so(fixed, template):
    source = f'long f(long mask) {{ long x; asm("{template}" : "=r"(x)); return x & mask; }}'
    assert "|lea rsp, [rsp-128]}" in fixed(source, X64)


@pytest.mark.parametrize(("guard", "constraint"), [("#if 1", '"=m"'), ("#ifndef WORD", '"+m"')])
def test_a_store_may_not_fill_a_variable_whose_type_is_a_default(fixed, guard, constraint):
    source = f'{guard}\n#define WORD int\n#endif\nWORD g;\nvoid f(void) {{ asm("movl %0, g" : : "r"(5)); }}'
    assert f"[g] {constraint}" in fixed(source, X64)


def test_a_variable_that_a_build_may_make_constant_is_no_plain_output(fixed):
    source = '#ifndef CONST\n#define CONST\n#endif\nextern CONST int g;\nvoid f(void) { asm("incl g" :); }'
    assert ': : [g] "m"(g) : "memory"' in fixed(source, X64)
