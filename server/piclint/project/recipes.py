"""What a tree's build files suggest about its shared library, where there is no compile database.

They are searched, never run. A flag counts only if every build system that a file lies under passes it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from itertools import chain, takewhile

from piclint.model.remembering import Remembering
from piclint.model.source import InputError, LimitError, decode
from piclint.project.files import ancestors, is_within, read_bytes
from piclint.project.tree import Tree

MAX_RECIPE_BYTES = 2**20

_SYSTEMS = {
    "cmake": re.compile(r"CMakeLists\.txt"),
    "meson": re.compile(r"meson\.build"),
    "make": re.compile(
        r"configure(\.ac|\.in)?|(GNUm|[Mm])ake(file(\.am|\.inc?)?|rules)|Kbuild|.*\.make?|.*\.mk"
    ),
    "qmake": re.compile(r".*\.pr[oi]"),
    "scons": re.compile(r"SCons(truct|cript)"),
    "script": re.compile(r"(build|make|compile)[\w-]*\.sh"),
}
_CMAKE_MODULE = re.compile(r"(?!Find).*\.cmake")
_VISUAL_STUDIO = re.compile(r".*\.(vcx?proj|dsp)")
_FOR_ONE_BUILD = re.compile(r"[Mm]akefile.+|.*\.(sh|cmake)")  # whose flags may be another machine's
_UNSEARCHED_SYSTEMS = re.compile(
    r"wscript|BUILD(\.\w+)?|Jam\w+|setup\.py|Cargo\.toml|\w+make\d?\.lua|.*\.(gypi?|bp|ninja|cbp)"
)
_BUILD_FILES = (*_SYSTEMS.values(), _FOR_ONE_BUILD, _UNSEARCHED_SYSTEMS)
_GENERATED = ("configure", "Makefile.in")
_BESIDE_THE_PRODUCT = re.compile(r"(?i)test|example|sample|demo|bench|tool|util|doc|contrib")
_OF_TESTS = re.compile(
    r"(?i)(\w+[-_]|unit|self)?test(s|ing|suite|data|cases?)?([-_]\w+)?|(example|sample|demo|bench(mark)?)s?"
)
SCRIPT_COMMENT = re.compile(r"(?m)^[ \t]*(#|dnl\b).*")
_MESSAGE = re.compile(r"(?i)(\$\((info|warning|error)\s|\bmessage\s*\(|\bAC_MSG_\w+\()[^)]*")
_LIBTOOL = r"\b(LT_INIT|A[CM]_PROG_LIBTOOL)\b"
# A file in this folder or above, or the compiler's lists of dependencies.
_HARMLESS_INCLUDE = r"\s*((\.\.?/)*[\w-]+\.(mk|make?)|.*\.d\)*|\$[({](?i:\w*dep\w*)[)}])\s*$"


class Hint(Enum):
    """Each is the text that gives it."""

    ANY = ""
    FOR_X86_64 = r"-m64\b|-mavx512|-march=(x86-64|znver)"
    FOR_I386 = r"-m32\b|i[3-6.]86|86\b(?![-_]64)|x86_32|(?i:ia-?32|win32)|SIZEOF_VOID_P"
    PIC_IN_ASSEMBLY = rf"-DPIC\b|{_LIBTOOL}"
    PIC_IN_C = rf"(?m)^(?!.*(?i:asm|\bas_?flags)).*-DPIC\b|{_LIBTOOL}"
    SYMBOLIC = r"-Bsymbolic(?!-)|-export-symbols|-version-script|-dynamic-list|-exclude-libs"
    HIDDEN = r"-fvisibility=hidden|gnu_symbol_visibility\W+hidden|VISIBILITY_PRESET\W+hidden"
    FREESTANDING = r"-ffreestanding|-nostdinc\b(?!\+)|-D__KERNEL__|-mcpu=cortex-m|-none-eabi\b"
    KERNEL_MODULE = r"\bobj-m\s*[:+]?="
    LIBRARY = rf"-shared\b|\bSHARED\b|library\s*\(|{_LIBTOOL}"
    PIC = r"[\s,=\"']-f?(?i:pie)\b|-f(PIC|pic)|POSITION_INDEPENDENT"
    NO_PIE = r"[\s,=\"'(]-no-?pie\b"
    PROGRAM = (  # the last is a rule that links, in a file that includes no rules that are not searched
        r"bin_PROGRAMS|executable\s*\(|[\s,]-(no-)?pie\b|\s-static\s|TEMPLATE\s*=\s*app\b|\bProgram\s*\("
        rf"|(?m:\A(?!(?s:.*)^[-s]?include\s(?!{_HARMLESS_INCLUDE}))"
        r"(?s:.*)^\t[ \t@-]*(\$[({]\w*(CC|CXX|LD|LINK)\w*[)}]|g?cc|g\+\+|clang)\s"
        r"(?!(.*\s)?-[cESM]+\s)(.*\s)?-o)"
    )
    # Whatever may make one, and not merely use one. An archive may end up in a shared library, too.
    ANY_LIBRARY = (
        r"(?m)-shared\b|\bSHARED\b|-dynamiclib|(?i:libtool\b)|LT_INIT"
        r"|\$[({]AR[)}]|(^|[;&@])[ \t]*ar\s|(-o ?|= ?|^)\S{1,200}\.(so|dll|dylib)\b"
        r"|(?i:\b(\w*add_\w*(lib|module|plugin)\w*|(static_|shared_|both_)?librar(y|ies)|\w+_module)\s*\()"
        r"|(?<!noinst)(?<!check)_LIBRARIES\s*\+?=|_LTLIBRARIES"
        r"|TEMPLATE\s*=\s*lib\b|(Shared|Static)Library|LoadableModule|BUILD_(SHARED|STATIC)_LIBRARY"
    )


class Recipes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._in_folder = Remembering(_hints_by_system)
        self._has_project = Remembering(partial(_names_in, patterns=[_VISUAL_STUDIO]))

    def hints(self, folder: str) -> frozenset[Hint]:
        if Hint.KERNEL_MODULE in (own := self._in_folder(folder).get("make", frozenset())):
            return own | {Hint.FREESTANDING}  # whatever lies above it
        systems = self._by_system(self._up_to_top(folder))
        common = frozenset.intersection(*systems) if systems else frozenset()
        common |= {Hint.FOR_I386}.intersection(chain(*systems))  # one way to build for it is enough
        if self.holds_tests(folder):
            return common - {Hint.LIBRARY, Hint.PIC} | {Hint.PROGRAM}
        if any(Hint.ANY_LIBRARY in each for each in systems):
            return common - {Hint.PROGRAM}
        return common if Hint.PROGRAM in common or not self._makes_only_programs else common | {Hint.PROGRAM}

    def _by_system(self, folders: Iterable[str]) -> list[frozenset[Hint]]:
        systems: dict[str, frozenset[Hint]] = {}
        for folder in folders:
            for system, hints in self._in_folder(folder).items():
                systems[system] = systems.get(system, hints) | hints
        return [hints | self._in_modules if system == "cmake" else hints for system, hints in systems.items()]

    @cached_property
    def _in_modules(self) -> frozenset[Hint]:
        """What CMake's modules near the top say of exports. Their other flags may be for one machine."""
        top = self._tree.top
        near = takewhile(lambda each: top in (each, os.path.dirname(each)), self._tree.folders())
        text = "\n".join(_text_of(folder, _names_in(folder, [_CMAKE_MODULE])) for folder in near)
        return frozenset(hint for hint in (Hint.SYMBOLIC, Hint.HIDDEN) if re.search(hint.value, text))

    def holds_tests(self, folder: str) -> bool:
        """Or examples. They are no library's, unless build files of their own say so."""
        folders = list(self._up_to_top(folder))
        for count, each in enumerate(folders[:-1], 1):
            if _OF_TESTS.fullmatch(os.path.basename(each)) and self._by_system(folders):
                return {Hint.ANY_LIBRARY, Hint.PIC}.isdisjoint(chain(*self._by_system(folders[:count])))
        return False

    @cached_property
    def _makes_only_programs(self) -> bool:
        """By all of the tree's build files, which may lie beside the sources and not above them."""
        has_program = False
        for folder in self._tree.folders():
            names = _names_in(folder, _BUILD_FILES)
            if any(map(_UNSEARCHED_SYSTEMS.fullmatch, names)):
                return False
            if re.search(Hint.ANY_LIBRARY.value, text := _text_of(folder, names)):
                return False
            if not (has_program or _BESIDE_THE_PRODUCT.search(folder.removeprefix(self._tree.top))):
                has_program = re.search(Hint.PROGRAM.value, text) is not None
        return has_program

    def is_for_windows(self, folder: str) -> bool:
        """Whether it lies under a Visual Studio project, in a tree with no other way to build."""
        return any(map(self._has_project, self._up_to_top(folder))) and not self._has_other_system

    @cached_property
    def _has_other_system(self) -> bool:
        return any(_names_in(folder, _BUILD_FILES) for folder in self._tree.folders())

    def _up_to_top(self, folder: str) -> Iterator[str]:
        return takewhile(lambda above: is_within(above, self._tree.top), ancestors(folder))


def _names_in(folder: str, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    with suppress(OSError):
        names = sorted(os.listdir(folder))
        if "configure.ac" in names or "configure.in" in names:  # what they generate probes for every flag
            names = [name for name in names if name not in _GENERATED]
        return [name for name in names if any(pattern.fullmatch(name) for pattern in patterns)]
    return []


def _text_of(folder: str, names: list[str]) -> str:
    return "\n".join(_text(os.path.join(folder, name)) for name in names)


def _hints_by_system(folder: str) -> dict[str, frozenset[Hint]]:
    names = _names_in(folder, _BUILD_FILES)
    files = {system: list(filter(pattern.fullmatch, names)) for system, pattern in _SYSTEMS.items()}
    texts = {system: _text_of(folder, own) for system, own in files.items() if own}
    if "-shared" not in texts.get("script", ""):  # it only starts one of the others
        texts.pop("script", None)
    return {
        system: frozenset(hint for hint in Hint if re.search(hint.value, text))
        for system, text in texts.items()
    }


def _text(path: str) -> str:
    with suppress(InputError, LimitError):
        return _MESSAGE.sub("", SCRIPT_COMMENT.sub("", decode(read_bytes(path, MAX_RECIPE_BYTES))))
    return ""
