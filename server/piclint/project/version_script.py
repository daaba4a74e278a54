"""Which symbols a linker's version script keeps local."""

import re

from piclint.model.source import Files, InputError, LimitError
from piclint.project.files import shown_path

# What trees call them.
_EXTENSIONS = """map ver vers version versions v sym syms symbols symver exp exports expmap script
    version-script vscript ld lds"""
SUFFIXES = tuple(f".{word}{template}" for word in _EXTENSIONS.split() for template in ("", ".in"))

_START = re.compile(r"\s*[\w.@$]*\s*\{\s*(global\s*:|local\s*:|extern\s*\"|[\w*]+\s*;)")
_COMMENT = re.compile(r"/\*.*?\*/|#[^\n]*", re.DOTALL)
_TOKEN = re.compile(r'"[^"]*"|[{};]|(?:[^\s{};:"]|::)+|:')
_WILDCARD = re.compile(r"[*?\[]")


def is_version_script(text: str) -> bool:
    return _START.match(_COMMENT.sub(" ", text)) is not None


def read_patterns(files: Files, path: str) -> tuple[str, ...]:
    """Raises `ValueError`."""
    try:
        return local_patterns(files.read(path).text)
    except InputError as error:
        raise ValueError(f"{shown_path(path)}: {error.message}") from error
    except LimitError as error:
        raise ValueError(f"{shown_path(path)}: {error}") from error


def local_patterns(text: str) -> tuple[str, ...]:
    """For `Settings.local_symbols`, in the linker's order of precedence. Raises `ValueError`."""
    tokens = _TOKEN.findall(_COMMENT.sub(" ", text))
    if not tokens.count("{") == tokens.count("}") > 0:
        raise ValueError("it is not a version script, such as `{ global: api_*; local: *; };`")
    found: list[tuple[str, bool]] = []
    blocks: list[str] = []  # the word before each open brace
    is_local = False
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "{":
            is_local &= bool(blocks)
            blocks.append(before)
        elif token == "}":
            del blocks[-1:]
        elif after == ":":
            is_local = token == "local"
        elif blocks and token not in (";", ":") and after in (";", "}"):
            if blocks[-1] != '"C++"':
                found.append((token.strip('"'), is_local))
            elif not is_local:  # a demangled pattern, which any C++ symbol may match
                found.append(("_Z*", False))
    found.sort(key=lambda entry: (entry[0] == "*", bool(_WILDCARD.search(entry[0])), entry[1]))
    return tuple(pattern if local else f"!{pattern}" for pattern, local in found)
