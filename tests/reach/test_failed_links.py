"""A failed link is explained by its true culprit, and the advice, followed to the letter, mends it."""

import pytest

GIB = 2**30
FORCE = "-Wl,--noinhibit-exec,--emit-relocs,--no-relax"
FAR_PROGRAM = """
[[gnu::section(".far"), gnu::noinline]] int far_away(int n) { return n + 1; }
int main(int count, char **words) { return far_away(count) != 2; }
"""


def advised(report, name):
    advice = next(advice for advice in report["advice"] if advice["name"] == name)
    return " ".join([*advice["compile_flags"], *advice["link_flags"]])


def overflowed(report):
    return {finding["symbol"] for finding in report["findings"] if finding["severity"] == "error"} - {None}


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("link", ["-fPIE -pie", "-fno-pic -no-pie"])
def test_a_3_gib_array(gcc, piclint, reach, runs, array_program, linker, link):
    build = f"{link} -DN={3 * GIB} -O1 {array_program} -o out"
    gcc(link, f"-DN={3 * GIB} -O1 -c", array_program)
    assert gcc(link, "main.o big.o after.o -Wl,-Map=out.map", linker=linker, check=False).returncode != 0
    gcc(link, "main.o big.o after.o -o forced -Wl,-Map=forced.map", FORCE, linker=linker)
    for words, source in [
        (["out.map"], "big.o"),
        (["forced"], None),
        (["forced", "--map=forced.map"], "big.o"),
    ]:
        report = reach(*words)
        assert (report["status"], overflowed(report)) == (1, {"after"})
        culprit = report["pairs"][0]["culprit"]
        assert (culprit["symbol"], culprit["input"]) == ("big", source)
        assert [part["name"] for part in report["largest_inputs"][:1]] == ([source] if source else [])
        assert advised(report, "medium-model") == "-mcmodel=medium"
        assert "because of `big` (3.00 GiB in .bss" in piclint("reach", *words).out
    gcc(build, advised(report, "medium-model"), linker=linker)
    assert runs("out")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("link", ["-fPIE -pie", "-fno-pic -no-pie"])
def test_a_function_4_5_gib_away(gcc, write, reach, runs, linker, link):
    write("far.c", FAR_PROGRAM)
    write("far.ld", "SECTIONS { .far 0x120000000 : { *(.far) } } INSERT AFTER .bss;")
    build = f"{link} -O1 far.c -Wl,-T,far.ld"
    assert gcc(build, "-Wl,-Map=out.map", linker=linker, check=False).returncode != 0
    gcc(build, FORCE, "-o forced", linker=linker)
    for report in reach("out.map"), reach("forced"):
        assert (report["status"], overflowed(report)) == (1, {"far_away"})
        culprit = report["pairs"][0]["culprit"]
        assert (culprit["section"], culprit["gap"]) == (".far", True)
        assert [advice["name"] for advice in report["advice"]] == ["close-gap", "large-model"]
        assert "0x120000000" in report["advice"][0]["action"]
        gcc(build, advised(report, "large-model"), "-o large", linker=linker)
        assert runs("large")
    assert {pair["from"] for pair in report["pairs"] if pair["overflows"]} >= {".text", ".eh_frame"}
    write("far.ld", "SECTIONS { .far : { *(.far) } } INSERT AFTER .bss;")
    gcc(build, "-o near", linker=linker)
    assert runs("near")


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold", "mold"])
def test_every_overflow_is_listed(gcc, write, piclint, reach, linker):
    names = [f"victim{n}" for n in range(30)]
    write("big.c", f"char big[{3 * GIB}];\n")
    write("victims.c", "".join(f"int {name};\n" for name in names))
    write("main.c", f"extern int {','.join(names)};\nint main(void) {{ return {'+'.join(names)}; }}\n")
    gcc("main.c big.c victims.c -o out", FORCE, linker=linker)
    report = reach("out")
    assert (report["status"], report["overflows"]) == (1, 30)
    assert sorted(finding["symbol"] for finding in report["findings"]) == sorted(names)
    assert {(f["function"], f["section"], f["relocation"]) for f in report["findings"]} == {
        ("main", ".text", "R_X86_64_PC32")
    }
    text = piclint("reach", "out").out
    assert all(f"  {name} " in text for name in names)


@pytest.mark.parametrize("name", ["out", "out.map"])
def test_a_long_list_is_cut_and_says_so(gcc, write, piclint, reach, name):
    uses = "".join(f"mov v{n}(%rip), %eax\n" for n in range(1200))
    variables = "".join(f".globl v{n}\nv{n}: .long 0\n" for n in range(1200))
    write("a.s", f".globl _start\n_start:\n{uses}.bss\n.skip {3 * GIB}\n{variables}")
    gcc("a.s -nostdlib -static -o out -Wl,-Map=out.map", FORCE)
    report = reach(name)
    assert (report["overflows"], len(report["findings"])) == (1200, 1000)
    assert len(reach(name, "--all")["findings"]) == 1200
    assert "and 1,150 more" in piclint("reach", name).out


def test_what_gold_truncates_silently(gcc, reach, runs, array_program):
    build = f"-fPIC -pie -DN={3 * GIB} {array_program} -o out"
    gcc(build, "-Wl,--emit-relocs", linker="gold")
    assert not runs("out")
    report = reach("out")
    assert (report["status"], overflowed(report)) == (1, {"after"})
    gcc(build, advised(report, "no-relax"))
    assert runs("out")


def test_a_map_that_gnu_ld_left_unfinished(gcc, piclint, array_program):
    link = gcc(f"-fPIC -pie -DN={3 * GIB}", array_program, "-Wl,-Map=out.map", check=False)
    assert "failed to convert GOTPCREL" in link.stderr
    outcome = piclint("reach", "out.map")
    assert outcome.status == 2
    assert "-Wl,--no-relax" in outcome.err


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold", "mold"])
def test_static_variables(gcc, write, reach, linker):
    source = f"static char big[{3 * GIB}]; static int after;\n"
    write("a.c", source + "int main(int n, char **words) { after = 7; return big[n]; }\n")
    gcc("-fno-toplevel-reorder -c a.c")
    gcc("a.o -o out -Wl,-Map=out.map", FORCE, linker=linker)
    report = reach("out")
    assert overflowed(report) == {"after"}
    assert (report["largest_symbols"][0]["name"], report["largest_symbols"][0]["input"]) == ("big", "a.c")
    report = reach("out.map")
    assert (report["status"], report["pairs"][0]["culprit"]["input"]) == (1, "a.o")
    assert advised(report, "medium-model") == "-mcmodel=medium"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("link", ["-fPIE -pie", "-fPIC -pie"])
def test_many_arrays_below_the_threshold(gcc, write, reach, runs, linker, link):
    write("arrays.c", "".join(f"char a{n}[60000];\n" for n in range(40000)))
    write("main.c", "extern char a0[60000], a39999[60000];\nint main(void) { return a0[0] + a39999[0]; }\n")
    gcc("-mcmodel=medium main.c arrays.c -o out", FORCE, linker=linker)
    flags = advised(reach("out"), "medium-model")
    assert "-mlarge-data-threshold=16384" in flags
    gcc(link, flags, "main.c arrays.c -o out", linker=linker)
    assert runs("out")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_section_between_code_and_data(gcc, write, reach, runs, array_program, linker):
    write("blob.s", f'.section .blob, "aw", @nobits\n.skip {9 * GIB // 4}\n')
    write("before.ld", "SECTIONS { .blob : { *(.blob) } } INSERT BEFORE .bss;")
    build = f"-DN=8 {array_program} blob.s -z noexecstack -o out"
    gcc(build, "-Wl,-T,before.ld", FORCE, linker=linker)
    report = reach("out")
    assert (report["status"], report["pairs"][0]["culprit"]["section"]) == (1, ".blob")
    assert report["advice"][0]["name"] == "move-section"
    write("move.ld", report["advice"][0]["linker_script"])
    gcc(build, advised(report, "move-section"), linker=linker)
    assert runs("out")


def test_splitting_off_a_library(gcc, reach, runs, array_program, tmp_path):
    gcc(f"-DN={3 * GIB}", array_program, "-o out", FORCE)
    advice = next(advice for advice in reach("out")["advice"] if advice["name"] == "split")
    assert "`big`" in advice["action"]
    assert "-fPIC" in advice["cost"]
    gcc(f"-DN={3 * GIB} -fPIC -shared big.c -o libbig.so")
    gcc(f"-DN={3 * GIB} -fPIC main.c after.c libbig.so -Wl,-rpath,$ORIGIN -o out")
    assert runs("out")


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold"])
def test_maps_with_long_names_common_and_crlf(gcc, write, reach, array_program, tmp_path, linker):
    write("big.c", f"char an_array_with_a_long_name[{2 * GIB}], big[8];\n")
    write("common.c", f"char in_common[{GIB}];\n")
    gcc("-DN=8 -fdata-sections -c", array_program)
    gcc("-fcommon -c common.c")
    gcc("main.o big.o common.o after.o -Wl,-Map=out.map", linker=linker, check=False)
    write("crlf.map", (tmp_path / "out.map").read_bytes().replace(b"\n", b"\r\n"))
    for report in reach("out.map"), reach("crlf.map"):
        assert (report["status"], "after" in overflowed(report)) == (1, True)
        assert report["largest_symbols"][0] == {
            "name": "an_array_with_a_long_name",
            "section": ".bss",
            "size": 2 * GIB,
            "input": "big.o",
        }
        if linker != "gold":  # whose map does not name them
            assert "in_common" in [symbol["name"] for symbol in report["largest_symbols"]]


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold"])
@pytest.mark.parametrize(
    ("size", "build"),
    [
        (3 * GIB, "main.c after.c big.c"),
        (2 * GIB - 1, f"-mcmodel=large -mlarge-data-threshold={2 * GIB - 1} main.c big.c after.c"),
    ],
)
def test_the_map_of_a_good_link_over_2_gib_only_warns(gcc, reach, array_program, linker, size, build):
    gcc(f"-DN={size} {build} -Wl,-Map=link.map -o app", linker=linker)
    report = reach("link.map")
    assert (report["status"], [finding["severity"] for finding in report["findings"]]) == (0, ["warning"])
    # The output of that link does not vouch for the next.
    gcc(f"-DN={3 * GIB}", array_program, "-Wl,-Map=link.map -o failed", linker=linker, check=False)
    assert reach("link.map")["status"] == 1


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold"])
def test_the_same_inputs_in_another_order_are_another_link(gcc, write, reach, array_program, linker):
    write("after.c", "int after[8];\n")  # as large as its alignment, so that .bss keeps its size
    gcc(f"-DN={3 * GIB} -c", array_program)
    gcc("main.o after.o big.o -o good", linker=linker)
    gcc("main.o big.o after.o -o bad -Wl,-Map=link.map", linker=linker, check=False)
    assert reach("link.map")["status"] == 1


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold"])
def test_the_map_of_a_good_link(gcc, reach, array_program, linker):
    gcc(f"-DN={GIB} -g", array_program, "-Wl,-Map=out.map", linker=linker)
    report = reach("out.map")
    assert (report["status"], report["findings"], report["exact"]) == (0, [], False)
    assert GIB - 2**16 < report["headroom"] < GIB


def test_a_map_of_mold(gcc, reach, array_program):
    """It writes none for a link that fails."""
    gcc(f"-DN={3 * GIB} -O1 -c", array_program)
    gcc("main.o big.o after.o -o forced -Wl,-Map=forced.map", FORCE, linker="mold")
    report = reach("forced.map")
    assert (report["status"], overflowed(report)) == (1, {"after"})
    culprit = report["pairs"][0]["culprit"]
    assert (culprit["symbol"], culprit["input"]) == ("big", "big.o")
