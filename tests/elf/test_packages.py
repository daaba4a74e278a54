import gzip
import io
import lzma
import os
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from support.tools import compiler, need, run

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


@pytest.mark.parametrize(
    ("operand", "override", "options", "builds"),
    [
        ("gain", "", "", False),
        ("%0", "", "", True),
        ("gain", f"{TAG} [usr/lib/libscale.so.1]", "", True),
        ("gain", "", "nocheck", True),
    ],
)
def test_the_debhelper_add_on(shop, monkeypatch, operand, override, options, builds):
    tools = Path(__file__).parents[2] / "debhelper"
    need("dh")
    shop.write("perl/Debian/Debhelper/Sequence/piclint.pm", (tools / "piclint.pm").read_text())
    monkeypatch.setenv("PATH", f"{tools}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PERL5LIB", str(shop.folder / "perl"))
    monkeypatch.setenv("DEB_BUILD_OPTIONS", f"{options} noautodbgsym")
    gcc = " ".join(map(str, compiler("gcc", "i386")))
    texts = {
        "scale.c": f'int gain;\nvoid scale(void) {{ asm("incl {operand}" : "+m"(gain)); }}\n',
        "Makefile": f"libscale.so.1:\n\t{gcc} -g -fPIC -shared -Wl,-soname,$@ scale.c -o $@\n",
        "debian/install": "libscale.so.1 usr/lib\n",
        "debian/libscale1.lintian-overrides": f"{override}\n",
        # The library is for another machine than the package.
        "debian/rules": "#!/usr/bin/make -f\n%:\n\tdh $@ --with piclint\n"
        "override_dh_shlibdeps override_dh_makeshlibs override_dh_dwz:\n",
        "debian/control": "Source: scale\nMaintainer: Test <test@example.invalid>\nRules-Requires-Root: no\n"
        "Build-Depends: debhelper-compat (= 13)\n\n"
        "Package: libscale1\nArchitecture: any\nDescription: test\n",
        "debian/changelog": "scale (1) unstable; urgency=low\n\n  * Test.\n\n"
        " -- Test <test@example.invalid>  Mon, 01 Jan 2024 00:00:00 +0000\n",
    }
    for name, text in texts.items():
        shop.write(f"scale/{name}", text)
    (shop.folder / "scale/debian/rules").chmod(0o755)
    built = run("dpkg-buildpackage", "-b", "-d", "-nc", "--no-sign", cwd=shop.folder / "scale", check=False)
    assert (built.returncode == 0, any(shop.folder.glob("*.deb"))) == (builds, builds), built.stderr
    assert ("`gain`" in built.stdout and "scale.c:2" in built.stdout) != builds


def test_a_distributions_own_python_will_do(shop):
    """Debian 12's packages are the oldest that are tried, and lack all that only `check` needs."""
    if run(need("/usr/bin/python3"), "-Ic", "import elftools, pathspec, termcolor", check=False).returncode:
        need("python3-pyelftools, python3-pathspec and python3-termcolor")
    shop.library(f"root/{LIBRARY}")
    shop.write("piclint.toml", 'exclude = ["vendor/"]')
    environment = {"PYTHONPATH": str(Path(__file__).parents[2] / "server"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = "/usr/bin/python3", "-s", "-m", "piclint", "elf", shop.deb("root")
    done = run(*command, cwd=shop.folder, env=environment, check=False)
    assert (done.returncode, done.stderr) == (1, "")
    assert "scale.c:5" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_settings_that_bear_on_binaries_are_read(shop, elf, piclint):
    shop.library(f"root/{LIBRARY}")
    sarif = piclint("elf", "--format", "sarif", shop.library("bare.so", "-s")).json
    assert sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"] == {"startLine": 1}
    shop.write("piclint.toml", 'select = ["red-zone"]\nseverity = { text-relocation = "warning" }')
    assert (elf("root")["status"], len(elf("root")["findings"])) == (0, 1)
    assert elf("--isolated", "root")["status"] == 1
    piclint("elf", "--write-baseline", "known.json", "root")
    shop.write("piclint.toml", 'baseline = "known.json"')
    assert (elf("root")["status"], elf("--no-baseline", "root")["status"]) == (0, 1)


def test_xz_that_asks_for_too_much_memory_is_unchecked(shop, elf):
    packed = bytearray(lzma.compress(bytes(1024), lzma.FORMAT_ALONE))
    packed[1:5] = (2**30).to_bytes(4, "little")  # the dictionary's size
    shop.run(
        "ar", "rc", "a.deb", shop.write("debian-binary", "2.0\n"), shop.write("data.tar.lzma", bytes(packed))
    )
    assert "limit of 256 MiB" in elf("a.deb")["unchecked"][0]["reason"]
