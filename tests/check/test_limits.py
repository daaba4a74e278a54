"""Past a limit, the input is unchecked and the rest is judged. Below them, the work grows in step."""

import sys

import pytest

from piclint.preprocessor import expander
from piclint.project.files import MAX_FILE_BYTES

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
    "nested parentheses": ("#if " + "(" * 200 + "1" + ")" * 200 + "\n#endif", "100"),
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
        doubling("1", "+") + "#if A40\n#endif",
        "#define D(x) x x\nasm(" + "D(" * 40 + '"nop;"' + ")" * 40 + ");",
    ],
)
def test_expansion_is_limited_in_conditions_and_arguments(check, write, monkeypatch, text):
    monkeypatch.setattr(expander, "MAX_TOKENS", 5_000)
    write("a.c", text + FAULT)
    assert_refused(check(), "5,000 tokens")


def test_includes_that_multiply_are_limited(check, write):
    for number in range(30):
        write(f"h{number}.h", f'#include "h{number + 1}.h"\n' * 2)
    write("a.c", '#include "h0.h"' + FAULT)
    assert_refused(check("a.c"), "20,000 includes")


@pytest.mark.parametrize("name", ["b.c", "b.h"])
def test_a_file_past_a_limit_spoils_no_other(check, write, name):
    write("a.c", '#include "b.h"' + FAULT)
    path = write(name, "#if 1\n" * 200 + "#endif\n" * 200)
    assert_refused(check(), "100")
    with open(path, "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert_refused(check(), "64 MiB")


@pytest.mark.parametrize(
    ("constant", "line", "limit"),
    [
        ("languages.c.finder.MAX_STATEMENTS", 'asm("nop");', "50 asm statements"),
        ("languages.c.finder.MAX_TEMPLATE_CHARACTERS", 'asm("nop");', "50 characters"),
        ("preprocessor.scan.MAX_DIRECTIVES", "#if 1\n#endif", "50 directives"),
    ],
)
def test_a_unit_with_too_much_in_it_spoils_no_other(check, write, monkeypatch, constant, line, limit):
    monkeypatch.setattr(f"piclint.{constant}", 50)
    write("a.c", f"{line}\n" * 51)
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
    "undefined macros": lambda n: repeat("M(@) ", 2 * n) + "int count;",
}


def calls_made(action):
    """A measure of work that, unlike time, is the same on every run."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        action()
    finally:
        sys.setprofile(None)
    return calls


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


def test_a_pascal_line_of_unknown_names_grows_in_step_too(check, write):
    assert_linear(check, lambda n: write("a.pas", f"begin asm .long {repeat('u@,', 9 * n)}0 end end."))
