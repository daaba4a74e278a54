import os
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piclint import check_elf


def test_each_bad_file_gets_one_line_and_the_rest_are_checked(shop, piclint):
    library = shop.read(shop.library())
    shop.write("root/a.so", library)
    package = shop.read(shop.deb("root"))
    bad = {
        "empty.so": b"",
        "text.o": b"GROUP ( libc.so.6 )\n",
        "magic.so": library[:4],
        "cut.so": library[:9000],
        "tail.so": library[:-8],
        "cut.o": shop.read("scale.o")[:500],
        "cut.a": b"!<arch>\nscale.o/",
        "cut.deb": package[:-100],
        "flipped.deb": package[:-200] + bytes(8) + package[-192:],
        "cut.whl": b"PK\3\4",
        "cut.rpm": b"\xed\xab\xee\xdb" + bytes(200),
        "a.changes": b"Format: 1.8\n",
    }
    for name, data in bad.items():
        shop.write(name, data)
    os.mkfifo(shop.folder / "pipe")
    names = [*bad, "pipe", "missing.so"]
    outcome = piclint("elf", *names, "libscale.so.1")
    assert outcome.status == 2 and "`gain`" in outcome.out
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == names


def test_the_quick_walk_does_not_call_a_truncated_library_clean(shop, elf):
    shop.write("lib/a.so", shop.read(shop.link("a.so", shop.clean()))[:-8])
    os.mkfifo(shop.folder / "lib/pipe")
    (shop.folder / "lib/loop").symlink_to(".")
    assert [error["path"] for error in elf("--linked-only", "lib")["errors"]] == ["lib/a.so"]


def test_findings_past_the_limit_are_unchecked(shop):
    names = shop.link("a.so", shop.compile("a.s", "incl a\n" * 100_001)), shop.faulty()
    report = check_elf([shop.folder / name for name in names])
    assert len(report.findings) == 100_000
    past = [entry.path for entry in report.unchecked if "limit of 100,000" in entry.reason]
    assert tuple(map(os.path.basename, past)) == names


def test_names_cannot_act_on_the_terminal(shop, piclint):
    shop.objcopy("--redefine-sym", "gain=\x1b[2Jgain", shop.faulty())
    out = piclint("elf", "scale.o").out
    assert "gain" in out and "\x1b" not in out


@pytest.mark.parametrize("name", ["scale.o", "libscale.so.1", "a.a", "libscale1_1_i386.deb", "a.whl"])
def test_a_mutated_file_gets_a_report(shop, elf, name):
    shop.link("libscale.so.1", shop.faulty("-g"), "-z", "noseparate-code", "-z", "norelro")
    shop.run("ar", "rcs", "a.a", "scale.o")
    shop.write("root/a.so", shop.read("libscale.so.1"))
    shop.deb("root", "-Znone")
    with zipfile.ZipFile(shop.folder / "a.whl", "w") as wheel:
        wheel.write(shop.folder / "scale.o", "scale.o")
    original = shop.read(name)
    # Headers lie at the two ends.
    places = st.integers(0, len(original) - 1) | st.integers(-600, 300)
    words = st.sampled_from([b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f"]) | st.binary(
        min_size=1, max_size=2
    )

    @settings(max_examples=40)
    @given(st.lists(st.tuples(places, words), min_size=1, max_size=4))
    def check(changes):
        data = bytearray(original)
        for place, word in changes:
            data[place % len(data) : place % len(data) + len(word)] = word
        path = shop.write(f"mutated/{name}", bytes(data))
        full, quick = elf(path), elf("--linked-only", "mutated")
        for report in full, quick:
            assert (report["status"] == 2) == bool(report["errors"])
        # What the quick walk finds, the full reading finds too.
        assert all(finding in full["findings"] for finding in quick["findings"])

    check()
