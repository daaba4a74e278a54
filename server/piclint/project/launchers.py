"""The words that a build puts before its compiler."""

import re
from collections.abc import Sequence
from itertools import dropwhile

_LAUNCHER = re.compile(r"(.*/)?(ccache|sccache|buildcache|distcc|icecc|env|nice|time)|\w+=.*", re.DOTALL)
_LIBTOOL_MODE = "--mode=compile"


def without_launchers(words: Sequence[str]) -> list[str]:
    """The command from its compiler on. Empty if it names none."""
    if _LIBTOOL_MODE in words:
        words = [word for word in words[words.index(_LIBTOOL_MODE) + 1 :] if not word.startswith("--tag")]
    return list(dropwhile(_LAUNCHER.fullmatch, words))
