"""The limits that no code model lifts. Files of gigabytes are real ones with a section made sparse."""

import struct

import pytest
from elftools.elf.elffile import ELFFile

GIB = 2**30
MIB = 2**20
EMIT = "-Wl,--emit-relocs"
FORCE = "-Wl,--noinhibit-exec"
WIDE = "-mcmodel=large -fno-dwarf2-cfi-asm"
THROWS = """
[[gnu::section(".far"), gnu::noinline]] void far_away(int n) { throw n; }
int main(int count, char **) { try { far_away(count); } catch (int) { return 0; } return 1; }
"""


def limit(report, name):
    return next(limit for limit in report["limits"] if limit["name"] == name)


def verdicts(report, name):
    return [f["severity"] for f in report["findings"] if f["message"].startswith((f"{name} is", f"{name}:"))]


class Editor:
    def __init__(self, path):
        self.path = path

    def section(self, name):
        """Its contents, their offset, and the offset of its header."""
        with self.path.open("rb") as file:
            elf = ELFFile(file)
            index = elf.get_section_index(name)
            section = elf.get_section(index)
            file.seek(section["sh_offset"])
            return file.read(section["sh_size"]), section["sh_offset"], elf["e_shoff"] + index * 64

    def put(self, offset, data):
        with self.path.open("r+b") as file:
            file.seek(offset)
            file.write(data)

    def patch(self, name, offset, data):
        self.put(self.section(name)[1] + offset, data)

    def replace(self, name, size, data=None):
        """Moves a section to the end of the file, and pads it with a hole."""
        contents, _, header = self.section(name)
        end = self.path.stat().st_size
        self.put(end, data or contents)
        self.put(header + 24, struct.pack("<QQ", end, size))
        with self.path.open("r+b") as file:
            file.truncate(end + size)


@pytest.fixture
def out(tmp_path):
    yield Editor(tmp_path / "out")
    (tmp_path / "out").unlink(missing_ok=True)


@pytest.fixture
def thrower(gcc, write):
    write("a.cc", THROWS)

    def link(address, *flags, linker="bfd"):
        if address and linker == "mold":  # which takes no such script; .fini is the section after .far
            flags += (f"-Wl,--section-start=.far={address:#x},--section-start=.fini=0x100000",)
        elif address:
            write("far.ld", f"SECTIONS {{ .far {address:#x} : {{ *(.far) }} }} INSERT AFTER .bss;")
            flags += ("-Wl,-T,far.ld",)
        gcc("a.cc -o out", *flags, linker=linker, driver="g++")

    return link


@pytest.mark.parametrize("linker", ["bfd", "lld", "gold", "mold"])
@pytest.mark.parametrize("flags", ["", "-fno-pic -no-pie", "-s", EMIT, "-static"])
def test_ordinary_tables_are_decoded_and_silent(thrower, reach, linker, flags):
    thrower(None, flags, linker=linker)
    report = reach("out")
    assert (report["status"], report["findings"]) == (0, [])
    assert "pcrel sdata4" in limit(report, ".eh_frame")["detail"]
    assert "data4" in limit(report, ".gcc_except_table")["detail"]
    assert limit(report, ".eh_frame")["headroom"] > 2 * GIB - 8 * MIB
    assert flags == "-static" or "datarel sdata4" in limit(report, ".eh_frame_hdr")["detail"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_4_byte_table_near_its_limit(thrower, reach, runs, linker):
    thrower(2 * GIB - 32 * MIB, WIDE, linker=linker)
    assert runs("out")
    report = reach("out")
    assert (report["status"], verdicts(report, ".eh_frame_hdr")) == (0, ["warning"])
    assert 32 * MIB <= limit(report, ".eh_frame_hdr")["headroom"] < 33 * MIB
    assert (verdicts(report, ".eh_frame"), "sdata8" in limit(report, ".eh_frame")["detail"]) == ([], True)


def test_the_table_that_mold_truncates_silently(thrower, reach, runs):
    thrower(0x120000000, WIDE, linker="mold")
    assert not runs("out")
    report = reach("out")
    assert (report["status"], verdicts(report, ".eh_frame_hdr")) == (1, ["error"])
    assert "truncated" in limit(report, ".eh_frame_hdr")["detail"]
    assert report["findings"][0]["symbol"] == "_Z8far_awayi"


@pytest.mark.parametrize("flags", ["", EMIT])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_the_large_model_keeps_4_byte_frame_pointers(thrower, reach, flags, linker):
    thrower(0x120000000, "-mcmodel=large", FORCE, flags, linker=linker)
    report = reach("out")
    assert (report["status"], verdicts(report, ".eh_frame")) == (1, ["error"])
    assert -5 * GIB // 2 <= limit(report, ".eh_frame")["headroom"] < -5 * GIB // 2 + MIB


def test_a_missing_index(thrower, reach, runs):
    thrower(None, "-Wl,--no-eh-frame-hdr")
    assert not runs("out")
    report = reach("out")
    assert (report["status"], verdicts(report, ".eh_frame_hdr")) == (0, ["warning"])
    assert "missing" in limit(report, ".eh_frame_hdr")["detail"]


@pytest.mark.parametrize(
    ("offset", "data", "severity", "word"),
    [
        (2, b"\xff\xff", "warning", "missing"),
        (8, struct.pack("<I", 1000), "error", "truncated"),
        (8, struct.pack("<I", 1), "error", "leaves out"),
        (12, struct.pack("<i", -(2**30)), "error", "leaves out 1 "),
    ],
)
def test_a_damaged_table(thrower, reach, out, offset, data, severity, word):
    thrower(None)
    out.patch(".eh_frame_hdr", offset, data)
    report = reach("out")
    assert verdicts(report, ".eh_frame_hdr") == [severity]
    assert word in limit(report, ".eh_frame_hdr")["detail"]


def test_an_8_byte_table(thrower, reach, out):
    thrower(None)
    narrow = out.section(".eh_frame_hdr")[0]
    entries = b"".join(struct.pack("<q", *entry) for entry in struct.iter_unpack("<i", narrow[12:]))
    wide = narrow[:3] + b"\x3c" + narrow[4:12] + entries
    out.replace(".eh_frame_hdr", len(wide), wide)
    report = reach("out")
    assert (report["status"], verdicts(report, ".eh_frame_hdr")) == (0, ["warning"])
    assert "8-byte table (datarel sdata8)" in limit(report, ".eh_frame_hdr")["detail"]


@pytest.mark.parametrize(("flags", "expected"), [(EMIT, ["error"]), ("", [])])
def test_exception_tables_far_from_data(thrower, reach, flags, expected):
    thrower(None, f"-Wl,-Tdata={3 * GIB:#x}", FORCE, flags)
    report = reach("out")
    assert -GIB - MIB < limit(report, ".gcc_except_table")["headroom"] < -GIB + MIB
    assert verdicts(report, ".gcc_except_table") == expected


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_thread_local_offsets(gcc, write, reach, linker):
    write("a.c", "__thread int first; __thread char huge[N];\nint main(void) { return first; }\n")

    def link(size, *flags):
        return gcc(
            f"-DN={size} -fno-toplevel-reorder a.c -o out", *flags, linker=linker, check=False
        ).returncode

    assert link(GIB, EMIT) == 0
    room = limit(reach("out"), "TLS")["headroom"]
    assert link(GIB + room + 64, "-Wl,-Map=out.map") != 0
    assert link(GIB + room - 64) == 0
    assert verdicts(reach("out"), "TLS") == ["warning"]
    assert link(3 * GIB, EMIT, FORCE) == 0
    for report in reach("out"), reach("out.map"):
        assert (report["status"], verdicts(report, "TLS")) == (1, ["error"])
        assert report["largest_symbols"][0]["name"] == "huge"


def test_a_library_may_have_any_amount_of_dynamic_tls(gcc, write, reach):
    write("a.c", f"__thread char huge[{3 * GIB}]; __thread int last;\nint f(void) {{ return last; }}\n")
    gcc("-fPIC -shared a.c -o out", EMIT)
    report = reach("out")
    assert (report["status"], report["findings"], limit(report, "TLS")["headroom"]) == (0, [], None)


@pytest.mark.parametrize(
    ("section", "name"), [(".strtab", ".strtab"), (".debug_info", "DWARF"), (".debug_str", "DWARF")]
)
@pytest.mark.parametrize(("room", "expected"), [(GIB, []), (100 * MIB, ["warning"]), (-MIB, ["error"])])
def test_sections_that_stop_at_4_gib(thrower, reach, out, section, name, room, expected):
    thrower(None, "-g")
    out.replace(section, 4 * GIB - room)
    report = reach("out")
    assert (report["headroom"], limit(report, name)["headroom"]) == (room, room)
    assert (report["status"], verdicts(report, name)) == (int(room < 0), expected)
    assert reach("out", "--min-headroom=200M")["status"] == int(room < 200 * MIB)


def test_64_bit_dwarf_has_no_such_limit(thrower, reach, out):
    thrower(None, "-g -gdwarf64")
    out.replace(".debug_info", 5 * GIB)
    report = reach("out")
    assert (report["status"], report["findings"], limit(report, "DWARF")["headroom"]) == (0, [], None)


def test_compressed_dwarf_counts_at_its_full_size(thrower, reach, out):
    thrower(None, "-g -gz=zlib -include string")
    out.patch(".debug_info", 8, struct.pack("<Q", 5 * GIB))
    assert verdicts(reach("out"), "DWARF") == ["error"]
