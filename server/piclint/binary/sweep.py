"""The object checker: binaries in, findings out.

Inputs are read in two rounds. The first sets aside the few files with something to explain. The second
explains them, once every object's symbols and every debug file are known.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from piclint.binary.causes import Causes
from piclint.binary.elf import layout as elf
from piclint.binary.elf.debug_files import DebugFiles, is_debug_file
from piclint.binary.elf.extent import CorruptError, UnsupportedError
from piclint.binary.elf.image import Image
from piclint.binary.inputs import Inputs
from piclint.binary.linked import LinkedChecker
from piclint.binary.objects import ObjectChecker
from piclint.binary.reach.code_model import code_model, held_back
from piclint.binary.report import Binary, BinaryReport
from piclint.model.build import Build, CodeModel
from piclint.model.findings import BinaryPlace
from piclint.model.source import Files
from piclint.project.files import DiskFiles
from piclint.targets.x86 import X86_64


@dataclass(frozen=True)
class BinaryOptions:
    # The link that objects are meant for. Its target is ignored, since each file states its own.
    build: Build = Build("", assumed=frozenset({"link"}))  # noqa: RUF009 (it is frozen)
    linked_only: bool = False
    debug_folders: tuple[str, ...] = ()
    show_code_models: bool = False
    tags_only: bool = False  # find lintian's tags, and explain nothing


def check_binaries(
    paths: Sequence[str],
    options: BinaryOptions,
    files: Files | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> BinaryReport:
    """Check objects, archives, linked files, packages and folders. `files` gives the source text."""
    report = BinaryReport(code_models=[] if options.show_code_models else None)
    causes = Causes(files or DiskFiles())
    debug_files = DebugFiles(options.debug_folders)
    objects = ObjectChecker(report, options.build, causes)
    linked = LinkedChecker(report, debug_files, causes)

    def take(binary: Binary) -> None:
        with report.guard(binary), binary.open() as image:
            if image.type == elf.ET_CORE:
                raise UnsupportedError("a core dump has no relocations to check")
            if is_debug_file(image):
                debug_files.add(binary.member or binary.path, image)
            elif image.type in (elf.ET_EXEC, elf.ET_DYN):
                linked.add(binary, image)
            elif image.type != elf.ET_REL:
                raise CorruptError(f"corrupt: the ELF header gives the unknown file type {image.type}")
            elif not options.linked_only:
                objects.add(binary, image)
                if options.show_code_models or options.build.code_model is not CodeModel.SMALL:
                    _check_code_model(report, binary, image, options)

    with ExitStack() as cleanup:
        Inputs(report, take, options.linked_only, cleanup, options.tags_only).visit(paths, progress)
        linked.tag()
        if not options.tags_only:
            linked.explain()
            objects.explain()
    report.finish()
    return report


def _check_code_model(report: BinaryReport, binary: Binary, image: Image, options: BinaryOptions) -> None:
    place = BinaryPlace(binary.path, binary.member)
    has_models = isinstance(image.target, X86_64)
    if has_models:
        report.findings += report.within_limit(binary, held_back(image, place, options.build.code_model))
    if report.code_models is not None:
        report.code_models.append((place, code_model(image) if has_models else None))
