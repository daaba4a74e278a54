"""What a sweep opens, and what it lists as skipped."""

import gzip
import io
import struct
import tarfile
import zipfile

import pytest


def zipped(name, data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
        package.writestr(name, data)
    return buffer.getvalue()


def tar_member(name, data):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    return member.tobuf() + data + bytes(-len(data) % 512)


@pytest.mark.parametrize("name", ["a.jar", "a.zip", "a.apks"])
def test_zip_files_in_a_folder(shop, found, piclint, name):
    shop.write(f"out/{name}", zipped("base.apk", zipped("lib/a.so", shop.read(shop.library()))))
    assert found("member symbol", "out") == [("base.apk(lib/a.so)", "gain")]
    assert piclint("elf", "--format", "lintian", "out").status == 0


def test_an_alpine_package(shop, found):
    parts = [
        tar_member(".SIGN.RSA.key.pub", b"signature"),
        tar_member(".PKGINFO", b"pkgname = a\n"),
        tar_member("usr/lib/a.so", shop.read(shop.library())) + bytes(1024),
    ]
    shop.write("out/a.apk", b"".join(map(gzip.compress, parts)))
    shop.write("out/notes.gz", gzip.compress(b"text"))
    assert found("member symbol", "out") == [("usr/lib/a.so", "gain")]


def with_indexed_payload(package):
    """As RPM 6 writes it: each file has an index in place of its name and size."""
    at = package.index(b"070701")
    result, entries = package[:at], []
    while True:
        size, name_size = (int(package[at + 6 + 8 * field :][:8], 16) for field in (6, 11))
        name, start = package[at + 110 :][: name_size - 1], at + (110 + name_size + 3) // 4 * 4
        if name == b"TRAILER!!!":
            break
        at = start + (size + 3) // 4 * 4
        entries.append((name, package[start:at]))
    names = sorted(name for name, _ in entries)
    return result + b"".join(b"07070X%08x\0\0" % names.index(n) + data for n, data in entries) + package[at:]


def test_the_payload_of_rpm_6(shop, found):
    spec = f"""Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\nAutoReqProv: no
%define _binary_payload w0.ufdio
%define _build_id_links none
%define __os_install_post %{{nil}}
%description\na
%install
mkdir -p %{{buildroot}}/opt/a && cd %{{buildroot}}/opt/a
echo text > a.txt && ln a.txt b.txt && ln -s a.txt c.txt
cp {shop.folder / shop.library()} z.so && ln z.so zz.so
%files\n/opt/a
"""
    shop.run("rpmbuild", "-bb", "--define", f"_topdir {shop.folder}/rpm", shop.write("a.spec", spec))
    [built] = shop.folder.glob("rpm/RPMS/*/*.rpm")
    shop.write("six.rpm", with_indexed_payload(built.read_bytes()))
    shop.run("sh", "-c", "rpm2archive - < six.rpm > six.tgz")  # RPM itself reads it
    assert found("member symbol", "six.rpm") == found("member symbol", built) == [("opt/a/zz.so", "gain")]


def test_mach_o_and_pe_files_are_skipped(shop, elf, piclint):
    source = shop.write("a.c", "int f(void) { return 1; }")
    shop.write("out/A.class", b"\xca\xfe\xba\xbe" + struct.pack(">HH", 0, 52))
    shop.write("out/MZ.txt", "MZ" + " " * 100)
    shop.run("clang-19", "--target=arm64-apple-macos12", "-c", source, "-o", "out/mac.o")
    shop.run("clang-19", "--target=x86_64-w64-mingw32", "-c", source, "-o", "out/win.obj")
    shop.run("x86_64-w64-mingw32-ld", "-shared", "out/win.obj", "-o", "out/win.dll")
    shop.run("x86_64-w64-mingw32-ar", "rc", "out/win.a", "out/win.obj")
    report = elf("out")
    assert (report["status"], report["errors"], report["unchecked"]) == (0, [], [])
    assert [each["path"] for each in report["skipped"]] == [
        "out/mac.o",
        "out/win.a",
        "out/win.dll",
        "out/win.obj",
    ]
    assert "it is a PE file" in piclint("elf", "out/win.dll").out
