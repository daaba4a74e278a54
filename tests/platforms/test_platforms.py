"""Triples as targets, and the branches for other systems."""

import json

import pytest

from support.tools import need, run

MAC, IOS, WINDOWS = "x86_64-apple-darwin", "arm64-apple-ios", "x86_64-w64-mingw32"
GLOBALS = """
int own; extern int other; __declspec(dllimport) extern int imported; int named __asm__("named");
void helper(void);
"""
CLOBBERS = '"rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "cc", "memory"'


def findings(piclint, *options):
    report = piclint("check", "--format", "json", *options).json
    assert report["unchecked"] == []
    return [f"{finding['severity']} {finding['rule']}" for finding in report["findings"]]


@pytest.mark.parametrize(
    ("target", "statement", "expected"),
    [
        (MAC, '"incl _own"', "error absolute-address"),
        (MAC, '"incl _own(%rip)"', None),
        (MAC, '"incl own(%rip)"', "error invalid-asm"),
        (MAC, '"incl named(%rip)"', None),
        (MAC, '"incl _other(%rip)"', "warning preemptible-reference"),
        (MAC, '"cmpq $0, _other@GOTPCREL(%rip)"', None),
        (MAC, '"incl %c0(%%rip)" :: "i"(&own) : "memory"', None),
        (IOS, '"adrp x9, _own" ::: "x9"', "error invalid-asm"),
        (IOS, '"adrp x9, _own@PAGE" ::: "x9"', None),
        (IOS, '"adrp x9, _other@PAGE" ::: "x9"', "warning preemptible-reference"),
        (IOS, '"adrp x9, _other@GOTPAGE" ::: "x9"', None),
        (WINDOWS, '"incl own"', "error absolute-address"),
        (WINDOWS, '"incl own(%rip)"', None),
        (WINDOWS, '"cmpl $0, imported(%rip)"', "warning preemptible-reference"),
        ("x86_64-pc-windows-msvc", '"cmpl $0, imported(%rip)"', "error preemptible-reference"),
        (WINDOWS, '"cmpq $0, __imp_imported(%rip)"', None),
        (WINDOWS, '"cmpq $0, other@GOTPCREL(%rip)"', "error invalid-asm"),
        ("aarch64-linux-android24", '"adrp x9, own" ::: "x9"', "error preemptible-reference"),
        ("x86_64-unknown-freebsd", '"incl own"', "error absolute-address"),
    ],
)
def test_a_statement(piclint, write, target, statement, expected):
    write("a.c", f"{GLOBALS}void f(void) {{ __asm__ volatile({statement}); }}\n")
    rules = "absolute-address,invalid-asm,preemptible-reference,symbolic-immediate"
    found = findings(piclint, "--target", target, "--link", "shared", "--select", rules)
    assert found == [expected] * bool(expected)


@pytest.mark.parametrize(("target", "is_faulty"), [(WINDOWS, False), (MAC, True), ("x86-64", True)])
@pytest.mark.parametrize(
    ("rule", "statement"),
    [
        ("undeclared-clobber", f'"call *%0" :: "b"(helper) : {CLOBBERS}'),
        ("red-zone", '"pushfq; popq %0" : "=m"(x)'),
    ],
)
def test_windows_has_its_own_convention(piclint, write, target, is_faulty, rule, statement):
    write(
        "a.c",
        f"void helper(void);\nlong long f(long long x) {{ __asm__ volatile({statement}); return x; }}\n",
    )
    assert bool(findings(piclint, "--target", target, "--select", rule)) == is_faulty


@pytest.mark.parametrize("target", ["i686-w64-mingw32", "mips-linux-gnu", "x86_64-nonesuch", "apple"])
def test_a_triple_that_cannot_be_judged_is_refused(piclint, target):
    outcome = piclint("check", "--target", target)
    assert outcome.status == 2 and target in outcome.err


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("x86_64-w64-mingw32-gcc", [], []),
        ("clang -target x86_64-apple-macos12", [], ["error invalid-asm"]),
        ("cc -arch x86_64", [], ["error invalid-asm"]),
        ("cc -arch x86_64", ["--target", "x86-64"], ["error preemptible-reference"]),
        ("cl.exe", ["--target", "x86-64"], ["error preemptible-reference"]),
        ("x86_64-linux-gnu-gcc", ["--target", WINDOWS], []),
    ],
)
def test_the_database_selects_the_platform_unless_one_is_stated(piclint, write, command, options, expected):
    path = write("a.c", 'int own;\n__asm__("incl own(%rip)");\n')
    entry = {"directory": str(path.parent), "file": "a.c", "command": f"{command} -fPIC -c a.c"}
    write("compile_commands.json", json.dumps([entry]))
    assert findings(piclint, "--link", "shared", *options) == expected


def test_each_branch_is_judged_for_its_system(expect):
    report = expect("""
        int ticks;
        static int count __attribute__((used));
        void tick(void) {
        #if defined(__APPLE__)
            __asm__ volatile("incl _ticks(%%rip); incl _ticks" ::: "cc", "memory");
        //                                             ^^^^^^ error absolute-address
        #elif defined(_WIN64)
            __asm__ volatile("incl ticks(%%rip); incl ticks" ::: "cc", "memory");
        //                                            ^^^^^ error absolute-address
        #elif defined(_WIN32)
            __asm__ volatile("incl _ticks" ::: "cc", "memory");
        #elif defined(__ANDROID__)
            __asm__ volatile("incl count" ::: "cc", "memory");
        //                         ^^^^^ error absolute-address
        #elif defined(__OpenBSD__)
            __asm__ volatile("incl count" ::: "cc", "memory");
        //                         ^^^^^ error absolute-address
        #endif
            __asm__ volatile("cmpq $0, ticks@GOTPCREL(%%rip)" ::: "cc");
        }
    """)
    assert [entry["line"] for entry in report["skipped"]] == [9]


def test_a_branch_that_32_bit_windows_may_take(expect):
    expect("""
        #ifdef _WIN32
        __asm__("incl ticks");
        //            ^^^^^ warning absolute-address
        __asm__("pushl ticks; movl 4(%esp), %eax");
        __asm__("movl ticks(,%rcx,4), %eax");
        //            ^^^^^ error absolute-address
        #endif
    """)


@pytest.mark.parametrize(("macro", "severity"), [("_WIN64", "error"), ("_WIN32", "warning")])
def test_a_windows_branch_of_an_assembly_file(piclint, write, macro, severity):
    write("a.S", f"#ifdef {macro}\n    movl ticks, %eax\n#endif\n    ret\n")
    assert findings(piclint) == [f"{severity} absolute-address"]


def test_only_the_branch_of_an_assembly_file_is_judged_for_apple(expect):
    snippet = """
        .type first, %function
        first:
        #ifdef __APPLE__
            adrp x0, table@PAGE
            add x0, x0, :lo12:table
        //                    ^^^^^ error invalid-asm
        #else
            adrp x0, table
            add x0, x0, :lo12:table
        #endif
            adrp x1, table
            ret
        .data
        table: .quad 1
    """
    assert expect(snippet, name="a.S")["skipped"] == []


def test_a_stated_system_leaves_the_others_out(expect):
    snippet = """
        #if defined(__linux__) || defined(__ELF__) || defined(_WIN32) || !defined(__APPLE__)
        __asm__("incl ticks");
        #endif
    """
    assert len(expect(snippet, f"--target {MAC}")["skipped"]) == 1


def test_a_systems_folder_is_checked_for_it(piclint, write):
    write("src/darwin/a.c", '__asm__("incl _ticks");\n')
    assert findings(piclint, "--target", MAC) == ["error absolute-address"]
    assert findings(piclint, "--target", "x86-64") == []


def test_nasm_is_unchecked_on_other_formats(piclint, write):
    write("a.asm", "bits 64\nsection .text\nmov eax, [table]\ntable: dd 0\n")
    report = piclint("check", "--format", "json", "--target", MAC).json
    assert "ELF only" in report["unchecked"][0]["reason"]


def builds(target, path):
    unit, output = f"{path}.o", f"{path}.out"
    link = [
        "ld64.lld-19",
        "-arch",
        target.partition("-")[0],
        "-platform_version",
        "macos",
        "12",
        "12",
        "-dylib",
    ]
    link = [f"{WINDOWS}-ld", "-shared"] if target == WINDOWS else link
    compiled = run(need("clang-19"), f"--target={target}", "-O2", "-c", path, "-o", unit, check=False)
    return not (
        compiled.returncode or run(need(link[0]), *link[1:], unit, "-o", output, check=False).returncode
    )


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(
    ("target", "macro", "statement"),
    [
        (MAC, "__APPLE__", '"incl _ticks" ::: "cc", "memory"'),
        (WINDOWS, "_WIN64", '"incl ticks" ::: "cc", "memory"'),
        (WINDOWS, "_WIN64", r'"movq $1f, %0\n1:" : "=r"(r)'),
    ],
)
def test_a_fix_builds_on_its_platform(piclint, write, target, macro, statement, is_stated):
    body = f"#ifdef {macro}\n    __asm__ volatile({statement});\n#endif\n"
    path = write("a.c", f"int ticks;\nvoid *f(void) {{\n    void *r = 0;\n{body}    return r;\n}}\n")
    assert not builds(target, path)
    assert piclint("check", "--fix", *["--target", target] * is_stated).status == 0
    assert builds(target, path)


def test_no_fix_for_windows_goes_through_the_got(piclint, write):
    write("a.S", ".globl f\nf: movl other, %eax\nmovl table(,%rcx,4), %eax\nret\n.data\ntable: .long 0\n")
    report = piclint("check", "--format", "json", "--target", WINDOWS).json
    assert len(report["findings"]) == 2 and "GOT" not in json.dumps(report)


def test_apples_page_spelling_is_an_unsafe_fix(piclint, write):
    text = "_f: adrp x0, table\nldr x1, [x0, #:lo12:table]\nadrp x0, :got:_f\nldr x0, [x0, :got_lo12:_f]\n"
    path = write("a.S", f".globl _f\n{text}.data\n.p2align 3\ntable: .quad 1\n")
    assert piclint("check", "--fix", "--target", IOS).status == 1
    assert not builds("arm64-apple-macos12", path)
    assert piclint("check", "--fix", "--unsafe-fixes", "--target", IOS).status == 0
    assert builds("arm64-apple-macos12", path)


def test_a_fix_spares_what_another_systems_branch_needs(piclint, write):
    shared = "    addl table(,%rdx,4), %eax\n"
    needed = "".join(f"    addl %{name}, %eax\n" for name in ("ecx", "r8d", "r9d", "r10d", "r11d"))
    text = f".globl f\nf:\n{shared}#ifdef _WIN64\n{needed}#endif\n    ret\n.data\ntable: .long 0\n"
    path = write("a.S", text.replace("_WIN64", "__ppc__"))
    piclint("check", "--fix")
    assert shared not in path.read_text()
    write("a.S", text)
    piclint("check", "--fix")
    assert shared in path.read_text()


@pytest.mark.parametrize(("target", "macro"), [(WINDOWS, "_WIN64"), (MAC, "__APPLE__")])
def test_a_branch_of_an_assembly_file_is_fixed(piclint, write, target, macro):
    code = f"#ifdef {macro}\n    movl table(,%rcx,4), %eax\n#endif\n"
    path = write("a.S", f".globl _f\n_f:\n{code}    ret\n.data\ntable: .long 0\n")
    assert not builds(target, path)
    assert piclint("check", "--fix").status == 0
    assert builds(target, path)
