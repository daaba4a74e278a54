import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from support.tools import need

TAG = "specific-address-in-shared-library"
LIBRARY = "usr/lib/i386-linux-gnu/libscale.so.1"
LINE = f"E: libscale1: {TAG} [{LIBRARY}]\n"
OVERRIDES = "root/usr/share/lintian/overrides/libscale1"


@pytest.mark.parametrize("method", ["gzip", "xz", "zstd", "none"])
def test_deb(shop, found, method):
    shop.library(f"root/{LIBRARY}")
    shop.run("ar", "rcs", "root/usr/lib/libscale.a", "scale.o")
    package = shop.deb("root", f"-Z{method}")
    assert found("binary member symbol line", package) == [
        (package, LIBRARY, "gain", 5),
        (package, "usr/lib/libscale.a(scale.o)", "gain", 5),
    ]
    assert found("member", "--linked-only", package) == [(LIBRARY,)]


def test_changes(shop, elf, piclint):
    shop.library(f"root/{LIBRARY}")
    names = [shop.deb("root"), shop.deb("root", name="tiny", suffix=".udeb"), "scale_1.dsc"]
    changes = "Format: 1.8\nFiles:\n" + "".join(f" 00 1 libs optional {name}\n" for name in names)
    shop.write("a.changes", changes)
    outcome = piclint("elf", "--format", "lintian", "a.changes", names[0])
    assert (outcome.status, outcome.out) == (2, f"{LINE}E: tiny udeb: {TAG} [{LIBRARY}]\n")
    (shop.folder / names[1]).unlink()
    report = elf("a.changes")
    assert (len(report["findings"]), [error["path"] for error in report["errors"]]) == (1, [names[1]])
    assert piclint("elf", "--format", "lintian", "a.changes").status == 1


@pytest.mark.parametrize("payload", ["w6.gzdio", "w2.xzdio", "w3.zstdio", "w9.bzdio", "w.ufdio"])
def test_rpm(shop, found, payload):
    shop.library()
    spec = f"""
Name: scale\nVersion: 1\nRelease: 1\nSummary: test\nLicense: MIT\nAutoReqProv: no
%define __os_install_post %{{nil}}\n%define _build_id_links none\n%define _binary_payload {payload}
%description\ntest
%install\ninstall -D {shop.folder}/libscale.so.1 %{{buildroot}}/usr/lib/libscale.so.1
echo text > %{{buildroot}}/usr/lib/a.txt
%files\n/usr/lib/*
"""
    shop.run("rpmbuild", "-bb", "--define", f"_topdir {shop.folder}/rpm", shop.write("a.spec", spec))
    assert found("member symbol", "rpm/RPMS") == [("usr/lib/libscale.so.1", "gain")]


@pytest.mark.parametrize("name", ["a.whl", "a.apk"])
def test_zip_members_are_never_written_where_they_say(shop, found, name, monkeypatch):
    library = shop.read(shop.library())
    scratch = shop.folder / "a/b/scratch"
    scratch.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with zipfile.ZipFile(shop.folder / name, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("../escaped.so", library)
        package.writestr("lib/", b"")
    before = set(shop.folder.rglob("*"))
    assert found("member symbol", name) == [("../escaped.so", "gain")]
    assert set(shop.folder.rglob("*")) == before


def test_a_package_that_unpacks_past_the_limit_is_unchecked(shop, elf):
    member = tarfile.TarInfo("usr/lib/huge.so")
    member.size = 5 * 2**30
    shop.write("data.tar.gz", gzip.compress(member.tobuf() + bytes(4096)))
    shop.run("ar", "rc", "a.deb", shop.write("debian-binary", "2.0\n"), "data.tar.gz")
    report = elf("a.deb")
    assert report["errors"] == [] and "limit of 4 GiB" in report["unchecked"][0]["reason"]


def test_packages_nest_up_to_a_limit(shop, elf):
    data, name = shop.read(shop.library()), "a.so"
    for depth in range(1, 5):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
            package.writestr(name, data)
        data, name = buffer.getvalue(), "a.whl"
        report = elf(shop.write(name, data))
        assert (len(report["findings"]), len(report["unchecked"])) == ((1, 0) if depth <= 3 else (0, 1))


# Whether each line overrides the tag for libscale1 on i386. NAME stands for the library's file name.
OVERRIDE_LINES = {
    f"libscale1: {TAG} [usr/lib/i386-linux-gnu/NAME]": True,
    f"libscale1 [i386] binary: {TAG} [usr/lib/*/NAME]": True,
    "shlib-with-non-pic-code *NAME*": True,
    f"[any-i386 armhf]:   {TAG}  [usr/lib/i?86-linux-gnu/NAME]": True,
    f"libscale1 [!amd64]: {TAG} *NAME]": True,
    f"binary: {TAG} *NAME]": True,
    f"libscale1 [amd64]: {TAG} *NAME]": False,
    f"libscale1 [!linux-any]: {TAG} *NAME]": False,
    f"other: {TAG} *NAME]": False,
    f"libscale1 source: {TAG} *NAME]": False,
    f"libscale1 {TAG} *NAME]": False,
    f"{TAG} usr/lib/i386-linux-gnu/NAME": False,
    f"# {TAG} *NAME]": False,
}


def test_agrees_with_lintian(shop, piclint):
    """One library for each form of override, since lintian takes seconds to start."""
    library = shop.read(shop.library())
    names = [f"lib{chr(97 + n)}.so.1" for n in range(len(OVERRIDE_LINES))]
    for name in [*names, "libplain.so.1"]:
        shop.write(f"root/usr/lib/i386-linux-gnu/{name}", library)
    shop.link("root/usr/lib/plugin.so", "scale.o")
    shop.link("root/usr/lib/libclean.so.1", shop.clean(), "-soname", "libclean.so.1")
    plain = shop.deb("root", name="plain")
    lines = [line.replace("NAME", name) for line, name in zip(OVERRIDE_LINES, names, strict=True)]
    shop.write(OVERRIDES, "\n".join(lines) + "\n")
    shop.write("root/usr/share/lintian/overrides/quiet", "shlib-with-non-pic-code\n")
    partly, quiet = shop.deb("root"), shop.deb("root", name="quiet")
    for packages, count in ([plain, partly], 14 + 8), ([quiet], 0):
        theirs = shop.run("lintian", "--tags", TAG, *packages, check=False)
        ours = piclint("elf", "--format", "lintian", *packages)
        tagged = [line for line in theirs.stdout.splitlines() if line.startswith("E: ")]
        assert (ours.status, sorted(ours.out.splitlines())) == (theirs.returncode, sorted(tagged))
        assert len(ours.out.splitlines()) == count


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_overridden_findings_are_suppressed(shop, elf, suffix):
    shop.library(f"root/{LIBRARY}")
    text = f"{TAG} [{LIBRARY}]\r\n".encode()
    shop.write(OVERRIDES + suffix, gzip.compress(text) if suffix else text)
    for path in "root", shop.deb("root"):
        report = elf(path)
        assert (report["status"], report["findings"]) == (0, [])
        assert [(entry["symbol"], entry["by"]) for entry in report["suppressed"]] == [("gain", "override")]


def test_the_documented_rules_fail_the_build(shop, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/packaging.md").read_text()
    snippet = re.search(r"```make\n(.*?)```", manual, re.DOTALL)[1]
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    need("dh")
    shop.library(f"debian/libscale1/{LIBRARY}")
    shop.write("debian/rules", f"#!/usr/bin/make -f\n%:\n\tdh $@\n\n{snippet}")
    shop.write(
        "debian/control",
        "Source: scale\nBuild-Depends: debhelper-compat (= 13)\n\nPackage: libscale1\nArchitecture: any\n",
    )
    shop.write(
        "debian/changelog",
        "scale (1) unstable; urgency=low\n\n  * Test.\n\n"
        " -- Nobody <nobody@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n",
    )
    target = "execute_after_dh_lintian"
    (shop.folder / "debian/rules").chmod(0o755)
    assert target in shop.run("dh", "binary", "--no-act").stdout
    failed = shop.run("make", "-f", "debian/rules", target, check=False)
    assert failed.returncode != 0 and "scale.c:5" in failed.stdout
    shop.write("debian/libscale1.lintian-overrides", f"{TAG} [usr/lib/*/libscale.so.1]\n")
    shop.run("dh_lintian")
    assert "1 suppressed" in shop.run("make", "-f", "debian/rules", target).stdout


def test_xz_that_asks_for_too_much_memory_is_unchecked(shop, elf):
    packed = bytearray(lzma.compress(bytes(1024), lzma.FORMAT_ALONE))
    packed[1:5] = (2**30).to_bytes(4, "little")  # the dictionary's size
    shop.run(
        "ar", "rc", "a.deb", shop.write("debian-binary", "2.0\n"), shop.write("data.tar.lzma", bytes(packed))
    )
    assert "limit of 256 MiB" in elf("a.deb")["unchecked"][0]["reason"]
