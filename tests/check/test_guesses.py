"""What a finding rests on when a configuration header is missing."""

import pytest

FAULT = 'int count; asm("incl count");\n'


@pytest.fixture
def severities(piclint):
    command = ["check", "--format", "json", "--target", "i386", "-I.", "a.c"]
    return lambda: [finding["severity"] for finding in piclint(*command).json["findings"]]


@pytest.mark.parametrize("macro", ["CONFIG_FAST", "CONFIG_DEBUG_LOCKS", "ENABLE_TRACING"])
@pytest.mark.parametrize("test", ["ifdef", "ifndef"])
def test_both_ways_of_an_option_are_read(severities, write, macro, test):
    write("a.c", f'#include "config.h"\n#{test} {macro}\n{FAULT}#endif\n')
    assert severities() == ["warning"]


@pytest.mark.parametrize(
    ("outer", "inner"), [("<outer.h>", '"inner.h"'), ('"outer.h"', "<inner.h>"), ("<inner.h>", None)]
)
def test_a_header_rests_on_the_conditions_that_led_to_it(severities, write, outer, inner):
    write("a.c", f'#include "config.h"\n#ifdef CONFIG_FAST\n#include {outer}\n#endif\n')
    write("outer.h", f"#include {inner}\n")
    write("inner.h", FAULT)
    assert severities() == ["warning"]


def test_data_is_not_blamed_on_the_one_machine_that_its_macros_do_not_know(piclint, write):
    word = "#if __x86_64__ || __aarch64__\n#define WORD .quad\n#else\n#define WORD .long\n#endif\n"
    write("a.S", word + "#ifdef SHARED\n.data\n#else\n.section .rodata\n#endif\ntable: WORD table\n")
    (finding,) = piclint("check", "--format", "json", "a.S").json["findings"]
    assert finding["when"] == "!defined(SHARED)" and "riscv64" not in finding["message"]
