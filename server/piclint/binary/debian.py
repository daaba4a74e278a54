"""Debian's paperwork: a package's identity, its lintian overrides, and the list in a `.changes` file."""

import os
import re
import zlib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from piclint.model.source import decode
from piclint.project.files import read_bytes
from piclint.targets.base import Target

TAG = "specific-address-in-shared-library"
TAG_NAMES = (TAG, "shlib-with-non-pic-code")
CONTROL = "DEBIAN/control"
OVERRIDES = "usr/share/lintian/overrides"
MAX_TEXT_BYTES = 4 * 2**20
_CPUS = {"armhf": "arm", "armel": "arm", "x32": "amd64"}


@dataclass
class Package:
    fallback_name: str
    is_udeb: bool = False
    texts: dict[str, bytes] = field(default_factory=dict)  # the control and override files, by path

    @cached_property
    def name(self) -> str:
        return self._field("Package") or self.fallback_name

    def keep(self, path: str, text: bytes) -> None:
        if sum(map(len, self.texts.values())) < 4 * MAX_TEXT_BYTES and len(self.texts) < 1000:
            self.texts[path] = text

    def overrides(self, path: str, target: Target | None) -> bool:
        """Whether the package overrides the tag for the file that it installs at `path`."""
        architecture = self._field("Architecture") or (target.debian_architecture if target else "")
        # [[package] [architectures] [type]:] tag [context]
        kind = "udeb" if self.is_udeb else "binary"
        form = re.compile(
            rf"(?:(?:{re.escape(self.name)}(?=[ :]))? ?(?:\[([^]]*)\])? ?(?:{kind})? ?(?<!^): ?)?(\S+) ?(.*)"
        )
        for line in self._override_text().split("\n"):
            match = form.fullmatch(" ".join(line.split()))
            if match and match[2] in TAG_NAMES and _applies((match[1] or "").split(), architecture):
                pattern = match[3].replace("[", "[[]")  # only `*` and `?` are special to lintian
                if not pattern or fnmatchcase(f"[{path}]", pattern):
                    return True
        return False

    def _override_text(self) -> str:
        path = f"{OVERRIDES}/{self.name}"
        if path in self.texts or path + ".gz" not in self.texts:
            return decode(self.texts.get(path, b""))
        try:
            return decode(zlib.decompressobj(wbits=31).decompress(self.texts[path + ".gz"], MAX_TEXT_BYTES))
        except zlib.error:
            return ""  # so the fault is reported

    def _field(self, name: str) -> str | None:
        match = re.search(rf"(?im)^{name}:[ \t]*(\S+)", decode(self.texts.get(CONTROL, b"")))
        return match[1] if match else None


def is_paperwork(name: str) -> bool:
    return name == CONTROL or os.path.dirname(name) == OVERRIDES


def staged_package(path: str, given: str) -> tuple[Package, str]:
    """The package that a file in a folder such as `debian/libfoo1` belongs to, and its path in that.

    `given` is the argument by which the file was reached. It stands in for a package that leaves no trace.
    """
    root = path
    while (root := os.path.dirname(root)) != os.path.dirname(root):  # `/` holds every package's overrides
        folder = os.path.join(root, OVERRIDES)
        names = [f"{OVERRIDES}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []
        only = os.path.basename(names[0]).removesuffix(".gz") if len(names) == 1 else None
        found = [name for name in (CONTROL, *names) if os.path.isfile(os.path.join(root, name))]
        if found:
            texts = {name: read_bytes(os.path.join(root, name), MAX_TEXT_BYTES) for name in found}
            return Package(only or os.path.basename(root), texts=texts), os.path.relpath(path, root)
    inside = os.path.relpath(path, given) if path != given else os.path.basename(path)
    return Package(os.path.basename(given)), inside


def uploaded_packages(changes: str) -> list[str] | None:
    """The binary packages that a `.changes` file lists, or None if it has no such list."""
    listing = re.search(r"(?im)^Files:.*((?:\n[ \t].*)+)", decode(read_bytes(changes, MAX_TEXT_BYTES)))
    if listing is None or "\0" in listing[1]:
        return None
    names = [
        os.path.basename(word) for word in listing[1].split() if word.endswith((".deb", ".udeb", ".ddeb"))
    ]
    return [os.path.join(os.path.dirname(changes), name) for name in names]


def _applies(restrictions: list[str], architecture: str) -> bool:
    system, _, base = architecture.rpartition("-")
    system, cpu = system or "linux", _CPUS.get(base, base)
    names = {architecture, f"{system}-{base}", "any", f"{system}-any", f"any-{cpu}"}
    listed = any(restriction.lstrip("!") in names for restriction in restrictions)
    return not restrictions or listed != any(restriction.startswith("!") for restriction in restrictions)
