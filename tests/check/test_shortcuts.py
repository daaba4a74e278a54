"""The C reader skips text and uses earlier work again. Neither may change a result."""

import pytest

from piclint.check.checker import Checker
from piclint.check.shelves import Shelf
from piclint.languages.c.recollections import Recollections
from piclint.preprocessor import library
from piclint.preprocessor.library import Library

SHARED = "--target x86-64 --link shared"
USE = 'static inline void use(void) { asm("incl gain(%rip)"); }\n'


@pytest.fixture
def as_if_alone(piclint, write, monkeypatch):
    """Asserts that the units give the same report as with nothing shared, and returns its findings."""

    def check(files, options=SHARED):
        for name, text in files.items():
            write(name, text)
        command = ["check", "-j1", "--no-cache", "--format", "json", *options.split()]
        together, view = piclint(*command).json, Checker.view
        monkeypatch.setattr(Checker, "view", lambda checker, *given: view(Checker(checker.files), *given))
        monkeypatch.setattr(library, "MAX_KEPT_BYTES", 2**30)
        assert together == piclint(*command).json
        return [(finding["severity"], finding["rule"]) for finding in together["findings"]]

    return check


def results_of(monkeypatch, owner, name):
    results, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: results.append(method(*given)) or results[-1])
    return results


@pytest.mark.parametrize(
    "body",
    [
        "CHECKED(a);",
        "IGNORE(a) static int x;",
        "LOCKED(a) static int x;",
        'static int x; LOCK; asm("nop"); END;',
        'static int x; BEGIN; asm("nop"); UNLOCK;',
    ],
)
def test_a_skipped_statement_hides_no_local_and_no_brace(expect, body):
    expect(
        f"""
        #define CHECKED(a) g(a); static int x
        #define IGNORE(a) (void)a;
        #define LOCKED(a) {{ g(a); }}
        #define LOCK BEGIN g(0)
        #define UNLOCK g(1); END
        #define BEGIN do {{
        #define END }} while (0)
        int x, g(int);
        void f(int a) {{ {body} asm("" :: "i"(&x)); }}
        asm("once: nop");
        void h(void) {{ asm("" :: "i"(&x)); }}
        //                          ^^^^ error symbolic-immediate
        """,
        SHARED,
    )


def test_a_function_that_spans_a_guess_is_read_anew_for_each_target(expect):
    expect(
        """
        #include "config.h"
        static int gain __attribute__((used));
        void f(void) {
            asm("nop");
        #if ARCH_X86_64
            asm("incl gain(%rip)");
        #else
            asm("incl gain");
        //            ^^^^ error absolute-address
        #endif
        }
        """,
        f"{SHARED} --target i386",
        rules=["absolute-address", "invalid-asm"],
    )


@pytest.mark.parametrize("includer", ["a.c", "b.h"])
def test_a_template_is_judged_for_each_file_that_includes_it(as_if_alone, includer):
    def instance(name):
        return f'#undef NAME\n#define NAME "{name}"\nvoid use_{name}(void) {{\n#include "body.inc"\n}}\n'

    files = {
        "body.inc": 'asm("incl " NAME "(%rip)");\n',
        "a.h": "int x;\n" + instance("x"),
        "a.c": 'static int y __attribute__((used));\n#include "a.h"\n#include "b.h"\n',
        "b.h": "",
    }
    files[includer] += instance("y")
    assert as_if_alone(files) == [("error", "preemptible-reference")]


@pytest.mark.parametrize("declaration", ["int gain;", "#define X(name) int name;\nX(gain)\n#undef X"])
def test_a_name_is_recollected(as_if_alone, monkeypatch, declaration):
    found = results_of(monkeypatch, Recollections, "find")
    units = {f"u{number}.c": '#include "a.h"\n' for number in range(3)}
    assert as_if_alone(units | {"a.h": f"{declaration}\n{USE}"}) == [("error", "preemptible-reference")]
    assert any(found)


def test_a_checker_that_starts_over_finds_the_same(as_if_alone, monkeypatch):
    monkeypatch.setattr("piclint.check.checker.BUILDS_BEFORE_STARTING_OVER", 1)
    found = results_of(monkeypatch, Recollections, "find")
    units = {f"u{number}.c": '#include "a.h"\n' for number in range(3)}
    assert as_if_alone(units | {"a.h": "int gain;\n" + USE}) == [("error", "preemptible-reference")]
    assert found and not any(found)


def test_a_header_that_is_judged_again_with_the_same_result_keeps_its_number(as_if_alone, monkeypatch):
    monkeypatch.setattr(library, "MAX_KEPT_BYTES", 0)
    numbers = results_of(monkeypatch, Shelf, "number")
    units = {f"u{number}.c": '#include "a.h"\n' for number in range(3)}
    assert as_if_alone(units | {"a.h": "int gain;\n" + USE}) == [("error", "preemptible-reference")]
    assert len(numbers) > len(set(numbers))


@pytest.mark.parametrize(
    "units",
    [
        ["counts.h list.h", "", "defines.h list.h"],
        ["counts.h list.h", "defines.h list.h undo.h counts.h"],
    ],
)
def test_a_name_is_not_recollected_where_other_macros_declare_it(as_if_alone, units):
    files = {
        "list.h": "X(gain)\n",
        "counts.h": "#define X(name) int name##_count;\n",
        "defines.h": "#define X(name) int name;\n",
        "undo.h": "#undef X\n",
        "use.h": USE,
    }
    for number, headers in enumerate(units):
        files[f"u{number}.c"] = "".join(f'#include "{name}"\n' for name in [*headers.split(), "use.h"])
    assert as_if_alone(files) == [("error", "preemptible-reference")]


def test_a_header_is_judged_anew_where_an_old_compiler_would_read_it_otherwise(as_if_alone):
    statement = 'static inline void f(void) { asm("nop" ::: "ebx"); }\n'
    files = {
        "a.h": f"#if __GNUC__ >= 5 || defined ANY_GCC\n{statement}#endif\n",
        "b.h": "#if __GNUC__ < 5\n#define ANY_GCC\n#endif\n",
        "a.c": '#include "a.h"\n',
        "b.c": '#include "b.h"\n#include "a.h"\n',
    }
    assert as_if_alone(files, "--target i386 --link shared") == [("warning", "pic-register")]


def test_a_fusion_serves_only_the_same_macros_and_guards(as_if_alone, monkeypatch):
    sound = results_of(monkeypatch, Library, "is_sound")
    files = {f"h{n}.h": f"#ifndef H{n}\n#define H{n}\nint h{n};\n#endif\n" for n in range(4)}
    files["all.h"] = "".join(f'#include "{name}"\n' for name in [*files, "use.h"])
    files["h0.h"] = '#ifndef H0\n#define H0\n#define NAME "h1"\n#endif\n'
    files["use.h"] = 'static inline void use(void) { asm("incl " NAME "(%rip)"); }\n'
    files |= {f"u{number}.c": '#include "all.h"\n' for number in range(6)}
    files["v.c"] = '#define H0\n#define NAME "h2"\n#include "all.h"\n'
    assert as_if_alone(files) == [("error", "preemptible-reference")] * 2
    assert any(sound)


def test_files_may_be_dropped_from_memory_between_the_targets_of_a_unit(as_if_alone, monkeypatch):
    monkeypatch.setattr(library, "MAX_KEPT_BYTES", 0)
    files = {
        "inner.h": "int gain;\n",
        "outer.h": 'namespace a {\n#include "inner.h"\n}\n#define EMIT asm\n',
        "a.cpp": '#include "outer.h"\n#ifdef __x86_64__\nOP("incl _ZN1a4gainE(%rip)");\n#endif\n',
    }
    assert as_if_alone(files, f"{SHARED} --target i386 -DOP=EMIT") == [("error", "preemptible-reference")]
