"""A recorded command means to piclint what it means to the compiler."""

import json
import shlex

import pytest

from support.tools import need, run

FAULT = 'int g; __asm__(".text; .long g");\n'  # on every target


@pytest.fixture
def check(piclint, write, tmp_path):
    def report(command, *options, name="a.c"):
        entry = {"directory": str(tmp_path), "file": name, "command": command}
        write("compile_commands.json", json.dumps([entry]))
        return piclint("check", "--format", "json", *options).json

    return report


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("armv8a-unknown-linux-gnueabihf-gcc", "arm"),
        ("armv8-rpi3-linux-gnueabihf-g++", "arm"),
        ("clang --target=armv8.1a-linux-gnueabihf", "arm"),
        ("armv7a-linux-androideabi21-clang", "arm"),
        ("armeb-linux-gnueabi-gcc", "arm"),
        ("clang --target=aarch64-linux-gnu -m32", "arm"),
        ("gcc -march=armv7-a -mfpu=neon", "arm"),
        ("gcc -march=armv8.2-a+crc", "aarch64"),
        ("/opt/aarch64-unknown-freebsd13.2-gcc-12.2.0", "aarch64"),
        ("aarch64_be-linux-gnu-gcc.exe", "aarch64"),
        ("i386-pc-solaris2.11-gcc", "i386"),
        ("i686-linux-gnu-clang --target=riscv64-linux-gnu", "riscv64"),
        ("riscv32-unknown-linux-gnu-gcc -march=rv64gc -mabi=lp64d", "riscv64"),
        ("x86_64-linux-gnux32-gcc -m64", "x86-64"),
        ("aarch64-buildroot-linux-gnu-gcc.br_real", "aarch64"),
        ("aarch64-linux-gnu-wrapper", "aarch64"),
        ("my-own-gcc -m32", "i386"),
        ("zig cc -target aarch64-linux-musl", "aarch64"),
        ("cmake -E env --unset=CC LC_ALL=C -- aarch64-linux-gnu-gcc", "aarch64"),
        ("env -i -u LANG nice -n 10 timeout 60 ccache aarch64-linux-gnu-gcc", "aarch64"),
        ("python3 tools/wrap.py aarch64-linux-gnu-gcc", "aarch64"),
        ("ccache mycompiler -m32 -x c++", "i386"),
        ("x86_64-linux-gnu-gcc -mx32", "skipped"),
        ("riscv64-linux-gnu-gcc -march=rv32gc -mabi=ilp32d", "skipped"),
        ("riscv32-unknown-elf-gcc", "skipped"),
        ("aarch64-linux-gnu-gcc -mabi=ilp32", "skipped"),
        ("arm-uclinuxfdpiceabi-gcc", "skipped"),
        ("powerpc64-unknown-freebsd13.2-gcc", "skipped"),
        ("rx-elf-gcc", "skipped"),
        ("gcc -mcpu=power9", "skipped"),
        ("cmake -E env A=1 s390x-linux-gnu-gcc", "skipped"),
        ("x86_64-w64-mingw32-gcc-posix", "x86-64"),
        ("i686-w64-mingw32-gcc-posix", "unchecked"),
        ("gcc @flags.txt", "unchecked"),
        ("gcc @flags", "unchecked"),
    ],
)
def test_the_machine(check, write, command, target):
    write("a.c", FAULT)
    report = check(f"{command} -fPIC -c a.c")
    found = [name for finding in report["findings"] for name in finding["targets"]]
    assert [*found, *(key for key in ("skipped", "unchecked") if report[key])] == [target]


@pytest.mark.parametrize("command", ["as --32", "x86_64-linux-gnu-as -D --32", "sh -c 'as --32 -o a.o'"])
def test_the_assembler_by_itself_does_not_preprocess(check, write, command):
    write("a.S", "#if 0\nincl g\n#endif\n")
    assert [each["targets"] for each in check(command, name="a.S")["findings"]] == [["i386"]]


@pytest.mark.parametrize("compiler", ["x86_64-linux-gnu-gcc", "clang-19 --target=x86_64-linux-gnu"])
@pytest.mark.parametrize(
    "flags",
    [
        "-include 1/h.h -imacros 2/h.h",
        "--include=1/h.h --imacros 2/h.h",
        "-I1 -I2",
        "-I1 -I2 -isystem 1",
        "-idirafter 1 -isystem 2",
        "--include-directory=2 -I1",
        "-iprefix ./ -iwithprefix 1 -iwithprefixbefore 2",
        "--sysroot=root -I=/2",
        "--sysroot=root -idirafter 2",
        "-isysroot root --sysroot=1 -I2 -isystem 2",
        "-Wp,-DN=1 -DN=2",
        "-Xpreprocessor -DN=1 -DN=2",
        "-DN=1 -UN -D N=2",
        "'-DN=1\n+ 1'",
        "@quoted",
        "-x c++ -x none",
        "--language=c++",
        "a.c -x c++",
    ],
)
def test_against_the_preprocessor(check, write, tmp_path, compiler, flags):
    for folder, number in (("1", 1), ("2", 2), ("root/usr/include", 3), ("root/2", 4)):
        write(f"{folder}/h.h", f"#undef N\n#define N {number}\n")
    write("quoted", "-DN='\\2'\n")
    head = "#if __has_include(<h.h>)\n#include <h.h>\n#endif\n#ifdef __cplusplus\n#define N 5\n#endif\n"
    write("a.c", head + "".join(f'#if N == {n}\n__asm__("incl g{n}");\n#endif\n' for n in range(6)))
    program, *words = shlex.split(command := f"{compiler} -fPIC {flags}" + " a.c" * ("a.c" not in flags))
    text = run(need(program), *words, "-E", cwd=tmp_path).stdout
    assert [each["symbol"] for each in check(command)["findings"]] == [text.split("incl ")[1][:2]]


def test_the_assembler_has_include_folders_of_its_own(check, write):
    write("inc/body.inc", "incl g\n")
    write("a.s", '.include "body.inc"\n')
    assert [each["path"] for each in check("gcc -m32 -fPIC -Wa,-I,inc", name="a.s")["findings"]] == [
        "inc/body.inc"
    ]


def test_the_split_include_path_does_not_look_beside_the_unit(check, write):
    write("h.h", "")
    write("quoted/h.h", "#define FOUND\n")
    write("a.c", f'#include "h.h"\n#if defined FOUND && !__has_include(<h.h>)\n{FAULT}#endif\n')
    assert check("gcc -m32 -fPIC -Iquoted -I-")["findings"]
    assert not check("gcc -m32 -fPIC -Iquoted")["findings"]


@pytest.mark.parametrize(
    ("command", "condition", "severity"),
    [
        ("x86_64-linux-gnu-gcc -march=haswell", "defined __AVX2__", "error"),
        ("x86_64-linux-gnu-gcc -march=haswell", "defined __AVX512F__", None),
        ("x86_64-linux-gnu-gcc -march=native", "defined __AVX2__", "warning"),
        ("x86_64-linux-gnu-gcc -march=native", "!defined __AVX2__", "warning"),
        ("x86_64-linux-gnu-gcc -march=native", "INDIRECT", "warning"),
        ("x86_64-linux-gnu-gcc -march=native", "!defined __SSE2__", None),
        ("x86_64-linux-gnu-gcc -mnew-thing", "defined __NEW_THING__", "warning"),
        ("x86_64-linux-gnu-gcc", "defined __NEW_THING__", None),
        ("x86_64-linux-gnu-gcc", "INDIRECT", None),
        ("x86_64-linux-gnu-gcc -march=native -U__AVX2__", "defined __AVX2__", None),
        ("x86_64-linux-gnu-gcc-14", "__GNUC__ >= 14", "error"),
        ("arm-linux-gnueabihf-gcc -marm", "defined __thumb__", None),
        ("arm-buildroot-linux-gnueabi-gcc", "defined __thumb__", "warning"),
        ("arm-buildroot-linux-gnueabi-gcc", "__ARM_ARCH < 7", "warning"),
        ("arm-buildroot-linux-gnueabi-gcc", "defined __aarch64__", None),
        ("clang --target=aarch64-linux-android24", "__ANDROID_API__ < 26", "error"),
        ("clang --target=aarch64-linux-android24", "defined __FreeBSD__", None),
        ("x86_64-unknown-redox-gcc", "defined __redox__", "warning"),
    ],
)
def test_a_macro_that_the_flags_leave_open_is_tried_both_ways(check, write, command, condition, severity):
    write("a.c", f"#define DIRECT __AVX2__\n#define INDIRECT DIRECT\n#if {condition}\n{FAULT}#endif\n")
    findings = check(f"{command} -fPIC")["findings"]
    assert [(f["severity"], bool(f["when"])) for f in findings] == [(severity, severity == "warning")] * bool(
        severity
    )


@pytest.mark.parametrize(
    ("command", "is_faulty"),
    [
        ("gcc -m32 -fno-pie -fpic", True),
        ("gcc -m32 -fPIE -fno-PIC", False),
        ("arm-none-eabi-gcc", False),
        ("arm-none-eabi-gcc -fpic", True),
    ],
)
def test_whether_pic_is_needed(check, write, command, is_faulty):
    write("a.c", FAULT)
    assert bool(check(command)["findings"]) == is_faulty


def test_the_last_syntax_wins(check, write):
    write("a.c", 'int g; __asm__("movl $g, %eax");')
    assert [each["rule"] for each in check("gcc -m32 -fPIC -masm=intel -masm=att")["findings"]] == [
        "absolute-address"
    ]


def test_the_summary_names_units_that_cannot_go_into_a_library(piclint, write):
    flags = [("a.c", "-fPIC"), ("b.c", "-fPIE"), ("c.c", ""), ("d.c", "-fPIC"), ("d.c", ""), ("e.S", "")]
    entries = [
        {"directory": ".", "file": write(name, "").name, "command": f"gcc {flag}"} for name, flag in flags
    ]
    write("compile_commands.json", json.dumps(entries))
    assert (
        "2 units without -fPIC, which a shared library needs: b.c and c.c."
        in piclint("check", "--link", "shared").out
    )
    assert "without -fPIC" not in piclint("check").out


HIDDEN = '__attribute__((visibility("hidden")))'
AT_FILE_SCOPE = (
    '__asm__(".text; .globl stub; stub: jmp helper@PLT"); int main(void) { __asm__("call stub@PLT"); }'
)
IN_FUNCTION = 'int main(void) { __asm__ volatile("call helper@PLT"); }'


@pytest.mark.parametrize(
    "compiler", ["x86_64-linux-gnu-gcc", "clang-19 --target=x86_64-linux-gnu -fuse-ld=lld"]
)
@pytest.mark.parametrize(
    ("flags", "attributes", "use"),
    [
        ("-O2 -flto -fPIC -shared", HIDDEN, AT_FILE_SCOPE),
        ("-O2 -flto -fPIC -shared", HIDDEN, IN_FUNCTION),
        ("-O0 -flto -fPIC -shared", HIDDEN, IN_FUNCTION),
        ("-O2 -flto -fPIC -shared", "", IN_FUNCTION),
        ("-O2 -flto -fPIC -shared -fvisibility=protected", "", IN_FUNCTION),
        ("-O2 -flto -fPIC -shared", f"{HIDDEN} __attribute__((used))", IN_FUNCTION),
        ("-O2 -flto=auto -fPIE -pie", "", IN_FUNCTION),
        ("-O2 -flto -fno-lto -fPIE -pie", "", IN_FUNCTION),
        ("-O2 -fwhole-program -fPIE -pie", "", IN_FUNCTION),
    ],
)
def test_what_link_time_optimisation_drops(check, write, tmp_path, compiler, flags, attributes, use):
    write("a.c", f"{attributes} void helper(void) {{}}\n{use}\n")
    program, *words = (command := f"{compiler} {flags} a.c").split()
    need("ld.lld-19" if "lld" in compiler else program)
    link = run(need(program), *words, "-Wl,-z,defs", cwd=tmp_path, check=False)
    assert link.returncode == 0 or "helper" in link.stderr
    found = [each["symbol"] for each in check(command, "--select", "dropped-static")["findings"]]
    assert found == ["helper"] * bool(link.returncode)


def test_the_assembler_by_itself_confirms_a_finding(check, write):
    write("a.s", "incl g\n")
    report = check(f"{need('x86_64-linux-gnu-as')} --32 -o a.o a.s", "--confirm", name="a.s")
    assert [each["confirmation"] for each in report["findings"]] == ["confirmed"]
