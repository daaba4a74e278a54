import struct

import pytest

DT_SONAME, DT_DEBUG, DT_TEXTREL, DT_FLAGS = 14, 21, 22, 30


def retag(shop, name, old, new):
    """Change one tag of an i386 file's dynamic section."""
    data = bytearray(shop.read(name))
    (phoff,), (phnum,) = struct.unpack_from("<I", data, 28), struct.unpack_from("<H", data, 44)
    segments = [struct.unpack_from("<5I", data, phoff + 32 * n) for n in range(phnum)]
    _, start, _, _, size = next(segment for segment in segments if segment[0] == 2)
    [at] = [at for at in range(start, start + size, 8) if data[at : at + 4] == struct.pack("<I", old)]
    struct.pack_into("<I", data, at, new)
    shop.write(name, bytes(data))


def split(shop, library, debug):
    (shop.folder / debug).parent.mkdir(parents=True, exist_ok=True)
    shop.objcopy("--only-keep-debug", "--compress-debug-sections=zstd", library, debug)
    shop.objcopy("--strip-all", library)


def test_a_library_a_plugin_and_a_pie(shop, found):
    shop.library("a/libscale.so.1")
    shop.link("a/plugin.so", "scale.o")
    shop.link("a/program", "-pie", "-e", "scale", "scale.o")
    shop.link("a/clean.so", shop.clean())
    shop.write("a/README", "text")
    (shop.folder / "a/libscale.so").symlink_to("libscale.so.1")
    expected = [("a/libscale.so.1", "shared"), ("a/plugin.so", "shared"), ("a/program", "pie")]
    assert found("binary link", "a") == found("binary link", "--linked-only", "a") == expected
    assert set(found("rule severity", "a")) == {("text-relocation", "error")}


def test_linked_only_skips_objects_and_archives(shop, elf):
    shop.run("ar", "rcs", "a.a", shop.faulty())
    shop.link("clean.so", shop.clean())
    for paths in ["."], ["a.a", "scale.o", "clean.so"]:
        report = elf("--linked-only", *paths)
        assert (report["status"], report["findings"], report["summary"]["files"]) == (0, [], 1)


def test_relr(shop, found):
    source = ".data\nitem: .quad 0\n.section .rodata\n.p2align 3\n.rept 150\n.quad item, 0\n.endr\n"
    built = shop.compile("a.s", source, target="x86-64")
    shop.link("plain.so", built, "-z", "notext", lld=True)
    shop.link("relr.so", built, "-z", "notext", "-z", "pack-relative-relocs", lld=True)
    assert ".relr.dyn" in shop.run("readelf", "-S", "relr.so").stdout
    for name in "plain.so", "relr.so":
        findings = found("offset symbol relocation", name)
        assert findings == [(findings[0][0] + 16 * n, "item", "R_X86_64_RELATIVE") for n in range(150)]


@pytest.mark.parametrize("target", ["aarch64", "arm"])
def test_big_endian(shop, found, target):
    built = shop.faulty("-g", "-mbig-endian", target=target)
    shop.link("a.so", "-EB", built, target=target)
    assert found("symbol line", "a.so", built) == [("gain", 5)] * 2


def test_another_machine_is_still_read(shop, found):
    shop.write("a.s", ".data\nitem: .quad 0\n.text\n.quad item\n")
    shop.run("clang-19", "--target=powerpc64-linux-gnu", "-c", "a.s")
    assert found("targets section", shop.link("a.so", "a.o", "-z", "notext", lld=True)) == [([], ".text")]


def test_without_section_headers(shop, found):
    data = bytearray(shop.read(shop.link("a.so", shop.compile("a.s", "incl outside\n"))))
    data[32:36], data[46:52] = bytes(4), bytes(6)
    assert found("symbol section", shop.write("a.so", bytes(data))) == [("outside", None)]


def test_either_mark_is_seen_and_only_one_is_lintians(shop, found, piclint):
    shop.library("a/lib.so", "--enable-new-dtags")
    retag(shop, "a/lib.so", DT_TEXTREL, DT_DEBUG)
    assert found("symbol", "--linked-only", "a") == [("gain",)]
    assert piclint("elf", "--format", "lintian", "a").out == ""
    retag(shop, "a/lib.so", DT_FLAGS, DT_DEBUG)
    assert "will crash" in found("message", "a/lib.so")[0][0]


def test_a_mark_with_no_relocation_is_a_warning(shop, found):
    library = shop.link("a.so", shop.clean(), "-soname", "a")
    retag(shop, library, DT_SONAME, DT_TEXTREL)
    assert found("severity offset", library) == [("warning", None)]


def test_a_stripped_file_gets_no_name_from_a_neighbour(shop, found):
    source = """
        int exported = 1; static int hidden __attribute__((used));
        void first(void) {}
        __attribute__((used)) static void second(void) { __asm__("incl hidden"); }"""
    library = shop.link("a.so", shop.compile("a.c", source, "-fno-toplevel-reorder"))
    assert found("symbol function", library) == [("hidden", "second")]
    shop.objcopy("--strip-all", library)
    assert found("symbol function path", library) == [(None, None, None)]


@pytest.mark.parametrize("debug", ["lib/a.debug", "lib/.debug/a.debug", "elsewhere/a.debug"])
@pytest.mark.parametrize("identity", [[], ["--remove-section=.note.gnu.build-id"]])
def test_debuglink(shop, found, debug, identity):
    library = shop.library("lib/a.so")
    shop.objcopy(*identity, library)
    split(shop, library, debug)
    shop.objcopy(f"--add-gnu-debuglink={debug}", library)
    shop.write("elsewhere/README", "")
    assert found("symbol line", "--debug-dir", "elsewhere", "lib") == [("gain", 5)]
    shop.objcopy("--only-keep-debug", shop.link("other.so", shop.faulty("-g", "-O0")), debug)
    assert found("symbol line", "--debug-dir", "elsewhere", "lib") == [(None, None)]


def test_build_id_in_a_folder_and_in_a_debug_package(shop, found):
    library = shop.library("root/usr/lib/libscale.so.1")
    identity = shop.run("readelf", "-n", library).stdout.split("Build ID: ")[1].split()[0]
    split(shop, library, f"dbg/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    packages = shop.deb("root"), shop.deb("dbg", name="libscale1-dbgsym")
    assert found("symbol line", library) == [(None, None)]
    for words in (
        [library, "--debug-dir", "dbg/usr/lib/debug"],
        [library, "--debug-dir", "dbg"],
        ["--linked-only", "root", "dbg"],
        packages,
    ):
        assert found("symbol path line function", *words) == [("gain", "scale.c", 5, "scale")]


def test_strings_that_dwz_moved_out(shop, found):
    shop.faulty("-gdwarf-4")
    libraries = [shop.link(name, "scale.o") for name in ("a.so", "b.so")]
    shop.run("dwz", "-m", "common.debug", *libraries)
    [(path, line, message)] = found("path line message", "a.so")
    assert (path, line) == ("scale.c", 5) and message.endswith("in a PIC unit")


def test_damaged_dwarf_costs_only_the_line(shop, elf):
    library = shop.library()
    shop.objcopy("--update-section", f".debug_abbrev={shop.write('junk', b'junk')}", library)
    report = elf(library)
    assert [(finding["symbol"], finding["line"]) for finding in report["findings"]] == [("gain", None)]
    assert "debug information could not be read" in report["summary"]["notes"][0]


def test_text_shows_the_line_and_stays_short(shop, piclint):
    outcome = piclint("elf", shop.library())
    assert outcome.status == 1
    assert "--> scale.c:5 in scale" in outcome.out and '5 |     __asm__ volatile("incl gain");' in outcome.out
    source = "".join(f"incl s{n % 50}\n" for n in range(5000))
    out = piclint("elf", shop.link("big.so", shop.compile("big.S", source, "-g"))).out
    assert "5,000 text relocations" in out and len(out.splitlines()) < 130
