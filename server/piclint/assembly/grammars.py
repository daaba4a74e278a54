"""Loads the Lark grammars."""

import os
import zlib
from contextlib import suppress
from importlib import resources
from typing import Any

from lark import Lark

from piclint.model.installation import cache_folder


def load_grammar(*names: str, **options: Any) -> Lark:
    """An LALR parser for the named grammar files, joined in order."""
    text = "\n".join(
        resources.files("piclint_grammars").joinpath(f"{name}.lark").read_text("utf-8") for name in names
    )
    # Building the tables takes ten times as long as loading them. Lark's own default would keep its
    # pickles in /tmp, where another user could plant one. It copes with a cache that it cannot write.
    folder = cache_folder("grammars")
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    cache = f"{folder}/{names[-1]}-{zlib.crc32(text.encode()):08x}"
    return Lark(text, parser="lalr", cache=cache, **options)
