"""Headroom against the real linkers: the link must succeed just below the figure, and fail just above."""

import pytest

GIB = 2**30
PAGE = 4096
EMIT = "-Wl,--emit-relocs"
LINKS = {
    "pie": "-fPIE -pie",
    "exe": "-fno-pic -no-pie",
    "shared": "-fPIC -fvisibility=hidden -shared",
}


def pair(report, source, target):
    return next(p for p in report["pairs"] if (p["from"], p["to"]) == (source, target))


@pytest.fixture
def grow(gcc, write):
    """Links main.o, an array of some size, and after.o."""

    def link(size, flags, linker, section=".bss"):
        write("big.s", f".section {section}\n.globl big\n.hidden big\nbig: .skip {size}\n.size big, {size}\n")
        return gcc(flags, "main.o big.s after.o -z noexecstack -o out", EMIT, linker=linker, check=False)

    return link


def assert_limit(grow, reach, flags, linker, **options):
    assert grow(GIB, flags, linker, **options).returncode == 0
    report = reach("out")
    assert (report["status"], report["exact"], report["findings"]) == (0, True, [])
    limit = GIB + report["headroom"]
    assert grow(limit + PAGE // 2, flags, linker, **options).returncode != 0
    assert grow(limit - PAGE // 2, flags, linker, **options).returncode == 0
    assert 0 <= reach("out")["headroom"] < PAGE
    return report


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold", "mold"])
@pytest.mark.parametrize("link", LINKS)
def test_exact_headroom_is_within_a_page_of_the_real_limit(gcc, write, grow, reach, link, linker):
    write("main.c", '[[gnu::visibility("hidden")]] extern int after;\nint main(void) { return after; }\n')
    write("after.c", "int after;\n")
    gcc(LINKS[link], "-O1 -c main.c after.c")
    report = assert_limit(grow, reach, LINKS[link], linker)
    assert report["kind"] == link
    assert report["pairs"][0]["tightest"]["symbol"] == "after"
    assert report["largest_symbols"][0]["name"] == "big"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize(
    ("instruction", "addressing", "capacity"),
    [("mov $after, %eax", "absolute", 4 * GIB), ("mov after(,%rdi,4), %eax", "absolute-signed", 2 * GIB)],
)
def test_absolute_fields_count_from_zero(gcc, write, grow, reach, linker, instruction, addressing, capacity):
    write("main.s", f".globl _start\n_start: {instruction}\n")
    write("after.c", "int after;\n")
    gcc("-c main.s after.c")
    report = assert_limit(grow, reach, "-no-pie -nostdlib", linker)
    assert report["pairs"][0]["addressing"] == addressing
    assert capacity - GIB - 2**23 < report["headroom"] < capacity - GIB - 2**20


def test_gnu_ld_is_limited_by_a_got_load_that_it_made_direct(gcc, write, grow, reach):
    write("main.c", "extern int after;\nint main(void) { return after; }\n")
    write("after.c", "int after;\n")
    gcc("-fPIC -O1 -c main.c after.c")
    assert_limit(grow, reach, "-pie", "bfd")


@pytest.mark.parametrize(("linker", "flags"), [("lld", "-pie"), ("lld", "-shared"), ("bfd", "-shared")])
def test_a_load_through_the_got_sets_no_limit(gcc, write, grow, reach, linker, flags):
    write("main.c", "extern int after;\nint main(void) { return after; }\n")
    write("after.c", "int after;\n")
    gcc("-fPIC -O1 -c main.c after.c")
    for size in (GIB, 3 * GIB):
        assert grow(size, flags, linker).returncode == 0
        report = reach("out")
        assert (report["status"], report["findings"]) == (0, [])
        assert report["headroom"] > 2 * GIB - 2**20


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold", "mold"])
@pytest.mark.parametrize(
    "flags", ["-fPIC -shared", "-fPIC -pie", "-fno-pic -no-pie", "-fPIC -static -pthread"]
)
def test_rewritten_sequences_raise_no_false_alarm(gcc, write, reach, linker, flags):
    write(
        "a.cc",
        """
        #include <cstdio>
        #include <cerrno>
        thread_local int shared; static thread_local int own, other;
        extern "C" [[gnu::weak]] void absent();
        [[gnu::noinline]] int called(int n) { if (n > 9) throw n; return ++own + ++other + ++shared + errno; }
        int main(int n, char **) {
            if (absent) absent();
            try { return fprintf(stderr, "%d", called(n)); } catch (int) { return 1; }
        }""",
    )
    gcc(flags, "-O2 a.cc -o out", EMIT, linker=linker, driver="g++")
    report = reach("out")
    assert (report["status"], report["findings"]) == (0, [])
    assert 2 * GIB - 2**23 < report["headroom"] < 2 * GIB
    assert (
        pair(report, ".text", ".text")["fields"] if "shared" not in flags else pair(report, ".text", ".plt")
    )


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("link", LINKS)
def test_the_estimate_is_labelled_and_close(gcc, piclint, reach, array_program, link, linker):
    gcc(LINKS[link], f"-DN={GIB}", array_program, "-o out", linker=linker)
    report = reach("out")
    assert (report["status"], report["exact"]) == (0, False)
    assert GIB - 2**23 < report["headroom"] < GIB
    text = piclint("reach", "out").out
    assert "an estimate" in text
    assert "-Wl,--emit-relocs" in text


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("flags", ["", EMIT, "-s"])
def test_large_sections_take_no_room(gcc, reach, array_program, linker, flags):
    gcc(f"-DN={3 * GIB} -mcmodel=medium", array_program, flags, "-o out -Wl,-Map=out.map", linker=linker)
    for report in reach("out"), reach("out.map"):
        assert (report["status"], report["findings"], report["advice"]) == (0, [], [])
        assert report["headroom"] > 2 * GIB - 2**20
        assert [s["name"] for s in report["sections"] if s["large"]] == [".lbss"]


def test_an_array_placed_last_is_no_error(gcc, reach, array_program):
    gcc(f"-DN={3 * GIB} main.c after.c big.c -o plain")
    gcc(f"-DN={3 * GIB} main.c after.c big.c -o exact -Wl,-Map=out.map", EMIT, linker="lld")
    for report in reach("plain"), reach("out.map"):
        assert (report["status"], [f["severity"] for f in report["findings"]]) == (0, ["warning"])
    exact = reach("exact")
    assert (exact["status"], exact["findings"]) == (0, [])
    assert "would have 1.00 GiB over" in exact["summary"]["notes"][0]


def test_a_kernel_grows_towards_the_top_of_the_address_space(gcc, write, reach):
    write("a.s", f".globl _start\n_start: mov $last, %rax\n.bss\n.skip {GIB}\nlast: .long 0\n")
    gcc("a.s -nostdlib -static -Wl,-Ttext-segment=0xffffffff81000000 -o out", EMIT)
    report = reach("out")
    assert report["status"] == 0
    assert GIB - 2**24 - 2**16 < report["headroom"] < GIB - 2**24


@pytest.mark.parametrize(
    ("budget", "status"),
    [("200M", 0), ("511MiB", 0), ("0.5G", 1), ("600m", 1), ("1GB", 1), ("4096", 0), ("lots", 2), ("-1", 2)],
)
def test_budget(gcc, piclint, array_program, budget, status):
    gcc(f"-DN={3 * GIB // 2}", array_program, "-o out", EMIT)
    outcome = piclint("reach", "out", f"--min-headroom={budget}")
    assert outcome.status == status
    assert ("below the budget" in outcome.out) == (status == 1)


def test_budget_is_met_to_the_byte(gcc, piclint, reach, array_program):
    gcc(f"-DN={2 * GIB - 2**24}", array_program, "-o out", EMIT)
    headroom = reach("out")["headroom"]
    assert reach("out", "--min-headroom", headroom)["status"] == 0
    assert reach("out", "--min-headroom", headroom + 1)["status"] == 1
    outcome = piclint("reach", "out", "--fail-on", "warning", "--format", "concise")
    assert outcome.status == 1
    assert outcome.out.startswith("out: warning: .text -> .bss is near its limit")


def test_the_picture_is_to_scale(gcc, piclint, array_program):
    gcc(f"-DN={GIB}", array_program, "-o out", EMIT)
    bars = {
        line.split()[0]: line.split("|")[1]
        for line in piclint("reach", "out").out.splitlines()
        if "|" in line
    }
    assert bars["2"] == "[" + "-" * 54 + "]"
    assert bars[".text"].count("#") == 1
    assert bars[".bss"].count("#") in (28, 29)
