"""Past a limit, a binary or package is listed once as unchecked, and the other inputs are still judged."""

import os
import struct
import tarfile

import pytest

ET_DYN, PT_LOAD, SHT_SYMTAB, SHT_REL = 3, 1, 2, 9
SECTION_HEADER_BYTES = 40
SECTION_SIZE_AT = 20


def section_headers(data):
    """Where each lies in an i386 object."""
    start, count = struct.unpack_from("<32xI12xH", data)
    return range(start, start + count * SECTION_HEADER_BYTES, SECTION_HEADER_BYTES)


def with_room(shop, data, size):
    """An object that is long enough for what its headers claim. The file is sparse."""
    os.truncate(shop.write("big.o", bytes(data)), len(data) + size)
    return "big.o"


def long_table(shop, kind, size):
    data = bytearray(shop.read(shop.compile("big.s", "incl other\n")))
    at = next(at for at in section_headers(data) if data[at + 4] == kind)
    struct.pack_into("<I", data, at + SECTION_SIZE_AT, size)
    return with_room(shop, data, size)


def many_sections(shop, count):
    data = bytearray(shop.read(shop.compile("big.s", "incl other\n")))
    struct.pack_into("<I", data, section_headers(data)[0] + SECTION_SIZE_AT, count)
    data[48:50] = bytes(2)  # with no count in the header, that of the first section holds
    return with_room(shop, data, count * SECTION_HEADER_BYTES)


def many_segments(shop, count):
    header = struct.pack("<16sHH8xI10xHH6x", b"\x7fELF\1\1", ET_DYN, 3, 52, 32, count)
    return shop.write("big.so", header + struct.pack("<I28x", PT_LOAD) * count).name


def deb(shop, name, data):
    shop.write("debian-binary", "2.0\n")
    shop.write(name, data)
    shop.run("ar", "rc", "big.deb", "debian-binary", name)
    return "big.deb"


def long_name(shop):
    header = tarfile.TarInfo("././@LongLink")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 32 * 2**20 + 1
    return deb(shop, "data.tar", header.tobuf(tarfile.GNU_FORMAT))


def wheel(shop, count):
    """Nothing but a directory, which is far quicker to make than the members."""
    directory = struct.pack("<4s24xH16x", b"PK\1\2", 1) + b"a"
    end = struct.pack("<4s8xI6x", b"PK\5\6", len(directory) * count)
    return shop.write("big.whl", directory * count + end).name


PAST = {
    "256 MiB": lambda shop: long_table(shop, SHT_REL, 2**28 + 8),
    "1,500,000 symbols": lambda shop: long_table(shop, SHT_SYMTAB, 16 * 1_500_001),
    "500,000 sections": lambda shop: many_sections(shop, 500_001),
    "256 loaded segments": lambda shop: many_segments(shop, 257),
    "32 MiB": long_name,
    # A frame's header that asks for a window of 1 GiB.
    "128 MiB": lambda shop: deb(shop, "data.tar.zst", b"\x28\xb5\x2f\xfd\0\xa0" + bytes(9)),
    "500,000 members": lambda shop: wheel(shop, 500_001),
}


@pytest.mark.parametrize("limit", PAST)
def test_past_a_limit(shop, elf, limit):
    name = PAST[limit](shop)
    report = elf(name, shop.faulty())
    assert [(e["path"], f"limit of {limit}" in e["reason"]) for e in report["unchecked"]] == [(name, True)]
    assert ([finding["symbol"] for finding in report["findings"]], report["errors"]) == (["gain"], [])
