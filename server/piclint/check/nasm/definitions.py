"""How a NASM file defines a symbol: from its text where piclint can follow that, and else from its object."""

import re
from collections.abc import Iterator
from functools import lru_cache
from tempfile import TemporaryDirectory

from piclint.analysis.nasm import Assembled
from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile
from piclint.check.nasm.configurations import FORMATS, explore, likely_builds, macros_of, obstacle, options
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.readings import Readings
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Walk
from piclint.languages.clues import stems
from piclint.languages.dialects import other_assembler
from piclint.languages.nasm.tokens import CannotFollowError, RefusedError
from piclint.model.build import Build
from piclint.model.source import Files, Place, SourceFile, Span
from piclint.model.symbols import Binding, Definition, Linkage
from piclint.toolchain.commands import CompileError
from piclint.toolchain.nasm import assemble

MAX_FILES_KEPT = 256

Exports = dict[str, Binding]

_COMMENT = re.compile(r";.*")
_OPENING = re.compile(r"(?im)^\s*%(if|i?macro|rep)")
_CLOSING = re.compile(r"(?im)^\s*%end")
_PRIVATE = re.compile(r"\b(hidden|internal|protected)\b", re.IGNORECASE)


def nasm_definitions(
    files: Files, path: str, build: Build, name: str, may_run: bool, read: set[str]
) -> Iterator[Definition | None]:
    """One for each configuration. Adds to `read`. Raises `InputError` or `LimitError`."""
    source = files.read(path)
    if other_assembler(source.text):
        yield Definition(Binding.UNKNOWN)
    elif build.target in {each.target for each in likely_builds(source, _with_sibling(build))}:
        if binding := _plainly_stated(source, name):
            yield Definition(binding, _place(source, name))
        else:
            sources = Sources(source, build, files)
            read.update(each.path for each in sources.all)
            for binding in _bindings(_in_each_configuration(sources, build, may_run), name):
                yield binding and Definition(binding, _place(source, name))


def _bindings(configurations: list[Exports] | None, name: str) -> list[Binding | None]:
    found = [exports.get(name) for exports in configurations or ()]
    return found if found and not {Binding.CONSTANT, Binding.UNKNOWN} & {*found} else [Binding.UNKNOWN]


def _with_sibling(build: Build) -> list[Build]:
    """With no command, only its text says which x86 a file is for."""
    if build.configured or build.target not in FORMATS:
        return [build]
    return [Build(target, assumed=frozenset(["target"])) for target in FORMATS]


def _plainly_stated(source: SourceFile, name: str) -> Binding | None:
    """By one `global` that no conditional or macro holds, in a file that cannot have redefined that."""
    text = _COMMENT.sub("", source.text)
    found = list(
        re.finditer(rf"(?m)^[ \t\[]*(?i:global)\s+(?:.*,\s*)?{re.escape(name)}(?![\w.])([^,\n]*)", text)
    )
    if len(found) != 1 or re.search(rf"%\w+\s+((?i:global)|{re.escape(name)})\b", text):
        return None
    before = text[: found[0].start()]
    if len(_OPENING.findall(before)) != len(_CLOSING.findall(before)):
        return None
    if _PRIVATE.search(found[0][1]):
        return Binding.LOCAL
    return (
        Binding.EXPORTED
        if re.fullmatch(r"(?i)[\s\]]*(:\s*(data|function|object)[\s\]]*)?", found[0][1])
        else None
    )


@lru_cache(maxsize=MAX_FILES_KEPT)  # a library asks one file for hundreds of names
def _in_each_configuration(sources: Sources, build: Build, may_run: bool) -> list[Exports] | None:
    """None if some configuration cannot be read."""
    found: list[Exports | None] = []
    readings = Readings(sources, build, lambda name: Linkage())

    def assembles(walk: Walk) -> bool:
        try:
            found.append(_as_read(readings.under(macros_of(build, walk))))
        except RefusedError:
            return False
        except CannotFollowError:
            try:
                found.append(None if obstacle(sources.main, may_run) else _in_object(sources, build, walk))
            except (CompileError, OSError):
                return False
        return True

    is_cut = explore(sources, Macros(sources, build), assembles)
    read = [each for each in found if each is not None]
    return None if is_cut or not found or len(read) < len(found) else read


def _as_read(code: Assembled) -> Exports:
    exports = {}
    for name, marks in code.site.listing.attributes.items():
        if "global" in marks and (symbol := code.site.symbols.resolve(name)).defined:
            exports[name] = symbol.binding
        elif "global" in marks and "extern" not in marks:
            exports[name] = Binding.UNKNOWN  # such as a number that `equ` names
    return exports


def _in_object(sources: Sources, build: Build, walk: Walk) -> Exports:
    with TemporaryDirectory(prefix="piclint-") as scratch:
        path = assemble(sources.main.path, options(build, sources, walk), scratch, placed=False)
        with Reader(Extent.of_file(path)) as reader:
            symbols = ObjectFile(Image(reader), build).global_symbols()
            return {each.name: each.binding for each in symbols if each.defined}


def _place(source: SourceFile, name: str) -> Place:
    """Its label, or else the first line that may make one."""
    words = [re.escape(word) for word in (name, *stems(name))]
    for pattern in (rf"(?m)^[ \t]*({words[0]})\b", *(rf"(?m)^[^;\n]*?\b({word})\b" for word in words)):
        if match := re.search(pattern, source.text):
            return Span(source, *match.span(1)).place
    return Place(source.path)
