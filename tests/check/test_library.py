"""The other units of a library decide how a symbol binds. The linker is the judge."""

import json

import pytest

from support.tools import compiler, need, run
from support.work import calls_made

HIDDEN = '__attribute__((visibility("hidden")))'
USE = 'int get(void) { int r; __asm__("movl lib_gain(%%rip), %0" : "=r"(r)); return r; }\n'
SHARED = "--target x86-64 --link shared"
DATA = ".data\n.globl lib_gain\n"
NASM_MACRO = "%macro const 1\nglobal lib_%1:data VIS\nlib_%1:\n%endmacro\nsection .data\nconst gain\ndd 1\n"
GAS_MACRO = ".macro const name\n.globl lib_\\name\nVIS\nlib_\\name:\n.endm\n.data\nconst gain\n.long 1\n"

# The other files, and what the use comes to: an error if they export it, and a warning if they lack it.
DEFINITIONS = [
    ({"d.c": f"{HIDDEN} int lib_gain = 1;"}, None),
    ({"d.c": '__attribute__((visibility("protected"))) int lib_gain;'}, None),
    ({"d.c": "#pragma GCC visibility push(hidden)\nint other, lib_gain[2];"}, None),
    ({"d.h": f"extern {HIDDEN} int lib_gain;", "d.c": '#include "d.h"\nint lib_gain = 1;'}, None),
    ({"d.h": f"{HIDDEN} int lib_gain = 1;", "d.c": '#include "d.h"'}, None),
    ({"d.h": f"#define TABLE(n) {HIDDEN} int n", "d.c": '#include "d.h"\nTABLE(lib_gain) = 1;'}, None),
    ({"d.h": "#define level lib_gain", "d.c": f'#include "d.h"\n{HIDDEN} int level = 1;'}, None),
    ({"d.c": f'{HIDDEN} int level __asm__("lib_gain") = 1;'}, None),
    ({"d.c": f"#define DEFINE {HIDDEN} int lib_gain = 1\nDEFINE;"}, None),
    ({"d.c": '__asm__(".data; .globl lib_gain; .hidden lib_gain; lib_gain: .long 1; .text");'}, None),
    ({"d.c": f"{HIDDEN} int lib_gain;", "e.c": "static int lib_gain = 2;"}, None),
    ({"d.cpp": f'extern "C" {{\n{HIDDEN} int lib_gain = 1;\n}}'}, None),
    ({"d.S": f"{DATA}.hidden lib_gain\nlib_gain: .long 1"}, None),
    ({"d.s": f"{DATA}.hidden lib_gain\nlib_gain: .long 1"}, None),
    ({"d.S": "#define OWN(n) .globl n; .hidden n; n:\n.data\nOWN(lib_gain) .long 1"}, None),
    ({"d.S": GAS_MACRO.replace("VIS", ".hidden lib_\\name")}, None),
    ({"d.asm": "section .data\nglobal lib_gain:data hidden\nlib_gain: dd 1"}, None),
    ({"d.asm": NASM_MACRO.replace("VIS", "hidden")}, None),
    ({"d.c": f"{HIDDEN} int lib_gain = 1;", "e.S": ".comm lib_gain, 4"}, None),
    ({"d.c": "int lib_gain = 1;"}, "error"),
    ({"d.c": "struct s { int a; } lib_gain = { 1 };"}, "error"),
    ({"d.c": "int\nlib_gain(int a)\n{ return a; }"}, "error"),
    ({"d.c": f"#if 0\n{HIDDEN}\n#endif\nint lib_gain;"}, "error"),
    ({"d.c": "int lib_gain;", "e.c": f"/* {HIDDEN} int lib_gain; */"}, "error"),
    ({"d.cpp": "int lib_gain = 1;"}, "error"),
    ({"d.S": f"{DATA}lib_gain: .long 1"}, "error"),
    ({"d.S": ".comm lib_gain, 4"}, "error"),
    ({"d.S": GAS_MACRO.replace("VIS", "")}, "error"),
    ({"d.asm": "section .data\nglobal other, lib_gain\nother:\nlib_gain: dd 1"}, "error"),
    ({"d.asm": NASM_MACRO.replace("VIS", "")}, "error"),
    ({}, "warning"),
    ({"d.c": "extern int lib_gain;\nint f(void) { return lib_gain; }"}, "warning"),
    ({"d.c": "__attribute__((used)) static int lib_gain = 1;"}, "warning"),
    ({"d.c": "struct s { int lib_gain; }; int f(int lib_gain) { return lib_gain; }"}, "warning"),
    ({"d.c": f"#if 0\n{HIDDEN} int lib_gain;\n#endif"}, "warning"),
    ({"d.cpp": f"namespace n {{ {HIDDEN} int lib_gain = 1; }}"}, "warning"),
    ({"d.S": ".data\nlib_gain: .long 1"}, "warning"),
    ({"d.asm": "section .data\nlib_gain: dd 1"}, "warning"),
]


@pytest.fixture
def check(piclint, write):
    """Writes the files beside one that uses `lib_gain`, and returns the findings."""

    def findings(files, options=SHARED, path="."):
        for name, text in ({"use.c": USE} | files).items():
            write(name, text + "\n")
        outcome = piclint("check", "--format", "json", *options.split(), path)
        assert outcome.status in (0, 1), outcome.err
        return outcome.json["findings"]

    return findings


def severity(findings):
    assert len(findings) <= 1
    return findings[0]["severity"] if findings else None


def objects_of(names, folder):
    for name in (name for name in names if not name.endswith(".h")):
        build = (
            [need("nasm"), "-felf64"]
            if name.endswith(".asm")
            else [*compiler("gcc", "x86-64"), "-fPIC", "-c"]
        )
        run(*build, name, "-o", f"{name}.o", cwd=folder)
        yield f"{name}.o"


def links(objects, folder, *flags):
    command = [*compiler("gcc", "x86-64"), "-shared", "-Wl,-z,text", *flags, *objects]
    return run(*command, cwd=folder, check=False).returncode == 0


@pytest.mark.parametrize(("files", "expected"), DEFINITIONS, ids=lambda each: str(each)[:70])
def test_a_definition_binds_as_the_linker_has_it(check, tmp_path, files, expected):
    need("nasm") if "d.asm" in files else None
    findings = check(files)
    assert severity(findings) == expected
    assert check({}, path="use.c") == findings
    objects = list(objects_of(["use.c", *files], tmp_path))
    assert links(objects, tmp_path) == (expected is None)
    assert links(objects, tmp_path, "-Wl,-Bsymbolic") == (check({}, f"{SHARED} --symbolic") == [])


UNCERTAIN = [
    {"a/d.c": f"{HIDDEN} int lib_gain;", "b/d.c": "int lib_gain;"},
    {"d.c": f"#ifdef SMALL\n{HIDDEN}\n#endif\nint lib_gain;"},
    {"d.c": f"#ifdef SMALL\n#define API {HIDDEN}\n#else\n#define API\n#endif\nAPI int lib_gain;"},
    {"d.c": f"#ifndef HAVE_GAIN\n{HIDDEN} int lib_gain;\n#endif"},
    {"d.S": f"{DATA}#ifdef SMALL\n.hidden lib_gain\n#endif\nlib_gain: .long 1"},
    {"d.c": '#include "config.h"\nint lib_gain;'},
    {"d.c": "int lib_gain;", "e.c": f"extern {HIDDEN} int lib_gain; int f(void) {{ return lib_gain; }}"},
    {"d.c": "int lib_gain;", "e.S": ".hidden lib_gain\nincl lib_gain(%rip)"},
    {"d.c": '#include "missing.h"\nTABLE(lib_gain)'},
    {"d.c": "int lib_gain(a) int a; { return a; }"},
    {"d.rs": "#[no_mangle] pub static lib_gain: i32 = 1;"},
    {"lib.lds": "SECTIONS { lib_gain = .; }"},
    {"d.pas": "unit d; interface var gain: longint; public name 'lib_gain'; implementation end."},
]


@pytest.mark.parametrize("files", UNCERTAIN, ids=lambda each: str(each)[:70])
def test_what_is_open_stays_a_warning_and_the_user_may_vouch_for_it(check, files):
    assert severity(check(files)) == "warning"
    assert check({}, f"{SHARED} --symbolic") == []


@pytest.mark.parametrize(("exports", "expected"), [("", None), ("exports lib_gain;", "error")])
def test_a_pascal_library_hides_what_it_does_not_export(check, exports, expected):
    library = f"library d; var lib_gain: longint; cvar; {exports} begin end."
    assert severity(check({"d.pas": library})) == expected


USERS = {
    "use.S": "movl lib_gain(%rip), %eax",
    "use.asm": "bits 64\nextern lib_gain\nmov eax, [rel lib_gain]",
    "use.pas": "unit use; interface implementation var g: longint; external name 'lib_gain';\n"
    "procedure p; assembler; asm movl g(%rip), %eax end; end.",
}


@pytest.mark.parametrize("name", USERS)
def test_every_language_sees_the_definition(check, name):
    need("nasm") if name.endswith(".asm") else None
    files = {"use.c": "", name: USERS[name]}
    assert check(files | {"d.c": f"{HIDDEN} int lib_gain;"}) == []
    [finding] = check(files | {"d.c": "\nint lib_gain;"})
    assert finding["severity"] == "error"
    assert ("d.c", 2, 5) in [(each["path"], each["line"], each["column"]) for each in finding["related"]]


def test_a_mangled_name_is_found(check):
    use = {"use.c": USE.replace("lib_gain", "_ZN3lib4gainE")}
    assert check(use | {"d.cpp": f"namespace lib {{ {HIDDEN} int gain; }}"}) == []
    assert severity(check(use | {"d.cpp": "namespace lib { int gain; }"})) == "error"
    member = f"struct {HIDDEN} lib {{ static int gain; }};\nint lib::gain;"
    assert severity(check(use | {"d.cpp": member})) == "warning"


def test_a_pasted_name_is_not_taken_for_another_modules(check):
    assert check({"d.c": "#define CAT(a, b) a##b\nint CAT(lib_, gain) = 1;"}, f"{SHARED} --symbolic") == []


@pytest.mark.parametrize(("name", "stem"), [("LIB_X_64_AVX2_gain", "gain"), ("a_b_c_d_mask_0", "mask_0")])
def test_a_long_prefix_does_not_hide_a_definition(check, name, stem):
    macro = f"#define OWN(n) {name.removesuffix(stem)} ## n\n"
    text = f".data\n.globl OWN({stem})\n.hidden OWN({stem})\nOWN({stem}): .long 1"
    assert check({"use.c": USE.replace("lib_gain", name), "d.S": macro + text}) == []


@pytest.mark.parametrize(("visibility", "expected"), [(HIDDEN, None), ("", "error")])
def test_a_common_symbol_binds_as_its_definition(check, tmp_path, visibility, expected):
    files = {"use.c": f"{visibility} int lib_gain = 1;", "d.s": ".comm lib_gain, 4\nincl lib_gain(%rip)"}
    assert severity(check(files)) == expected
    assert links(list(objects_of(files, tmp_path)), tmp_path) == (expected is None)


def test_a_file_in_an_inner_project_sees_the_outer_one(check):
    files = {"COPYING": "", "inner/COPYING": "", "inner/use.c": USE, "d.c": f"{HIDDEN} int lib_gain;"}
    assert check(files) == check({}, path="inner/use.c") == []


def test_a_unit_that_is_not_generated_yet_may_define_anything(check, tmp_path):
    files = database(tmp_path, use="-fPIC", d="-fPIC" + HIDING, generated="-fPIC")
    assert check(files | {"d.c": ""}, "--link shared --symbolic") == []
    assert check({"d.c": "int lib_gain;"}, "--link shared") == []


def test_a_missing_header_may_rename_a_symbol(check):
    files = {"use.c": "", "use.S": '#include "names.h"\n' + USERS["use.S"]}
    assert check(files, f"{SHARED} --symbolic") == []


def test_each_target_has_its_own_definition(check):
    files = {"x86_64/d.c": f"{HIDDEN} int lib_gain;", "arm/d.c": "int lib_gain;"}
    assert check(files) == []
    assert check({"x86_64/d.c": f"#ifdef __x86_64__\n{HIDDEN}\n#endif\nint lib_gain;"}) == []


def test_the_variant_tells_definitions_apart(check):
    files = {"use.c": f"#ifdef FAST\n{USE}#endif", "d.c": f"#ifdef FAST\n{HIDDEN}\n#endif\nint lib_gain;"}
    assert check(files) == []


def test_a_programs_definition_is_not_the_librarys(check):
    program = {"tool.c": "int lib_gain;\nint main(void) { return 0; }"}
    assert severity(check(program, f"{SHARED} --symbolic")) == "warning"
    assert check(program, "--target x86-64 --link pie") == []
    assert check({"d.c": f"{HIDDEN} int lib_gain;"}) == []


def test_a_library_beside_a_program_is_not_part_of_it(check, tmp_path):
    assert severity(check({"d.c": "int lib_gain;"}, "--target x86-64 --link pie")) == "warning"
    assert severity(check(database(tmp_path, use="-fPIE", d="-fPIC"), "--link pie")) == "warning"
    assert check(database(tmp_path, use="-fPIE", d="-fPIE"), "--link pie") == []


def database(folder, **flags):
    entries = [
        {"directory": str(folder), "file": f"{name}.c", "command": f"x86_64-linux-gnu-gcc {each} -c {name}.c"}
        for name, each in flags.items()
    ]
    return {"compile_commands.json": json.dumps(entries)}


CMAKE = "-fPIC -D{0}_EXPORTS -o CMakeFiles/{0}.dir/x.o".format
MESON = "-fPIC -o lib{0}.so.p/x.o".format
HIDING = " -fvisibility=hidden"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"use": "-fPIC", "d": "-fPIC" + HIDING}, None),
        ({"use": "-fPIC" + HIDING, "d": "-fPIC"}, "error"),
        ({"use": "-fPIC", "d": "-fPIC" + HIDING, "e": "-fPIC"}, "warning"),
        ({"use": "-fPIC", "d": "-fPIC" + HIDING, "e": "-fPIE"}, None),
        ({"use": CMAKE("a"), "d": CMAKE("a") + HIDING, "e": CMAKE("b")}, None),
        ({"use": CMAKE("b"), "d": CMAKE("a") + HIDING, "e": CMAKE("b")}, "error"),
        ({"use": MESON("a"), "d": MESON("a") + HIDING, "e": MESON("b")}, None),
        ({"use": MESON("a"), "d": MESON("b") + HIDING}, "warning"),
        ({"use": MESON("a"), "d": "-fPIC -o libb.a.p/x.o" + HIDING}, None),
    ],
)
def test_the_database_tells_definitions_apart(check, tmp_path, flags, expected):
    files = {"d.c": "int lib_gain;", "e.c": "int lib_gain;"} | database(tmp_path, **flags)
    assert severity(check(files, "--link shared")) == expected


def test_only_a_pattern_that_names_it_vouches_for_what_the_tree_lacks(check):
    scripts = {"all.map": "{ global: get; local: *; };", "some.map": "{ local: lib_*; };"}
    assert severity(check(scripts, f"{SHARED} --version-script all.map")) == "warning"
    assert check({}, f"{SHARED} --version-script some.map") == []
    assert check({"d.c": "int lib_gain;"}, f"{SHARED} --version-script all.map") == []


def test_a_bad_version_script_is_a_usage_error(piclint, write):
    write("a.map", "Memory map")
    for name, complaint in {"a.map": "not a version script", "b.map": "No such file"}.items():
        outcome = piclint("check", "--version-script", name)
        assert outcome.status == 2 and complaint in outcome.err


def test_the_only_version_script_is_named(check):
    files = {"d.c": "int lib_gain;", "src/lib.ver": "LIB_1 { local: *; };", "core.v": "module m; endmodule"}
    [finding] = check(files, "--target x86-64")
    assert "`src/lib.ver`" in finding["message"] and "--version-script src/lib.ver" in finding["help"]
    assert "lib.ver" not in str(check({"other.map": "{ local: *; };"}, "--target x86-64"))


def test_a_fix_counts_on_the_definition(check, piclint, tmp_path):
    for definition, spelling in {
        f"{HIDDEN} int lib_gain;": "lib_gain(%rip)",
        "int lib_gain;": "@GOTPCREL",
    }.items():
        check({"use.c": "", "use.S": "movl $lib_gain, %eax\nret", "d.c": definition})
        piclint("check", *SHARED.split(), "--fix", "--unsafe-fixes")
        assert spelling in (tmp_path / "use.S").read_text()
        assert links(list(objects_of(["use.S", "d.c"], tmp_path)), tmp_path)


def test_the_compiler_confirms_what_the_library_decides(check):
    cc = compiler("gcc", "x86-64")[0]
    [finding] = check({}, f"{SHARED} --symbolic --confirm --cc {cc}")
    assert finding["confirmation"] == "confirmed"
    assert check({"d.c": f"{HIDDEN} int lib_gain;"}, f"{SHARED} --confirm --cc {cc}") == []


def test_the_cache_follows_the_definitions(piclint, write, tmp_path):
    def verdict():
        return severity(piclint("check", "--format", "json", "--link", "shared", "use.c").json["findings"])

    def compile_with(flags):
        write(*database(tmp_path, use="-fPIC", d=flags).popitem())

    write("use.c", USE)
    write("d.h", "")
    write("d.c", '#include "d.h"\n')
    compile_with("-fPIC")
    assert verdict() == "warning"
    write("d.c", '#include "d.h"\nint lib_gain;\n')
    assert verdict() == "error"
    write("d.h", "#pragma GCC visibility push(hidden)\n")
    assert verdict() is None
    write("d.h", "")
    assert verdict() == "error"
    compile_with("-fPIC" + HIDING)
    assert verdict() is None


def test_a_search_serves_later_runs_on_other_files(check, monkeypatch):
    monkeypatch.setattr("piclint.check.inputs._CLOCK_TICK_NS", 0)
    others = {
        f"lib/{n}.c": f"extern int lib_gain;\nint f{n}(void) {{ return lib_gain; }}" for n in range(300)
    }
    check(others | {"second.c": USE, "d.c": "int lib_gain;"}, path="use.c")
    cached = calls_made(lambda: check({}, path="second.c"))
    assert cached < calls_made(lambda: check({}, f"{SHARED} --no-cache", "second.c")) * 0.9


def test_a_tree_too_large_to_search_decides_nothing(check, monkeypatch):
    monkeypatch.setattr("piclint.check.linkage.search.MAX_FILES", 1)
    assert severity(check({"d.c": f"{HIDDEN} int lib_gain;"})) == "warning"
    assert check({}, f"{SHARED} --symbolic --no-cache") == []


def test_many_findings_with_one_cause_are_shown_once(check, piclint):
    uses = {f"use{n}.S": "movl lib_gain(%rip), %eax\n" * 4 for n in range(10)}
    assert len(check(uses | {"use.c": USE.replace("lib_gain", "other"), "d.c": "int lib_gain;"})) == 41
    text = piclint("check", *SHARED.split()).out
    assert text.count("[preemptible-reference]") == 2
    assert "`lib_gain` is exported, which makes 40 errors" in text and "d.c:1:5" in text
    assert "help: give `lib_gain` hidden visibility" in text
    assert piclint("check", *SHARED.split(), "--verbose").out.count("[preemptible-reference]") == 41
