"""Asm under macros that nothing defines: every arm that a real build may take is read, and no other."""

import json
from textwrap import dedent

import pytest


def fault(symbol):
    return f'asm(".long {symbol}");\n'


def arms(condition):
    return f"#if {condition}\n{fault('then')}#else\n{fault('otherwise')}#endif\n"


@pytest.fixture
def whens(piclint, write):
    """By symbol, the condition under which each fault is built. Just those with none are errors."""

    def check(source, options="", name="a.c"):
        write(name, dedent(source))
        report = piclint("check", "--format=json", "--target=i386", "--link=shared", *options.split()).json
        assert report["unchecked"] == []
        for finding in report["findings"]:
            assert finding["severity"] == ("warning" if finding["when"] else "error"), finding
        return {finding["symbol"]: finding["when"] for finding in report["findings"]}

    return check


@pytest.mark.parametrize("header", ["", '#include "config.h"\n', "#include <stdio.h>\n"])
@pytest.mark.parametrize("macro", ["USE_MMX", "HAVE_FAST", "fast", "NDEBUG"])
def test_both_arms_are_read_whatever_the_name_and_the_headers(whens, header, macro):
    expected = {"then": f"defined({macro})", "otherwise": f"!defined({macro})"}
    assert whens(header + arms(f"defined({macro})")) == expected


def test_an_assembly_file_has_variants_too(whens):
    source = "#ifdef FAST\n.long then\n#else\n.long otherwise\n#endif\n.long always\n"
    assert whens(source, name="a.S") == {
        "then": "defined(FAST)",
        "otherwise": "!defined(FAST)",
        "always": None,
    }


def test_nested_conditions_add_up(whens):
    source = f"#ifdef A\n{fault('outer')}#ifndef B\n{fault('inner')}#endif\n#endif\n{fault('always')}"
    assert whens(source) == {"outer": "defined(A)", "inner": "defined(A) && !defined(B)", "always": None}


def test_what_is_known_is_left_out_of_the_condition(whens):
    assert whens(f"#if defined(__i386__) && defined(A)\n{fault('one')}#endif\n") == {"one": "defined(A)"}


def test_a_number_is_tried_on_each_side_of_what_it_is_compared_with(whens):
    tests = {"exact": "== 1234", "between": "> 70 && LEVEL < 72", "negative": "< -5", "large": ">= 0x10000"}
    found = whens("".join(f"#if LEVEL {test}\n{fault(name)}#endif\n" for name, test in tests.items()))
    assert found.keys() == tests.keys()
    assert found["exact"] == "LEVEL == 1234"


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("defined(A)", "!defined(A)"),
        ("LEVEL > 5", "LEVEL < 3"),
        ("LEVEL == 1", "LEVEL == 2"),
        ("!defined(LEVEL)", "LEVEL"),
        ("0", "defined(A)"),
    ],
)
def test_conditions_that_contradict_each_other_are_silent(whens, outer, inner):
    assert whens(f"#if {outer}\n#if {inner}\n{fault('never')}#endif\n#endif\n") == {}


def test_the_condition_may_lie_around_a_macro_or_an_include(whens, write):
    write("fast.h", fault("included"))
    source = """
        #ifdef A
        #include "fast.h"
        #endif
        #ifdef B
        #define OP ".long defined"
        #else
        #define OP "nop"
        #endif
        asm(OP);
        """
    assert whens(source) == {"included": "defined(A)", "defined": "defined(B)"}


def test_a_default_that_a_variant_replaces_is_not_certain(whens):
    source = f"#define OP {fault('plain')}#ifdef B\n#undef OP\n#define OP\n#endif\nOP\n"
    assert whens(source) == {"plain": "!defined(B)"}


@pytest.mark.parametrize(
    ("unit", "header"),
    [
        ("#ifdef B\n@\n#endif\n#if LEVEL == 1\n@\n#endif\n", f"#ifndef B\n{fault('count')}#endif\n"),
        (
            "#define OP\n#if LEVEL == 1\n@\n#else\n@\n#endif\n",
            f"#if LEVEL == 1\n#undef OP\n#define OP {fault('count')}#endif\n#ifdef A\nOP\n#endif\n",
        ),
    ],
    ids=["a statement", "a macro"],
)
def test_each_route_to_a_header_is_tried(whens, write, unit, header):
    write("ops.h", header)
    assert whens(unit.replace("@", '#include "ops.h"')).get("count")


def test_a_fault_of_every_variant_is_certain(whens):
    source = '#ifdef A\n#define OP "nop"\n#else\n#define OP "cld"\n#endif\nasm(OP "; .long always");\n'
    assert whens(source) == {"always": None}


@pytest.mark.parametrize(("flag", "symbol"), [("-DFAST", "then"), ("-UFAST", "otherwise")])
def test_a_flag_settles_it(whens, flag, symbol):
    assert whens(arms("defined(FAST)"), flag) == {symbol: None}


@pytest.mark.parametrize(("setting", "symbol"), [("define", "then"), ("undefine", "otherwise")])
def test_a_setting_settles_it(whens, write, setting, symbol):
    write("piclint.toml", f'{setting} = ["FAST"]\n')
    assert whens(arms("defined(FAST)")) == {symbol: None}


@pytest.mark.parametrize(("flag", "symbol"), [("-DFAST", "then"), ("", "otherwise")])
def test_a_database_settles_it(whens, write, tmp_path, flag, symbol):
    entry = {"directory": str(tmp_path), "file": "a.c", "command": f"gcc -m32 -fPIC {flag} -c a.c"}
    write("compile_commands.json", json.dumps([entry]))
    assert whens(arms("defined(FAST)")) == {symbol: None}


def test_a_header_of_the_tree_settles_it(whens, write):
    write("config.h", "#define FAST 0\n")
    assert whens('#include "config.h"\n' + arms("FAST")) == {"otherwise": None}


def test_the_text_says_when(piclint, write):
    write("a.c", f"#ifdef USE_MMX\n{fault('count')}#endif\n")
    assert "defined(USE_MMX)" in piclint("check", "--target=i386").out


@pytest.mark.parametrize("opening", ["#ifndef {}", "#if !defined({})", "/* licence */\n#ifndef {}"])
@pytest.mark.parametrize("name", ["LIB_ARCH_X86_SYSCALL_H", "HAVE_ARM_H", "_WIN32_COMPAT_H", "once"])
def test_an_include_guard_is_known_by_its_shape(whens, write, opening, name):
    write("ops.h", f"{opening.format(name)}\n#define {name}\n{fault('guarded')}#endif\n")
    assert whens('#include "ops.h"\n#include "ops.h"\n') == {"guarded": None}


def test_a_condition_around_a_whole_header_is_no_guard(whens, write):
    write("ops.h", f"#ifndef NO_FAST\n#define OTHER\n{fault('inside')}#endif\n")
    assert whens('#include "ops.h"\n') == {"inside": "!defined(NO_FAST)"}


@pytest.mark.parametrize(
    "query",
    [
        "__has_builtin(__builtin_cpu_init)",
        "__has_attribute(naked)",
        "__has_feature(address_sanitizer)",
        "__has_include(<elsewhere.h>)",
        "__has_include(<stdio.h>)",
    ],
)
def test_a_question_to_the_compiler_has_two_answers(whens, query):
    fallback = "#ifndef __has_feature\n#define __has_feature(x) 0\n#endif\n"
    found = whens(fallback * ("feature" in query) + arms(query))
    assert "otherwise" in found
    assert found.get("then") or "feature" in query  # gcc 12 has no `__has_feature`


def test_a_header_of_the_tree_is_there_for_certain(whens, write):
    write("own.h", "")
    assert whens(arms('__has_include("own.h")')) == {"then": None}


@pytest.mark.parametrize(
    "macro", ["_WIN32", "__APPLE__", "__FreeBSD__", "_MSC_VER", "__WATCOMC__", "__powerpc__", "__x86_64__"]
)
def test_a_branch_for_another_platform_or_compiler_is_silent(whens, macro):
    assert whens(arms(f"defined({macro})")) == {"otherwise": None}


def test_an_arm_that_stops_at_an_error_is_no_variant(whens):
    source = f"#ifdef OLD\n#error gone\n{fault('never')}#else\n{fault('always')}#endif\n"
    assert whens(source) == {"always": None}


def test_what_an_error_demands_is_supplied(whens):
    source = f"#ifndef WIDTH\n#error state WIDTH\n#endif\n#ifndef WIDTH\n{fault('never')}#endif\n"
    assert whens(source + fault("reached")).keys() == {"reached"}


@pytest.mark.parametrize("path", ["cmake/has_asm.c", "config.tests/x86/a.c", "conftest.c"])
def test_a_configure_probe_is_silent_unless_named(whens, path):
    source = fault("probed") + "int main(void) { return 0; }\n"
    assert whens(source, name=path) == {}
    assert whens(source, path, name=path) == {"probed": None}


@pytest.mark.parametrize(("path", "rest"), [("cmake/ops.c", ""), ("tools/a.c", "int main(void) {}\n")])
def test_what_only_resembles_a_probe_is_checked(whens, path, rest):
    assert whens(fault("real") + rest, name=path) == {"real": None}


@pytest.mark.parametrize(
    "source",
    [
        f"#ifdef ODD\n{fault('_count')}#else\n{fault('count')}#endif\n",
        f"#ifndef ODD\n{fault('count')}#else\n{fault('_count')}#endif\n",
        '#ifdef ODD\n#define M(x) "_" #x\n#else\n#define M(x) #x\n#endif\nasm(".long " M(count));\n',
    ],
)
def test_the_twin_with_an_underscore_is_silent(whens, source):
    assert whens(source) == {"count": None}


def test_an_underscore_alone_makes_no_twin(whens):
    assert whens(f"#ifdef ODD\n{fault('_own')}#else\n{fault('count')}#endif\n").keys() == {"_own", "count"}


def test_a_header_is_read_with_the_macros_of_each_includer(whens, write):
    write("ops.h", 'asm(".long " NAME);\n#if WIDE\nasm(".long wide");\n#endif\n')
    write("b.c", '#define NAME "second"\n#define WIDE 0\n#include "ops.h"\n')
    source = '#define NAME "first"\n#define WIDE 0\n#include "ops.h"\n'
    assert whens(source) == {"first": None, "second": None}


@pytest.mark.parametrize(
    "source",
    [
        '__as\\\nm__(".long count");',
        '#define BUMP asm(".long count")\nBU\\\nMP;',
        '#define CAT(a, b) a##b\n#define BUMP() asm(".long count")\nCAT(BU, MP)();',
        '#define CAT(a, b) a##b\n#define OP_4() asm(".long count")\n#define RUN(n) CAT(OP_, n)()\nRUN(4);',
        '#define ASM __asm__\nASM(".long count");',
    ],
)
def test_asm_is_found_however_it_is_spelt(whens, source):
    assert whens(source + "\n") == {"count": None}


@pytest.mark.parametrize(
    "source",
    [
        '// a comment \\\nasm(".long count");',
        '#define CAT(a, b) a##b\n#define BUMP() asm(".long count")\n#define BUSY() int n\nCAT(BU, SY)();',
        'const char *text = "asm(\\".long count\\")";',
    ],
)
def test_what_only_looks_like_asm_is_silent(whens, source):
    assert whens(source + "\n") == {}


@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
@pytest.mark.parametrize("undo", ["", "#undef SCOPE\n"])
def test_a_header_declares_what_the_macros_said_at_the_time(piclint, write, first, second, undo):
    """Both units end with the same macros, but only in one is the variable static."""
    write("data.h", "__attribute__((used)) SCOPE int count = 1;\n")
    for name, scope in ((first, "static"), (second, "")):
        start = f'#define SCOPE {scope}\n#include "data.h"\n{undo}#define SCOPE extern\n'
        write(f"{name}.c", start + 'asm("incl count(%rip)");\n')
    findings = piclint("check", "--format=json", "--target=x86-64", "--link=shared").json["findings"]
    assert [(each["path"], each["rule"]) for each in findings] == [(f"{second}.c", "preemptible-reference")]


def test_equal_statements_from_one_macro_are_all_counted_and_reported_once(piclint, write):
    write("a.c", f"#define BUMP {fault('count')}" + "BUMP\n" * 500)
    report = piclint("check", "--format=json", "--target=i386").json
    assert ([each["line"] for each in report["findings"]], report["summary"]["statements"]) == ([1], 500)


def test_equal_statements_differ_by_where_they_stand(expect):
    expect(
        """
        int count;
        #define ENTRY(name) asm(".long " #name)
        asm(".data"); ENTRY(count);
        asm(".text"); ENTRY(count);
        //                  ^^^^^ error read-only-pointer
        asm(".data"); ENTRY(count);
        """,
        "--target i386 --link shared",
    )


@pytest.mark.parametrize(
    "macro", ["USE_SLIDING_WINDOWS", "CONFIG_APPLE_PRORES", "ENABLE_PPC_DYNAREC", "_GNU_SOURCE", "PIC"]
)
def test_a_name_that_merely_mentions_a_platform_is_unknown(whens, macro):
    expected = {"then": f"defined({macro})", "otherwise": f"!defined({macro})"}
    assert whens('#include "config.h"\n' + arms(f"defined({macro})")) == expected


@pytest.mark.parametrize("macro", ["MYLIB_WINDOWS", "HAVE_ARMV6_INLINE", "ARCH_PPC_FAST", "__tricore__"])
def test_a_name_that_stands_for_a_platform_is_not(whens, macro):
    assert whens(arms(f"defined({macro})")) == {"otherwise": None}


@pytest.mark.parametrize(
    "condition", ["__GNUC__ >= 13", "__STDC_VERSION__ > 201710L", "!defined(__OPTIMIZE__)"]
)
def test_a_later_compiler_and_a_debug_build_are_real(whens, condition):
    assert whens(f"#if {condition}\n{fault('count')}#endif\n") == {"count": condition}


def test_the_condition_names_the_switch_and_not_what_is_derived_from_it(whens):
    source = f"#ifdef FAST\n#define PUT() {fault('fast')}#endif\n"
    source += f"#ifndef PUT\n#define PUT() {fault('slow')}#endif\n"
    assert whens(source + "PUT()\n") == {"fast": "defined(FAST)", "slow": "!defined(FAST)"}


def test_no_value_is_made_up_for_the_name_of_a_header(whens):
    source = "#ifdef CONFIG_FILE\n#include CONFIG_FILE\n#endif\n" + fault("count")
    assert whens(source) == {"count": None}


HIDDEN = '__attribute__((visibility("hidden")))'


@pytest.mark.parametrize(
    "declaration",
    [
        "#ifdef HAVE_VISIBILITY\nstatic\n#endif\nint count = 1;",
        f"int count\n#ifdef HAVE_VISIBILITY\n{HIDDEN}\n#endif\n= 1;",
        "#ifdef HAVE_VISIBILITY\n#pragma GCC visibility push(hidden)\n#endif\nint count = 1;",
        f"#ifdef HAVE_VISIBILITY\n#define OWN {HIDDEN}\n#else\n#define OWN\n#endif\nOWN int count = 1;",
    ],
)
def test_a_binding_that_a_macro_decides_is_read_both_ways(piclint, write, declaration):
    write("a.c", f'{declaration}\nint f(void) {{ asm("incl count(%rip)"); return count; }}\n')
    report = piclint(
        "check", "--format=json", "--target=x86-64", "--link=shared", "--select=preemptible-reference"
    ).json
    assert [(f["severity"], f["when"]) for f in report["findings"]] == [
        ("warning", "!defined(HAVE_VISIBILITY)")
    ]


def test_older_versions_of_arm_are_read(piclint, write):
    write("a.c", f"#if __ARM_ARCH < 7\n{fault('count')}#endif\n")
    [finding] = piclint("check", "--format=json", "--target=arm").json["findings"]
    assert finding["when"] == "__ARM_ARCH < 7"


def test_a_folder_named_arm_may_hold_both_widths(piclint, write):
    write("port/arm/a.c", f"#ifdef __aarch64__\n{fault('count')}#endif\n".replace(".long", ".xword"))
    [finding] = piclint("check", "--format=json").json["findings"]
    assert finding["targets"] == ["aarch64"]


def test_each_target_reads_the_header_of_its_own_folder(piclint, write):
    write("start.c", '#define START "begin"\n#include "entry.h"\n')
    write("arch/i386/entry.h", 'asm("movl " START "_x86, %eax");\n')
    write("arch/aarch64/entry.h", 'asm("mov x0, sp; .xword " START "_arm");\n')
    report = piclint("check", "--format=json").json
    assert {finding["symbol"] for finding in report["findings"]} == {"begin_x86", "begin_arm"}
    assert report["unchecked"] == []


def test_a_branch_of_c_in_a_header_is_not_assembled(whens, write):
    write("settings.h", "#ifdef SOME_RTOS\ntypedef unsigned long tick;\nextern void *pool(tick n);\n#endif\n")
    assert whens('#include "settings.h"\n.long count\n', name="a.S") == {"count": None}


@pytest.mark.parametrize("calling", ["a", "b", "c"])
def test_a_macro_with_no_operands_is_judged_in_each_unit_if_it_names_a_symbol(piclint, write, calling):
    write("bump.h", '#define BUMP() asm volatile("incl count(%rip)")\n')
    for name in "abc":
        storage = "" if name == calling else "static __attribute__((used))"
        write(f"{name}.c", f'#include "bump.h"\n{storage} int count = 1;\nvoid {name}(void) {{ BUMP(); }}\n')
    report = piclint(
        "check", "--format=json", "--target=x86-64", "--link=shared", "--select=preemptible-reference"
    ).json
    [finding] = report["findings"]
    assert f"{calling}.c" in {place["path"] for place in finding["related"]}


def test_each_definition_of_a_barrier_is_checked(piclint, write):
    write(
        "mb.h",
        '#ifdef SMP\n#define mb() asm("mfence")\n#else\n#define mb() asm("")\n#endif\n',
    )
    for name in "abc":
        write(f"{name}.c", f'#include "mb.h"\nvoid {name}(void) {{ mb(); }}\n')
    report = piclint("check", "--format=json", "--target=x86-64").json
    assert report["summary"]["statements"] >= 2
    assert report["findings"] == report["skipped"] == report["unchecked"] == []


def test_a_condition_leaves_out_what_its_other_terms_settle(piclint, write):
    write(
        "a.c",
        """
        #ifdef FAST
        #define GET asm("incl g")
        #endif
        #if defined(BIG) && defined(WIDE)
        #define GET
        #endif
        #if defined(BIG) && !defined(WIDE)
        #define GET
        #endif
        #if defined(SAFE) && !defined(FAST)
        #define GET
        #endif
        int g; void f(void) { GET; }
        """,
    )
    (finding,) = piclint("check", "--format", "json", "--target", "i386").json["findings"]
    assert finding["when"] == "defined(FAST) && !defined(BIG)"


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("other/", "NAME(other/ops_x86.h)"),
        ("other/", "NAME(JOIN(other/ops_, x86).h)"),
        ("", "NAME(PICKED.h)"),
    ],
)
def test_a_computed_include_gives_a_header_its_context(piclint, write, folder, line):
    write(
        "names.h",
        "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n#define JOIN(a, b) a##b\n#define PICKED ops_x86\n",
    )
    write(f"{folder}ops_x86.h", 'asm("incl " COUNTER);\n')
    write(f"{folder and 'src/'}pick.h", f'#include "names.h"\n#include {line}\n')
    write("a.c", f'int count;\n#define COUNTER "count"\n#include "{folder and "src/"}pick.h"\n')
    found = piclint("check", "--format", "json", "--target", "i386", "-I.", ".").json["findings"]
    assert [each["symbol"] for each in found] == ["count"]
