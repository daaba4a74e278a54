import pytest

from support.tools import TRIPLETS

CAUSES = {
    "asm": "the cause is hand-written assembly in a PIC unit",
    "flag": "the cause is a unit compiled without -fPIC",
}
READS_SHARED = 'void read_it(void) { __asm__("movl shared(%rip), %eax"); }\n'


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("target", TRIPLETS)
def test_object_archive_and_library_name_the_static_and_its_line(shop, found, cc, target):
    source = shop.faulty("-g", target=target, cc=cc)
    shop.run("ar", "rcs", "libscale.a", source)
    shop.link("libscale.so", source, target=target)
    assert found("binary member symbol path line function", "libscale.so", source, "libscale.a") == [
        ("libscale.so", None, "gain", "scale.c", 5, "scale"),
        ("scale.o", None, "gain", "scale.c", 5, "scale"),
        ("libscale.a", "scale.o", "gain", "scale.c", 5, "scale"),
    ]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("target", TRIPLETS)
def test_what_compilers_make_is_clean(shop, found, cc, target):
    source = """
        extern int outside; extern __thread int theirs; __thread int ours; static int table[9]; int mine;
        int call(int); int *const pointers[] = {&outside, &mine};
        void *pick(int n) {
            switch (n) { case 0: return &theirs; case 1: return &ours; case 2: return call;
                         case 3: return "s"; case 4: return table + call(n);
                         case 5: return &mine; default: return &outside; }
        }"""
    for link, flag in ("shared", "-fPIC"), ("pie", "-fPIE"), ("exe", "-fno-pic"):
        assert found("message", "--link", link, shop.compile("a.c", source, flag, target=target, cc=cc)) == []


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5 -gz", "-g -gz=zlib-gnu", "-g -gsplit-dwarf"])
def test_lines_in_each_form_of_dwarf(shop, found, flags):
    assert found("path line", shop.faulty(*flags.split())) == [("scale.c", 5)]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_each_section_has_its_own_lines(shop, found, cc):
    shop.write("inc/b.h", '\n\nstatic inline void touch(void) { __asm__("incl three"); }\n')
    source = '#include "b.h"\nvoid f(void) { __asm__("incl one"); }\nvoid g(void) { __asm__("incl two"); }\n'
    source += "void h(void) { touch(); }\n"
    built = shop.compile("src/a.c", source, "-g", "-Iinc", "-ffunction-sections", cc=cc)
    expected = [("one", "src/a.c", 2, "f"), ("two", "src/a.c", 3, "g"), ("three", "inc/b.h", 3, "h")]
    assert found("symbol path line function", built) == expected
    assert found("symbol path line function", shop.link("a.so", built)) == expected


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_missing_flag_is_told_from_assembly(shop, found, cc):
    [(message, advice)] = found("message help", shop.clean("-g", "-fno-pic", cc=cc))[:1]
    assert CAUSES["flag"] in message and advice == "compile the unit with -fPIC"
    [(message, advice)] = found("message help", shop.faulty("-g", cc=cc))
    assert "hand-written assembly" in message and "-fPIC" not in message + advice


def test_assembly_behind_a_macro_is_known_by_the_recorded_flags(shop, found):
    built = shop.compile("a.c", '#define BUMP(x) __asm__("incl " #x)\nvoid f(void) { BUMP(n); }\n', "-g")
    assert CAUSES["asm"] in found("message", built)[0][0]


def test_no_cause_is_claimed_without_evidence(shop, found):
    assert "cause" not in found("message", shop.faulty())[0][0]


def test_assembly_files(shop, found):
    gas = shop.compile("a.S", "f:\n nop\n incl table+4\n.data\nfirst: .long 0\ntable: .long 0, 0\n", "-g")
    shop.write("b.asm", "section .text\ng:\n inc dword [table]\nsection .data\nfirst: dd 0\ntable: dd 0\n")
    shop.run("nasm", "-felf32", "-g", "-Fdwarf", "b.asm")
    assert found("symbol path line function", gas, "b.o") == [
        ("table", "a.S", 3, "f"),
        ("table", "b.asm", 3, "g"),
    ]
    assert all(message.endswith("is hand-written assembly") for (message,) in found("message", gas, "b.o"))


def test_rules_follow_the_use(shop, found):
    source = (
        "call F\nmovl S,%eax\nleal S@GOTOFF(%ebx),%eax\nmovl %gs:T@ntpoff,%eax\n.section .rodata\n.long S\n"
    )
    assert found("rule section offset relocation", shop.compile("a.s", source)) == [
        ("call-without-plt", ".text", 1, "R_386_PC32"),
        ("absolute-address", ".text", 6, "R_386_32"),
        ("preemptible-reference", ".text", 12, "R_386_GOTOFF"),
        ("tls-model", ".text", 18, "R_386_TLS_LE"),
        ("read-only-pointer", ".rodata", 0, "R_386_32"),
    ]


def test_visibility_is_resolved_across_objects(shop, found):
    def build(name, source):
        return shop.compile(name, source, target="x86-64")

    user = build("user.c", READS_SHARED)
    hidden = build("hidden.c", '__attribute__((visibility("hidden"))) int shared;')
    exported = build("exported.c", "int shared;")
    hider = build(
        "hider.c", 'extern __attribute__((visibility("hidden"))) int shared; int f() { return shared; }'
    )
    assert found("severity", "--link", "shared", user) == [("warning",)]
    assert found("severity", "--link", "shared", user, hidden) == []
    assert found("severity", "--link", "shared", user, exported) == [("error",)]
    assert found("severity", "--link", "shared", user, exported, hider) == []
    assert found("severity", user, exported) == [("warning",)]
    assert found("severity", "--symbolic", user, exported) == []
    assert found("severity", "--link", "pie", user, exported) == []
    shop.run("ar", "rcs", "one.a", user, exported)
    shop.run("ar", "rcs", "other.a", hidden)
    assert found("severity", "--link", "shared", "one.a", "other.a") == [("error",)]


@pytest.mark.parametrize("ar", [["ar", "rcs"], ["ar", "rcsT"]])
def test_archives_with_long_names(shop, found, ar):
    name = shop.faulty(name="lib/a_name_longer_than_sixteen_bytes.c")
    shop.run(*ar, "lib/liba.a", shop.clean(), name)
    assert found("member symbol", "lib/liba.a") == [("a_name_longer_than_sixteen_bytes.o", "gain")]


def test_a_thin_archive_holding_an_archive_and_missing_a_member(shop, elf):
    shop.run("ar", "rcs", "inner.a", shop.faulty(), shop.compile("b.c", "int b;"))
    shop.run("ar", "rcsT", "thin.a", shop.clean(), "inner.a")
    (shop.folder / "clean.o").unlink()
    report = elf("thin.a")
    assert [finding["member"] for finding in report["findings"]] == ["inner.a(scale.o)"]
    assert report["errors"] == [{"path": "thin.a", "message": "clean.o: No such file or directory"}]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_lto_object_is_unchecked(shop, elf, cc):
    shop.run("ar", "rcS", "liba.a", shop.faulty("-flto", cc=cc))
    for path in "scale.o", "liba.a":
        report = elf(path, "--fail-on", "unchecked")
        assert report["status"] == 1 and "LTO" in report["unchecked"][0]["reason"]


def test_a_fat_lto_object_is_checked(shop, found):
    assert found("symbol", shop.faulty("-flto", "-ffat-lto-objects")) == [("gain",)]


def test_an_object_for_another_machine_is_unchecked(shop, elf):
    report = elf(shop.compile("a.s", "nop\n", "-mx32", target="x86-64"))
    assert "no target" in report["unchecked"][0]["reason"]


def test_more_sections_than_the_header_can_count(shop, found):
    source = "".join(f'.section .s{n},"a"\n' for n in range(66_000)) + "last: .long last\n"
    assert found("symbol section", shop.compile("a.s", source)) == [("last", ".s65999")]


def test_a_stripped_object_is_not_taken_for_assembly(shop, found):
    built = shop.clean("-fno-pic")
    shop.objcopy("--strip-debug", "--remove-section=.comment", built)
    assert "assembly" not in found("message", built)[0][0]
    assert found("message", shop.compile("a.s", "incl a\n"))[0][0].endswith("is hand-written assembly")


def test_use_of_the_got_shows_a_pic_unit_without_debug_information(shop, found):
    built = shop.compile("a.c", 'int a; int f(void) { __asm__("incl a"); return a; }')
    assert found("message", built)[0][0].endswith(CAUSES["asm"])


def test_a_large_archive_reads_as_a_summary(shop, piclint):
    shop.run(
        "ar",
        "qc",
        "a.a",
        *[shop.faulty("-g")] * 2,
        *(shop.write(f"{n}.o", shop.read("scale.o")) for n in range(30)),
    )
    out = piclint("elf", "a.a").out
    assert out.count("error[") == 10 and "a.a(29.o): i386, 1 faulty relocation" in out


def test_a_call_is_not_taken_for_a_macro_nor_a_comment_for_asm(shop, found):
    source = 'int puts(const char *);\nvoid f(void) {\n    puts("asm"); /* no asm here */\n}\n'
    messages = found("message", shop.compile("a.c", source, "-g", "-fno-pic", cc="clang"))
    assert messages and all(CAUSES["flag"] in message for (message,) in messages)


def test_a_compilers_default_is_not_blamed_for_asm_in_a_macro(shop, found):
    shop.write("a.c", '#define BUMP(x) __asm__("incl " #x)\nvoid f(void) { BUMP(n); }\n')
    shop.run(f"{TRIPLETS['i386']}-gcc", "-g", "-O2", "-c", "a.c")
    assert "-fPIC" not in "".join(found("message help", "a.o")[0])


def test_a_kernel_module_is_passed_over(shop, elf):
    report = elf(shop.compile("a.s", 'incl a\n.section .gnu.linkonce.this_module,"aw"\n'))
    assert report["findings"] == [] and "kernel modules" in report["summary"]["notes"][0]
