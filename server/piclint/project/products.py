"""What a compile database gives away about the library or program that an object goes into."""

import re
from typing import NamedTuple

from piclint.model.build import Link
from piclint.project.database import Command

_PATTERNS = (
    re.compile(r"(.*CMakeFiles/[^/]+\.dir)/"),
    re.compile(r"(.*?\.p)/"),  # Meson
    re.compile(r"(.*\w_la)-[^/]*$"),  # Automake, for a library with flags of its own
)
_MESON_ARCHIVE = re.compile(r"\.a\.p$")
_CMAKE_SHARED = re.compile(r"-D\w+_EXPORTS")


class Product(NamedTuple):
    name: str | None = None  # the folder or prefix of its objects, if the build gives it one
    is_linked: bool = False  # it is a module by itself, and no archive that may become part of another
    pic: bool = False  # the command asks for code that suits a shared library


def product_of(command: Command | None) -> Product:
    """Raises `InputError` or `UnsupportedBuildError`."""
    if command is None:
        return Product()
    words = command.words
    output = words[words.index("-o") + 1] if "-o" in words[:-1] else ""
    found = next(filter(None, (pattern.match(output) for pattern in _PATTERNS)), None)
    pic = command.build.link is Link.SHARED
    if found is None:
        return Product(pic=pic)
    name = found[1].replace(".libs/", "")
    is_mesons = name.endswith(".p") and not _MESON_ARCHIVE.search(name)
    return Product(f"{command.folder}/{name}", is_mesons or any(map(_CMAKE_SHARED.fullmatch, words)), pic)
