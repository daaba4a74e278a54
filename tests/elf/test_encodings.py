"""Packed relocations must give the findings that plain ones do."""

import pytest

TABLES = """
    .text
    .p2align 3
    .globl shared
    .rept 20
    .dc.a own + 8
    .endr
    .dc.a other, own, shared + 4
    .data
    .p2align 3
own: .rept 20
    .dc.a own, other
    .endr
shared: .dc.a 0
"""


def assemble(shop, triple, source=TABLES):
    shop.run("clang-19", f"--target={triple}", "-c", shop.write("a.s", source), "-o", "a.o")
    return "a.o"


@pytest.mark.parametrize("packing", ["android", "android+relr"])
@pytest.mark.parametrize("machine", ["i686", "x86_64", "aarch64", "armv7a"])
def test_androids_packed_relocations(shop, elf, found, machine, packing):
    unit = assemble(shop, f"{machine}-linux-android24")
    shop.link("plain.so", unit, "-znotext", "-Ttext=0x20000", lld=True)
    shop.link("packed.so", unit, "-znotext", "-Ttext=0x20000", f"--pack-dyn-relocs={packing}", lld=True)
    assert b"APS2" in shop.read("packed.so")
    plain = found("severity offset symbol relocation", "plain.so")
    assert len(plain) == 23
    assert found("severity offset symbol relocation", "packed.so") == plain
    assert elf("packed.so")["status"] == 1


def test_a_packed_library_without_faults_is_clean(shop, found):
    shop.link("a/a.so", shop.compile("a.c", "int a, *p = &a;"), "--pack-dyn-relocs=android", lld=True)
    assert found("rule", "a/a.so") == found("rule", "--linked-only", "a") == []


def test_a_damaged_packed_table_is_corrupt(shop, elf):
    shop.link(
        "a.so", assemble(shop, "i686-linux-android24"), "-znotext", "--pack-dyn-relocs=android", lld=True
    )
    head, magic, rest = shop.read("a.so").partition(b"APS2")
    shop.write("a.so", head + magic + b"\xff" * 12 + rest[12:])
    assert "packed relocation table" in elf("a.so")["errors"][0]["message"]


@pytest.mark.parametrize("target", ["i386", "x86-64", "aarch64", "riscv64"])
def test_compact_relocations(shop, found, target):
    keys = "rule line symbol relocation offset"
    plain = found(keys, shop.faulty("-g", target=target, cc="clang"))
    compact = shop.faulty("-g", "-Wa,--crel,--allow-experimental-crel", target=target, cc="clang")
    assert b".crel.text" in shop.read(compact)
    assert found(keys, compact) == plain != []


@pytest.mark.parametrize("machine", ["mips64el", "mips64"])
def test_64_bit_mips(shop, found, machine):
    for section, expected in (".text", [("error", "other")]), (".data", []):
        unit = assemble(shop, f"{machine}-linux-gnuabi64", f"{section}\n.p2align 3\n.quad other\n")
        shop.link("a.so", unit, *["-znotext"] * bool(expected), lld=True)
        assert found("severity symbol", "a.so") == expected
