"""--fix, --diff and --fix --confirm, as they treat files."""

import errno
import json
import os

import pytest

from support.tools import compiler, need, run

FAULTY = 'extern int g;\nint f(int x) { __asm__("addl g, %0" : "+r"(x)); return x; }\n'
MENDED = 'extern int g;\nint f(int x) { __asm__("addl %[g], %0" : "+r"(x) : [g] "m"(g)); return x; }\n'
FIX = ("check", "--target", "i386", "--fix")


def test_json_edits_are_the_fix(piclint, write):
    data = ("/* é */" + FAULTY).encode()
    write("a.c", data)
    (finding,) = piclint("check", "--target", "i386", "--format", "json").json["findings"]
    fix = finding["fixes"][0]
    assert (fix["title"], fix["safe"]) == ("Pass `g` as an operand", True)
    for edit in reversed(fix["edits"]):
        assert edit["path"] == "a.c"
        data = data[: edit["start"]] + edit["text"].encode() + data[edit["end"] :]
    assert data.decode() == "/* é */" + MENDED


def test_mode_and_links_stay(piclint, write, tmp_path):
    real = write("store/real.txt", FAULTY)
    real.chmod(0o751)
    for name in ("a.c", "b.c"):
        (tmp_path / name).symlink_to(real)
    outcome = piclint(*FIX, "a.c", "b.c")
    assert outcome.status == 0, outcome.err
    assert (tmp_path / "a.c").is_symlink() and real.read_text() == MENDED
    assert real.stat().st_mode & 0o777 == 0o751 and os.listdir(real.parent) == ["real.txt"]


@pytest.mark.parametrize(("parameter", "is_fixed"), [("y", True), ("g", False)])
def test_header_with_two_names_must_suit_the_readers_of_both(piclint, write, tmp_path, parameter, is_fixed):
    text = 'extern int g;\n#define ADD(x) __asm__("addl g, %0" : "+r"(x))\n'
    header = write("real.h", text)
    (tmp_path / "link.h").symlink_to("real.h")
    write("a.c", '#include "real.h"\nint f(int x) { ADD(x); return x; }\n')
    write("b.c", f'#include "link.h"\nint h(int x, int {parameter}) {{ ADD(x); return x; }}\n')
    outcome = piclint("check", "--target", "x86-64", "--fix")
    assert (outcome.status, header.read_text() != text) == (int(not is_fixed), is_fixed), outcome.err


def test_file_that_changed_meanwhile_is_left(piclint, write, monkeypatch):
    first, second = write("a.c", FAULTY), write("b.c", FAULTY)
    # The user saves just as the fixed copy reaches the disk.
    monkeypatch.setattr(os, "fsync", lambda descriptor: first.write_text("// new\n" + FAULTY))
    outcome = piclint(*FIX)
    assert outcome.status == 2 and "a.c: it changed while piclint was running" in outcome.err
    assert (first.read_text(), second.read_text()) == ("// new\n" + FAULTY, MENDED)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_full_disk_or_interrupt_loses_nothing(piclint, write, tmp_path, monkeypatch, failure):
    path = write("a.c", FAULTY)

    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    outcome = piclint(*FIX)
    assert outcome.status >= 2 and "Fixed 1" not in outcome.out
    assert path.read_text() == FAULTY and os.listdir(tmp_path) == ["a.c"]


def test_repair_across_files_is_whole_or_undone(piclint, write):
    header = write("h.h", 'extern int g;\n#define ADD "addl g, %0"\n')
    unit = write("a.c", '#include "h.h"\nint f(int x) { __asm__(ADD : "+r"(x)); return x; }\n')
    header.chmod(0o444)
    before = unit.read_text()
    outcome = piclint("check", "--target", "x86-64", "--fix", "--unsafe-fixes")
    assert outcome.status == 2 and "h.h: it is read-only" in outcome.err
    assert unit.read_text() == before


@pytest.mark.parametrize("tool", ["git", "quilt"])
def test_diff_applies(piclint, write, tmp_path, tool):
    shapes = {
        "a.c": lambda text: text,
        "sub dir/b c.c": lambda text: text.rstrip("\n"),
        "crlf.c": lambda text: text.replace("\n", "\r\n"),
        'é"\f.c': lambda text: "/* \f é */\n" + text,
    }
    paths = {name: write(name, shape(FAULTY)) for name, shape in shapes.items()}
    outcome = piclint("check", "--target", "i386", "--diff")
    assert outcome.status == 1 and "Would fix 4 findings in 4 files" in outcome.err
    assert paths["a.c"].read_text() == FAULTY
    write("patches/pic.diff", outcome.out)
    write("patches/series", "pic.diff\n")
    command = ["apply", "patches/pic.diff"] if tool == "git" else ["--quiltrc", "-", "push"]
    run(need(tool), *command, cwd=tmp_path, env=os.environ | {"QUILT_PATCH_OPTS": "--binary"})
    assert {n: p.read_bytes().decode() for n, p in paths.items()} == {n: s(MENDED) for n, s in shapes.items()}


def test_diff_of_clean_tree_is_empty(piclint, write):
    write("a.c", MENDED)
    outcome = piclint("check", "--target", "i386", "--diff")
    assert (outcome.status, outcome.out) == (0, "")


def test_confirm_takes_back_what_does_not_build(piclint, write, tmp_path):
    """Only the compiler knows that C must not name it."""
    broken = "#ifndef GONE\n#define GONE\n#endif\nextern int h GONE;\n"
    broken += 'int k(int x) { __asm__("addl h, %0" : "+r"(x)); return x; }\n'
    header = write("include/h.h", FAULTY + broken)
    write("a.c", '#include "h.h"\n')
    command = [*compiler("clang", "i386"), "-fPIC", "-I", "../include", "-c", "../a.c"]
    entry = {"directory": str(tmp_path / "build"), "arguments": command, "file": "../a.c"}
    write("build/compile_commands.json", json.dumps([entry]))
    cc = " ".join([*compiler("clang", "i386"), "-DGONE=__attribute__((unavailable))"])
    outcome = piclint("check", "-p", "build", "--fix", "--confirm", "--cc", cc)
    assert 'took back "Pass `h` as an operand", since it does not build' in outcome.out
    text = header.read_text()
    assert text.startswith(MENDED) and '"m"(h)' not in text
    run(*command, cwd=tmp_path / "build")


def test_confirm_takes_back_what_leaves_its_relocation(piclint, write):
    """The compiler is given a macro that piclint takes to be another compiler's."""
    source = '#ifdef __TINYC__\n#define ADD "addl g, %0"\n#else\n#define ADD ""\n#endif\n'
    source += "extern int g;\nint f(int x) { __asm__("
    source += '\n#ifndef __TINYC__\n"addl g, %0"\n#endif\nADD : "+r"(x)); return x; }\n'
    path = write("a.c", source)
    outcome = piclint(*FIX, "--confirm", "--cc", f"{compiler('gcc', 'i386')[0]} -D__TINYC__")
    assert "the relocation against `g` remains" in outcome.out
    assert path.read_text() == source


def test_confirm_takes_back_what_would_not_link(piclint, write):
    """Only the compiler knows that C's `g` is another symbol."""
    path = write("a.c", FAULTY)
    renaming = write("renaming.txt", "#pragma redefine_extname g other\n")
    outcome = piclint(*FIX, "--confirm", "--cc", f"{compiler('gcc', 'i386')[0]} -include {renaming}")
    assert "the object would need `other`" in outcome.out
    assert path.read_text() == FAULTY


def test_confirm_keeps_a_static_function_with_what_it_calls(piclint, write):
    source = "int far(void);\nstatic int near(void) { return far(); }\n"
    path = write(
        "a.c", source + 'void *f(void) { void *p; __asm__("movl $near, %0" : "=r"(p)); return p; }\n'
    )
    outcome = piclint(*FIX, "--confirm", "--cc", f"{compiler('gcc', 'i386')[0]} -O2")
    assert "took back" not in outcome.out and '"r"(near)' in path.read_text()


@pytest.mark.parametrize("name", ["gcc", "clang"])
def test_out_of_reach_is_mended(piclint, write, tmp_path, name):
    """The variable lies 4 GiB from the code."""
    source = """
        __attribute__((section(".far"), used)) static int far[20000] = {40, 2};
        int main(void) {
            int x;
            __asm__("movl far(%%rip), %0; addl far+4(%%rip), %0" : "=&r"(x));
            return x;
        }
    """
    write("a.c", source)
    build = [
        *compiler(name, "x86-64"),
        "-mcmodel=large",
        "-fPIE",
        "-pie",
        "-Wl,--section-start=.far=0x100000000",
        "a.c",
    ]
    assert "relocation truncated" in run(*build, cwd=tmp_path, check=False).stderr
    outcome = piclint("check", "--target", "x86-64", "--link", "pie", "--code-model", "large", "--fix")
    assert "Fixed 2 findings" in outcome.out
    run(*build, cwd=tmp_path)
    assert (
        run(
            need("qemu-x86_64"), "-L", "/usr/x86_64-linux-gnu", "./a.out", cwd=tmp_path, check=False
        ).returncode
        == 42
    )


def test_suppressed_finding_is_not_fixed(piclint, write):
    kept = FAULTY.replace("int f(", "// piclint: ignore[absolute-address]\nint kept(")
    path = write("a.c", kept + FAULTY)
    assert piclint(*FIX).status == 0
    assert path.read_text() == kept + MENDED


@pytest.mark.parametrize("line", ["incl g", "l{0}: jne l{0}"])
@pytest.mark.parametrize(("count", "fixed"), [(20, True), (201, False)])
def test_a_statement_with_very_many_faults_gets_no_fix(piclint, write, line, count, fixed):
    template = "; ".join(line.format(number) for number in range(count))
    write("a.c", f'int g; void f(void) {{ __asm__("{template}" ::: "memory"); }}')
    finding = piclint("check", "--format=json", "--target=i386", "--select=all").json["findings"][0]
    assert (bool(finding["fixes"]), "limit of 200" in finding["help"]) == (fixed, not fixed)
