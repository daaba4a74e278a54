"""The toolchain judges the rewrites: a fixed library must give the output that the code gave without PIC."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.tools import TRIPLETS, compiler, need, run

TARGETS = ("i386", "x86-64")
VARIABLE = re.compile(r"^(export|import) ((.*?)(\w+)(\[\d*\])?) = (.*);$", re.MULTILINE)


@dataclass
class Program:
    name: str
    words: list[str]
    text: str
    number: int

    @property
    def file(self):
        return self.name + next((word for word in self.words if word.startswith(".")), ".c")

    @property
    def gives(self):
        return next((word.removeprefix("gives=") for word in self.words if word.startswith("gives=")), None)

    @property
    def source(self):
        return VARIABLE.sub(
            lambda m: f"{m[2]} = {m[6]};" if m[1] == "export" else f"extern {m[2]};", self.text
        )


def read_programs():
    _, *parts = re.split(
        r"^== (.*)\n", (Path(__file__).parent / "programs.txt").read_text(), flags=re.MULTILINE
    )
    for number, (heading, text) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        name, *words = heading.split()
        yield Program(name, words, re.sub(r"(?<=[^\W_]_)\b(?<!OFFSET_TABLE_)", str(number), text), number)


PROGRAMS = list(read_programs())


def main_text(programs, owns):
    """Prints each program's result, and then its variables as the main program sees them."""
    declarations, calls = ["int printf(const char *, ...);"], []
    for program in programs:
        declarations.append(f"int run_{program.number}(void);")
        calls.append(f'printf("\\n{program.name} %d", run_{program.number}());')
        for kind, declarator, _, name, _, value in VARIABLE.findall(program.text):
            declarations.append(
                f"{declarator} = {value};" if owns or kind == "import" else f"extern {declarator};"
            )
            calls.append(f'for (unsigned i = 0; i < sizeof {name}; i++) printf(" %x", ((char *)&{name})[i]);')
    return "\n".join([*declarations, "int main(void) {", *calls, "}"])


def sources(folder, programs):
    """The C programs are compiled as one unit, which is many times quicker."""
    (folder / "all.c").write_text(
        "".join(f'#include "src/{p.file}"\n' for p in programs if p.file.endswith(".c"))
    )
    return ["all.c", *(f"src/{program.file}" for program in programs if not program.file.endswith(".c"))]


def output(folder, target):
    emulator = [need(f"qemu-{target.replace('-', '_')}"), "-L", f"/usr/{TRIPLETS[target]}"]
    lines = run(*emulator, "./main", cwd=folder).stdout.split("\n")[1:]
    return dict(line.split(" ", 1) for line in lines)


FLAGS = ("-w", "-msse2", "-Wa,--noexecstack")


def without_pic(folder, target, programs):
    (folder / "main.c").write_text(main_text(programs, owns=False))
    command = [*compiler("gcc", target), *FLAGS, "-O1", "-fno-pic", "-no-pie", "main.c", "-o", "main"]
    run(*command, *sources(folder, programs), cwd=folder)
    return output(folder, target)


def assert_same_as_library(folder, target, programs, expected):
    for owns in (False, True):
        (folder / f"main{owns}.c").write_text(main_text(programs, owns))
        run(*compiler("gcc", target), "-c", f"main{owns}.c", cwd=folder)
    for name, level in [(name, level) for name in ("gcc", "clang") for level in ("-O0", "-O2")]:
        library = [*FLAGS, level, "-fPIC", "-shared", "-Wl,-z,text", "-o", "libfixed.so"]
        run(*compiler(name, target), *library, *sources(folder, programs), cwd=folder)
        for owns in (False, True):
            run(*compiler("gcc", target), f"main{owns}.o", "./libfixed.so", "-o", "main", cwd=folder)
            seen = output(folder, target)
            seen |= {p.name: seen[p.name].split()[0] for p in programs if p.gives}
            assert seen == {p.name: expected[p.name] for p in programs}, (name, level, owns)


def faulty_files(piclint, *options):
    outcome = piclint("check", "src", "--format", "json", "--link", "shared", *options)
    assert outcome.status in (0, 1), outcome.err
    assert not outcome.json["unchecked"]
    assert not [note for note in outcome.json["summary"]["notes"] if "took back" in note]
    # A statement that saves %ebx must declare it once it has operands, which only GCC 4 minds.
    findings = (
        f
        for f in outcome.json["findings"]
        if f["rule"] != "pic-register" or (f["fixes"] and f["fixes"][0]["safe"])
    )
    return {Path(finding["path"]).stem: finding["help"] for finding in findings}


@pytest.mark.parametrize("target", TARGETS)
def test_fixed_programs_behave_as_they_did(piclint, write, tmp_path, target):
    programs = [program for program in PROGRAMS if target in program.words]
    paths = [write(f"src/{program.file}", program.source) for program in programs]
    expected = without_pic(tmp_path, target, [program for program in programs if not program.gives])
    expected |= {program.name: program.gives for program in programs if program.gives}
    assert faulty_files(piclint, "--target", target).keys() == expected.keys()

    left = faulty_files(piclint, "--target", target, "--fix")
    assert left.keys() == {p.name for p in programs if {"unsafe", "none"} & {*p.words}}, left
    assert all("no safe fix: " in reason for reason in left.values())
    assert len(programs) >= 60 and len(left) <= len(programs) / 10

    fixed = [path.read_bytes() for path in paths]
    faulty_files(piclint, "--target", target, "--fix")
    assert [path.read_bytes() for path in paths] == fixed
    assert_same_as_library(tmp_path, target, [p for p in programs if p.name not in left], expected)

    left = faulty_files(piclint, "--target", target, "--fix", "--unsafe-fixes")
    assert_same_as_library(tmp_path, target, [p for p in programs if "unsafe" in p.words], expected)


def test_one_fix_serves_both_targets(piclint, write, tmp_path):
    """With no target stated, whatever is fixed must be right on each that the code suits."""
    programs = [p for p in PROGRAMS if set(TARGETS) <= {*p.words} and not p.gives]
    for program in programs:
        write(f"src/{program.file}", program.source)
    expected = {target: without_pic(tmp_path, target, programs) for target in TARGETS}
    left = faulty_files(piclint, "--fix")
    assert len(left) <= len(programs) / 10, left
    for target in TARGETS:
        assert_same_as_library(
            tmp_path, target, [p for p in programs if p.name not in left], expected[target]
        )


@pytest.mark.parametrize("load", ["ldr r2, =count", "ldr r2, .Lpool"])
def test_an_arm_file_runs_in_the_mode_that_a_flag_picks(piclint, write, tmp_path, load):
    pool = ".balign 4\n.Lpool: .word count\n" * (".Lpool" in load)
    head = ".syntax unified\n.data\ncount: .word 42\n.text\n.globl main\n.type main, %function\n"
    write("a.S", f"{head}main: {load}\nldr r0, [r2]\nbx lr\n{pool}")
    assert piclint("check", "--fix", "--target", "arm").status == 0
    for name, mode in (
        ("gcc", "-marm"),
        ("gcc", "-Wa,-mthumb"),
        ("clang", "-marm"),
        ("clang", "-Wa,-mthumb"),
    ):
        run(*compiler(name, "arm"), mode, "-c", "a.S", cwd=tmp_path)
        run(*compiler("gcc", "arm"), "-pie", "-Wl,-z,text", "a.o", cwd=tmp_path)
        emulated = run(
            need("qemu-arm"), "-L", f"/usr/{TRIPLETS['arm']}", "./a.out", cwd=tmp_path, check=False
        )
        assert emulated.returncode == 42
