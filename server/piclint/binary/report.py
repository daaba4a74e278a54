"""A binary under check, and what checking binaries produces."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from piclint.binary.debian import Package
from piclint.binary.elf.extent import CorruptError, Extent, Reader, UnsupportedError
from piclint.binary.elf.image import Image
from piclint.binary.elf.origin import Origins
from piclint.model.build import CodeModel
from piclint.model.findings import BinaryPlace, Report, Skipped, Unchecked
from piclint.model.source import InputError, LimitError

MAX_FINDINGS = 100_000
T = TypeVar("T")


class Binary(NamedTuple):
    path: str  # the file on disk
    member: str | None  # the way to it inside that file: `a.o`, `usr/lib/liba.so.1`, `usr/lib/liba.a(a.o)`
    extent: Extent
    given: str  # the argument by which it was reached
    archive: Extent | None = None
    package: Package | None = None
    installed: str = ""  # its path in `package`

    def inner(self, name: str, extent: Extent) -> "Binary":
        return self._replace(member=f"{self.member}({name})" if self.member else name, extent=extent)

    @contextmanager
    def open(self) -> Iterator[Image]:
        with Reader(self.extent) as reader:
            yield Image(reader)

    def says(self, text: str) -> str:
        """For a message that follows the path."""
        return f"{self.member}: {text}" if self.member else text


class Tag(NamedTuple):
    """A library that lintian would tag."""

    package: str
    is_udeb: bool
    path: str
    overridden: bool


@dataclass
class BinaryReport(Report):
    objects: int = 0
    linked: int = 0
    tags: list[Tag] = field(default_factory=list)
    code_models: list[tuple[BinaryPlace, CodeModel | None]] | None = None  # of each object, if asked for

    @contextmanager
    def guard(self, binary: Binary) -> Iterator[None]:
        """Whatever is wrong with one file becomes a line in the report, and the run goes on."""
        try:
            yield
        except (LimitError, UnsupportedError) as error:
            self.leave_unchecked(binary, str(error))
        except InputError as error:
            self.errors.append(error)
        except CorruptError as error:
            self.errors.append(InputError(binary.path, binary.says(str(error))))
        except OSError as error:
            self.errors.append(InputError(binary.path, binary.says(error.strerror or str(error))))

    def leave_unchecked(self, binary: Binary, reason: str) -> None:
        self.unchecked.append(Unchecked(binary.path, None, binary.says(reason)))

    def skip(self, binary: Binary, reason: str) -> None:
        self.skipped.append(Skipped(binary.path, None, binary.says(reason)))

    def within_limit(self, binary: Binary, faults: Iterable[T]) -> list[T]:
        room = max(MAX_FINDINGS - len(self.findings) - len(self.suppressed), 0)
        taken = list(islice(faults, room + 1))
        if len(taken) > room:
            self.leave_unchecked(
                binary, f"it has faults past the limit of {MAX_FINDINGS:,} findings in a run"
            )
        return taken[:room]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_missing_lines(self, binary: Binary, origins: Origins, advice: str) -> None:
        if origins.complaint:
            self.note(f"{binary.member or binary.path}: {origins.complaint}.")
        elif not origins.has_lines:
            self.note(advice)

    def finish(self) -> None:
        self.unchecked = list(dict.fromkeys(self.unchecked))  # each round may meet the same limit
        self.files = self.objects + self.linked
        if not (self.files or self.errors or self.unchecked):
            self.note("Nothing given holds an ELF file of the kinds that were asked for.")
