"""How a NASM file defines a symbol: from its text where that is plain, and else from its object."""

import re
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile
from piclint.check.nasm.configurations import FORMATS, explore, likely_builds, obstacle, options
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Walk
from piclint.languages.clues import stems
from piclint.languages.dialects import other_assembler
from piclint.model.build import Build
from piclint.model.source import Files, Place, SourceFile, Span
from piclint.model.symbols import Binding, Definition
from piclint.toolchain.commands import CompileError
from piclint.toolchain.nasm import assemble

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
        elif obstacle(source, may_run):
            yield Definition(Binding.UNKNOWN)
        else:
            sources = Sources(source, build, files)
            read.update(each.path for each in sources.all)
            for binding in _assembled(sources, build, name):
                yield binding and Definition(binding, _place(source, name))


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
    if len(found) != 1 or re.search(rf"%\w+\s+(global|{re.escape(name)})\b", text):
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


def _assembled(sources: Sources, build: Build, name: str) -> list[Binding | None]:
    found: list[Binding | None] = []

    def assembles(walk: Walk) -> bool:
        try:
            with TemporaryDirectory(prefix="piclint-") as scratch:
                path = assemble(sources.main.path, options(build, sources, walk), scratch, placed=False)
                with Reader(Extent.of_file(path)) as reader:
                    symbols = ObjectFile(Image(reader), build).global_symbols({name})
                    found.append(next((each.binding for each in symbols if each.defined), None))
        except (CompileError, OSError):
            return False
        return True

    is_cut = explore(sources, Macros(sources, build), assembles)
    return [Binding.UNKNOWN] if is_cut or not found or Binding.CONSTANT in found else found


def _place(source: SourceFile, name: str) -> Place:
    """Its label, or else the first line that may make one."""
    words = [re.escape(word) for word in (name, *stems(name))]
    for pattern in (rf"(?m)^[ \t]*({words[0]})\b", *(rf"(?m)^[^;\n]*?\b({word})\b" for word in words)):
        if match := re.search(pattern, source.text):
            return Span(source, *match.span(1)).place
    return Place(source.path)
