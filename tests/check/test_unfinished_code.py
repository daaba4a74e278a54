"""What is left open, as while it is typed, is listed as unchecked and hides nothing after it."""

import pytest

FAULT = """
        int gain;
        void f(void) { __asm__("incl gain"); }
        //                           ^^^^ error absolute-address
"""


@pytest.mark.parametrize("opening", ["/* a thought", "#if defined(X) &&", "#if 0", "#ifdef NOTHING"])
def test_left_open(expect, opening):
    expect(f"        {opening}\n        // ^ unchecked{FAULT}", "--target i386")


def test_a_conditional_that_takes_the_endif_of_a_guard(expect):
    start = "        #ifndef A_H\n        // ^ unchecked\n        #define A_H\n        #if 0"
    expect(f"{start}{FAULT}        #endif\n", "--target i386")


@pytest.mark.parametrize("line", ['char *s = "/*";', "// lib/*.c", "/* a */ /**/", "/*/ a */"])
def test_what_only_looks_open(expect, line):
    expect(f"        {line}{FAULT}", "--target i386")
