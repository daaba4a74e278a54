"""Loads the Lark grammars."""

import zlib
from contextlib import suppress
from importlib.resources import files
from typing import Any

from lark import Lark
from platformdirs import user_cache_path


def load_grammar(*names: str, **options: Any) -> Lark:
    """An LALR parser for the named grammar files, joined in order."""
    text = "\n".join(files("piclint_grammars").joinpath(f"{name}.lark").read_text("utf-8") for name in names)
    # Building the tables takes ten times as long as loading them. Lark's own default would keep its
    # pickles in /tmp, where another user could plant one. It copes with a cache that it cannot write.
    folder = user_cache_path("piclint") / "grammars"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    cache = folder / f"{names[-1]}-{zlib.crc32(text.encode()):08x}"
    return Lark(text, parser="lalr", cache=str(cache), **options)
