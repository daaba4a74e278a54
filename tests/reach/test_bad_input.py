import os
import random

import pytest

from support.tools import compiler, run

SOURCE = """
thread_local int counter; char big[3UL << 30]; int after;
int main(int n, char **) { try { if (n) throw n; } catch (int) { return after + counter; } return big[n]; }
"""


def refusal(piclint, *words):
    outcome = piclint("reach", *words)
    assert (outcome.status, outcome.out) == (2, "")
    return outcome.err


@pytest.mark.parametrize(
    ("target", "name"), [("i386", "i386"), ("aarch64", "aarch64"), ("arm", "arm"), ("riscv64", "riscv64")]
)
def test_another_architecture(piclint, write, target, name):
    run(*compiler("gcc", target), write("a.c", "int main(void) {}"), "-o", "out", "-Wl,-Map=out.map")
    assert f"out: is for {name}; `piclint reach` measures only x86-64" in refusal(piclint, "out")
    assert "only x86-64" in refusal(piclint, "out.map")


def test_files_of_the_wrong_kind(piclint, reach, gcc, write, tmp_path):
    write("a.c", "int main(void) {}")
    write("empty", "")
    write("lib.a", "!<arch>\n")
    os.mkfifo(tmp_path / "pipe")
    gcc("-c a.c")
    gcc("-mx32 -nostdlib -shared a.c -o x32.so")
    assert "piclint elf" in refusal(piclint, "a.o")
    assert "piclint elf" in refusal(piclint, "lib.a")
    assert "x32" in refusal(piclint, "x32.so")
    assert "neither an ELF file nor a map" in refusal(piclint, "a.c")
    assert "empty" in refusal(piclint, "empty")
    assert "not a regular file" in refusal(piclint, "pipe")
    assert "not a regular file" in refusal(piclint, ".")
    report = reach("absent")
    assert (report["status"], report["headroom"], report["errors"][0]["path"]) == (2, None, "absent")


def test_the_map_of_another_link(piclint, gcc, array_program):
    gcc("-DN=100000", array_program, "-Wl,-Map=old.map")
    gcc("-DN=200000", array_program, "-o out")
    assert "old.map: is the map of another link" in refusal(piclint, "out", "--map=old.map")


def test_a_file_without_section_headers_is_estimated_from_its_segments(
    reach, gcc, write, array_program, tmp_path
):
    gcc(f"-DN={2**30}", array_program, "-o out")
    data = bytearray((tmp_path / "out").read_bytes())
    data[40:48], data[60:64] = bytes(8), bytes(4)
    report = reach(write("bare", bytes(data)))
    assert (report["status"], report["exact"]) == (0, False)
    assert 2**30 - 2**16 < report["headroom"] < 2**30


def test_names_cannot_act_on_the_terminal(piclint, gcc, write):
    write(
        "a.s", '.globl _start\n_start: mov "\x1b[2Jx"(%rip), %eax\n.bss\n.skip 3<<30\n"\x1b[2Jx": .long 0\n'
    )
    gcc("a.s -nostdlib -static -o out -Wl,--noinhibit-exec,--emit-relocs")
    text = piclint("reach", "out").out
    assert "[2Jx" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("name", ["out", "out.map"])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_damage_never_gives_a_traceback(piclint, gcc, write, tmp_path, name, linker):
    write("a.cc", SOURCE)
    flags = "-g -Wl,--noinhibit-exec,--emit-relocs,--no-relax,-z,noseparate-code,-Map=out.map"
    gcc("a.cc -o out", flags, linker=linker, driver="g++")
    original = (tmp_path / name).read_bytes()
    chance, statuses = random.Random(0), set()
    for _ in range(int(os.environ.get("PICLINT_MUTATIONS", 100))):
        data = bytearray(original)
        for _ in range(chance.choice([1, 5, 40])):
            at = chance.randrange(len(data))
            word = chance.choice([b"\0", b"\xff", b"f", b"\n", chance.randbytes(1)]) * chance.choice(
                [1, 1, 4, 8]
            )
            data[at : at + len(word)] = word
        end = chance.randrange(len(data)) if chance.random() < 0.1 else None
        outcome = piclint(
            "reach", write("damaged", bytes(data[:end])), "--format", chance.choice(["text", "json"])
        )
        assert outcome.status != 2 or outcome.err.startswith("piclint: damaged: ")
        statuses.add(outcome.status)
    assert {1, 2} <= statuses
