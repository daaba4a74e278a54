"""Past a limit, the input is unchecked and the rest is judged. Below them, the work grows in step."""

import pytest

from support.work import calls_made

FAULT = '\nasm("incl count");\n'


def repeat(text, times):
    return "".join(text.replace("@", str(n)).replace("^", str(n + 1)) for n in range(times))


def doubling(first, separator=" "):
    return f"#define A0 {first}\n" + repeat(f"#define A^ A@{separator}A@\n", 40)


@pytest.fixture
def check(piclint):
    return lambda *more: (
        piclint("check", "-j1", "--no-cache", "--format", "json", "--target", "i386", *more).json
    )


def assert_refused(report, limit):
    assert report["unchecked"]
    assert all(f"limit of {limit}" in entry["reason"] for entry in report["unchecked"])
    assert [finding["symbol"] for finding in report["findings"]] == ["count"]


PAST = {
    "a file that includes itself twice": ('#include "a.c"\n#include "a.c"', "64"),
    "nested parentheses": ("#if " + "(" * 200 + "1" + ")" * 200 + '\nasm("nop");\n#endif', "100"),
    "nested arguments": ("#define I(x) x\nasm(" + "I(" * 200 + '"nop"' + ")" * 200 + ");", "100"),
    "doubling by ##": (
        "#define P(x) x##x\n#define D(x) P(x)\nasm(" + "D(" * 40 + "a" + ")" * 40 + ");",
        "1,000,000 characters",
    ),
    "doubling by #": (
        "#define S(x) #x\n#define D(x) S(x)\nasm(" + "D(" * 40 + "a" + ")" * 40 + ");",
        "1,000,000 characters",
    ),
    "doubling in a statement": (doubling('"nop;"') + "asm(A40);\n" * 3, "500,000 tokens"),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_the_rest_of_the_file_is_checked(check, write, name):
    text, limit = PAST[name]
    write("a.c", text + FAULT)
    assert_refused(check(), limit)


@pytest.mark.parametrize(
    "text",
    [
        doubling("1", "+") + '#if A40\nasm("nop");\n#endif',
        "#define D(x) x x\nasm(" + "D(" * 40 + '"nop;"' + ")" * 40 + ");",
    ],
)
def test_expansion_is_limited_in_conditions_and_arguments(check, write, text):
    write("a.c", text + FAULT)
    assert_refused(check(), "500,000 tokens")


def test_large_uses_add_up_in_a_unit(check, write):
    write("a.c", f'#define WIDE {"0 " * 200_000}\n#define DROP(x) "nop"\n#define USE(x) DROP(x)\n')
    write("b.c", '#include "a.c"\n' + "asm(USE(WIDE));\n" * 16 + FAULT)
    report = check("b.c")
    assert_refused(report, "5,000,000 tokens in a unit")
    assert len(report["unchecked"]) < 12


def test_includes_that_multiply_are_limited(check, write):
    for number in range(30):
        write(f"h{number}.h", f'#include "h{number + 1}.h"\n' * 2)
    write("a.c", '#include "h0.h"' + FAULT)
    assert calls_made(lambda: assert_refused(check("a.c"), "20,000 includes")) < 5_000_000


@pytest.mark.parametrize("name", ["b.c", "b.h"])
def test_a_file_past_a_limit_spoils_no_other(check, write, name):
    write("a.c", '#include "b.h"' + FAULT)
    path = write(name, "#if 1\n" * 200 + 'asm("nop");\n' + "#endif\n" * 200)
    assert_refused(check(), "100")
    with open(path, "wb") as file:
        file.truncate(64 * 2**20 + 1)
    assert_refused(check(), "64 MiB")


@pytest.mark.parametrize(
    ("name", "piece", "times", "limit"),
    [
        ("a.c", 'asm("");\n', 20_001, "20,000 asm statements"),
        ("a.c", f'asm("# {"x" * 10_000}");\n', 201, "2,000,000 characters"),
        ("a.c", "#undef asm\n", 500_001, "500,000 directives"),
        ("a.s", "nop\n", 1_000_001, "1,000,000 lines"),
    ],
    ids=["statements", "characters", "directives", "lines"],
)
def test_a_unit_with_too_much_in_it_spoils_no_other(check, write, name, piece, times, limit):
    write(name, piece * times + 'asm("nop");\n' * name.endswith(".c"))
    write("b.c", FAULT)
    assert_refused(check(), limit)


GROWING = {
    "statements": lambda n: "void f(void) {" + repeat('int v@; asm("incl %0" : "+r"(v@));\n', n) + "}",
    "functions": lambda n: repeat('void f@(void) { asm("nop"); }\n', n),
    "symbols": lambda n: repeat('int g@; void f@(void) { asm("incl g@"); }\n', n),
    "named constants": lambda n: repeat('enum { k@ }; void f@(void) { asm("int %0" : : "i"(k@)); }\n', n),
    "one long line": lambda n: repeat('int a@[] = { 1, 2 }; asm("nop"); ', n),
    "unclosed calls": lambda n: '#define M(x) x\nvoid f(void) { asm("nop");' + "M(" * 5 * n + "}",
    "a chain of macros": lambda n: (
        '#define M0 asm("nop")\n' + repeat("#define M^ M@\n", 5 * n) + f"M{5 * n};"
    ),
    "statements from one macro": lambda n: (
        '#define S asm("nop");\n#define ALL ' + "S " * 5 * n + "\nvoid f(void) { ALL }"
    ),
    "suppressions": lambda n: repeat('asm("incl g@"); // piclint: ignore[absolute-address] known\n', 3 * n),
    "undefined macros": lambda n: repeat("M(@) ", 2 * n) + "int count;",
}


def assert_linear(check, save):
    save(2)
    check()  # what is imported on demand is loaded now
    costs = []
    for size in (0, 12, 120):
        save(size)
        costs.append(calls_made(check))
    empty, small, large = costs
    assert large - empty < 15 * (small - empty)


@pytest.mark.parametrize("name", GROWING)
def test_ten_times_the_input_costs_about_ten_times_the_work(check, write, name):
    assert_linear(check, lambda size: write("a.c", GROWING[name](size) + FAULT))
    assert check()["unchecked"] == []


def test_a_fix_costs_no_more_among_many_statements(check, write):
    def cost(faults, others):
        faulty = repeat('void f@(void) { asm("incl g@" ::: "cc"); }\n', faults)
        write("a.c", faulty + repeat('void h@(void) { asm("nop"); }\n', others))
        return calls_made(check)

    cost(1, 0)  # what is imported on demand is loaded now
    alone, among = (cost(6, others) - cost(1, others) for others in (0, 200))
    assert among < 1.2 * alone


def test_a_table_on_one_line_is_not_quoted_for_each_entry(piclint, write):
    sizes = []
    for entries in (100, 1_000):
        write("a.s", f".section .rodata\n.long {repeat('x@,', entries)}0\n")
        sizes.append(len(piclint("check", "--target", "i386").out))
    assert 5 * sizes[0] < sizes[1] < 15 * sizes[0]


def test_a_comment_in_assembly_is_not_read_character_by_character(check, write):
    costs = []
    for length in (1, 1, 10_000):
        write("a.s", f"/* {'x' * length} */ incl count\n")
        costs.append(calls_made(check))
    assert costs[2] - costs[1] < 1_000


DOUBLING_MACROS = ".macro m0; nop; .endm;" + repeat(".macro m^; m@; m@; .endm;", 40)


@pytest.mark.parametrize("template", [DOUBLING_MACROS + "m40", ".rept 1000; .rept 300; nop; .endr; .endr"])
def test_an_assembler_runaway_is_refused_long_before_the_limit(check, write, template):
    write("a.c", f'asm("{template}");' + FAULT)
    assert_refused(check(), "200,000 assembler statements")
    assert calls_made(check) < 300_000


@pytest.mark.parametrize(
    "body",
    [
        ".if 0; m40; .endif",
        ".exitm; m40",
        "\\\\how; m40",
        "m40 = 3",
        "defuse; m40",
        ".set i, 0; .rept 1000; .if i == 1; .rept 300; nop; .endr; .endif; .set i, i + 1; .endr",
        ".set n, 500; .rept 500; .rept n; nop; .endr; .set n, n - 5; .endr",
    ],
)
def test_a_runaway_that_is_never_reached_is_none(check, write, body):
    defuse = ".macro defuse; .purgem m40; .macro m40; nop; .endm; .endm;"
    write("a.c", f'asm("{DOUBLING_MACROS} {defuse} .macro top how; {body}; .endm; top .exitm");' + FAULT)
    assert check()["unchecked"] == []


def test_runaway_uses_past_the_limit_of_a_unit_cost_little(check, write):
    costs = []
    for uses in (1, 30):
        write("a.c", doubling('"nop;"') + "asm(A40);\n" * uses + FAULT)
        costs.append(calls_made(lambda: assert_refused(check(), "500,000 tokens")))
    assert costs[1] < 15 * costs[0]


def test_a_late_branch_that_only_defines_a_macro_is_still_tried(check, write):
    chain = repeat('#elif LEVEL == ^\n#define STEP "nop"\n', 40)
    write("a.c", f'#if 0\n{chain}#elif LEVEL == 99\n#define STEP "incl count"\n#endif\nasm(STEP);')
    assert [finding["symbol"] for finding in check()["findings"]] == ["count"]


def test_variants_past_the_limit_are_listed(check, write):
    write("a.c", "#if 0\n" + repeat('#elif LEVEL == ^\nasm("nop");\n', 70) + "#endif" + FAULT)
    report = check()
    assert_refused(report, "64 variants")
    assert "-D" in report["unchecked"][0]["reason"]
    assert report["summary"]["statements"] >= 64
    assert report["summary"]["statements"] + len(report["unchecked"]) == 71
    assert check("-DLEVEL=70")["unchecked"] == []


def test_switches_that_are_independent_share_variants(check, write):
    write("a.c", repeat('#ifdef USE_@\nasm("incl on@");\n#else\nasm("incl off@");\n#endif\n', 70))
    report = check()
    assert (len(report["findings"]), report["unchecked"]) == (140, [])


def test_a_file_without_asm_meets_no_limit(check, write):
    write("a.c", "#if 1\n" * 200 + "#endif\n" * 200)
    assert check()["unchecked"] == []


def test_a_pascal_line_of_unknown_names_grows_in_step_too(check, write):
    assert_linear(check, lambda n: write("a.pas", f"begin asm .long {repeat('u@,', 9 * n)}0 end end."))
