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


def outcome(piclint, target, name="a.S"):
    report = piclint("check", "--format", "json", "--target", target, name).json
    return [each["symbol"] for each in report["findings"]], " ".join(e["reason"] for e in report["unchecked"])


@pytest.mark.parametrize("line", ["movl total(%ebx), %eax", "subl $total, %ebx"])
def test_an_offset_that_no_file_defines_is_a_macro_where_others_are_missing(piclint, write, line):
    write("a.S", f'#include "offsets.h"\nf: {line}\n')
    assert outcome(piclint, "i386")[0] == ["total"]
    write("a.S", f'#include "offsets.h"\nENTRY(f)\n{line}\n')
    symbols, reasons = outcome(piclint, "i386")
    assert not symbols and "taken for a constant" in reasons
    write("b.c", "int total[4];\n")
    assert outcome(piclint, "i386")[0] == ["total"]


@pytest.mark.parametrize(("mark", "symbols"), [("hidden", []), ("globl", ["wake"])])
def test_a_definition_that_cannot_be_read_is_taken_at_its_word(piclint, write, mark, symbols):
    write("a.S", '#include "sysdep.h"\nf: pushl %eax\ncall wake\n')
    write("b.S", f'#include "sysdep.h"\n.{mark} wake\nENTRY(wake)\nret\n')
    found, reasons = outcome(piclint, "i386")
    assert found == symbols and ("taken to be hidden" in reasons) == (not symbols)


def test_the_other_width_does_not_define_a_symbol(piclint, write):
    write("a.s", "f: movl caps(%rip), %eax\n")
    write("b.s", "g: pushl %ebx\n.comm caps, 16, 4\n")
    write("c.c", '__attribute__((visibility("hidden"))) int caps;\n')
    assert outcome(piclint, "x86-64", "a.s") == ([], "")


@pytest.mark.parametrize(("head", "count"), [(".def f; .scl 2; .type 32; .endef", 0), (".globl f", 1)])
def test_a_file_with_coff_directives_is_not_judged_as_elf(piclint, write, head, count):
    write("a.s", f"{head}\nf: call *__imp_Unwind(%rip)\n")
    report = piclint("check", "--format", "json", "a.s").json
    assert (len(report["findings"]), len(report["skipped"])) == (count, 1 - count)


@pytest.mark.parametrize(("defined", "count"), [("stoi", 0), ("_stoi", 1)])
def test_c_names_with_an_underscore_are_another_formats(piclint, write, defined, count):
    write("a.s", "f: pushl %eax\ncall _stoi\n")
    write("b.c", f"int {defined}(void) {{ return 1; }}\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize("test", ["ifndef ASM_FILE", "ifdef HAVE_ASM_USCORE", "ifdef vax"])
def test_a_branch_that_no_elf_build_assembles_is_skipped(piclint, write, test):
    write("a.S", f'#include "config.h"\nf: pushl %eax\n#{test}\nincl count\n#endif\n')
    report = piclint("check", "--format", "json").json
    assert not report["findings"] and [each["line"] for each in report["skipped"]] == [3]


@pytest.mark.parametrize(("visibility", "count"), [(":data hidden", 0), (":data", 2)])
def test_a_definition_is_found_behind_a_prefix_of_two_words(piclint, write, visibility, count):
    names = ("my_lib_pw_one", "my_lib_pw_one.end")
    write("a.asm", f"default rel\nextern {', '.join(names)}\nlea rax, [{names[0]}]\nlea rax, [{names[1]}]\n")
    marks = "".join(f"global my_lib_%1{label}{visibility}\n" for label in ("", ".end"))
    write("b.asm", f"%macro const 1\n{marks}my_lib_%1:\n%endmacro\nconst pw_one\ndw 1\n.end:\n")
    report = piclint("check", "--format", "json", "--target", "x86-64").json
    assert len(report["findings"]) == count
