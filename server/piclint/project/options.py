"""Cuts a compiler's command line into the options that matter, each in one spelling."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piclint.project.compilers import UnsupportedBuildError

# The value may be joined to these, or follow them. A longer one comes before its own beginning.
_WITH_VALUE = (
    *("-isystem-after", "-isystem", "-idirafter", "-iquote", "-isysroot", "-iprefix", "-iwithprefixbefore"),
    *("-iwithprefix", "-iwithsysroot", "-include", "-imacros", "-I", "-D", "-U", "-x"),
)
_WITH_SEPARATE_VALUE = ("-target", "-arch")  # `-target-cpu` is another flag
# Their values could be taken for flags or inputs, or differ for every file.
_SKIPPED_WITH_VALUE = {
    *("-o", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-mllvm", "-include-pch", "-Xanalyzer", "-Xarch_device"),
    *("-L", "-l", "-T", "-u", "-z", "-B", "--param", "-aux-info", "-dumpbase", "-dumpdir", "--output"),
    *("-main-file-name", "-mrelocation-model", "-mthread-model", "-ivfsoverlay", "-Xcuda-ptxas"),
}
_PLAIN = ("-f", "-m", "-O", "-nostdinc", "-nostdlibinc", "-std=", "-pthread", "-undef")
# Long forms, and those of `clang -cc1`, which Bear records too.
_SYNONYMS = {
    **{"--target": "-target", "-triple": "-target", "--sysroot": "--sysroot", "--language": "-x"},
    **{"--define-macro": "-D", "--undefine-macro": "-U", "--include": "-include", "--imacros": "-imacros"},
    **{"--include-directory": "-I", "--include-directory-after": "-idirafter"},
    **{"--include-prefix": "-iprefix", "--include-with-prefix-before": "-iwithprefixbefore"},
    **dict.fromkeys(["--include-with-prefix", "--include-with-prefix-after"], "-iwithprefix"),
    **dict.fromkeys(["-internal-isystem", "-internal-externc-isystem"], "-isystem"),
    "--driver-mode": "--driver-mode",
}
# These become one word with their value.
_JOINED = {"--std": "-std=", "--optimize": "-O", "-target-cpu": "-march=", "-target-feature": "-mfeature"}
_EQUIVALENTS = {
    **{"-ansi": "-std=ansi", "--ansi": "-std=ansi", "--no-standard-includes": "-nostdinc", "-O": "-O1"},
    **{"-cc1": "-fno-pic", "-pic-level": "-fPIC", "-pic-is-pie": "-fPIE", "--optimize": "-O1"},
    **{"-mframe-pointer=all": "-fno-omit-frame-pointer", "-mframe-pointer=none": "-fomit-frame-pointer"},
    **{"--32": "-m32", "--64": "-m64", "--x32": "-mx32", "-EB": "-mbig-endian", "-EL": "-mlittle-endian"},
}
INPUT = ""  # the flag of a word that is no option


class Option(NamedTuple):
    flag: str
    value: str = ""


def options_in(words: Sequence[str]) -> list[Option]:
    """Raises `UnsupportedBuildError`."""
    own: list[str] = []
    passed: list[str] = []
    rest = iter(words)
    for word in rest:
        if word.startswith("-Wp,") or word == "-Xpreprocessor":
            passed += word.split(",")[1:] or [next(rest, "")]
        elif word != "-Xclang":  # CMake's precompiled headers come as `-Xclang -include -Xclang file`
            own.append(word.removeprefix("-Xclang="))
    # The driver puts what it passes on after its own -D and -I, wherever it stood.
    return [*_options(iter(own)), *(each for each in _options(iter(passed)) if each.flag != INPUT)]


def _options(words: Iterator[str]) -> Iterator[Option]:
    for word in words:
        if word in _SKIPPED_WITH_VALUE:
            next(words, None)
        elif word.startswith("@"):  # one that is there has been read by now
            hint = "Ninja keeps such files with `-d keeprsp`" if word.endswith(".rsp") else "build it first"
            raise UnsupportedBuildError(f"its flags are in `{word[1:]}`, which is not there; {hint}")
        elif not word.startswith("-"):
            yield Option(INPUT, word)
        elif option := _option(word, words):
            yield option


def _option(word: str, rest: Iterator[str]) -> Option | None:
    """It takes its value from the rest, if it needs to."""
    name, _, joined = word.partition("=")
    if word in _EQUIVALENTS or word.startswith(_PLAIN):
        return Option(_EQUIVALENTS.get(word, word))
    if word in _WITH_SEPARATE_VALUE:
        return Option(word, next(rest, ""))
    if word.startswith(_WITH_VALUE):
        flag = next(flag for flag in _WITH_VALUE if word.startswith(flag))
        return Option(flag, word[len(flag) :] or next(rest, ""))
    if name in _SYNONYMS:
        return Option(_SYNONYMS[name], joined if "=" in word else next(rest, ""))
    if name in _JOINED:
        return Option(_JOINED[name] + (joined or next(rest, "")))
    if word.startswith("-Wa,") or word == "-Xassembler":
        return Option("-Wa", word.partition(",")[2] or next(rest, ""))
    if word.startswith(("--defsym", "-defsym")):
        return Option("-Wa", word if joined else f"{word},{next(rest, '')}")
    return None
