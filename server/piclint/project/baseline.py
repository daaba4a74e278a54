"""A baseline: the findings that a tree is known to have, kept without line numbers or absolute paths."""

import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from piclint.model.findings import Finding, Report, Suppressed
from piclint.model.source import BOM, Files, InputError, LimitError, encode
from piclint.preprocessor.tokens import COMMENT
from piclint.project.comments import CommentedFile
from piclint.project.discovery import repository_top
from piclint.project.files import is_within, read_or_empty, slashed, write_atomically

VERSION = 1
CODE_WIDTH = 160
LINES_AROUND = 3
PATHS_TRIED = 200
# The names of these change with each release.
_PACKAGES = (".deb", ".udeb", ".ddeb", ".changes", ".rpm", ".whl")
_LIBRARY_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$")


class Entry(NamedTuple):
    """One known finding. What is not known is empty."""

    path: str = ""
    member: str = ""
    function: str = ""
    rule: str = ""
    symbol: str = ""
    register: str = ""
    code: str = ""
    # Checksums of the neighbouring lines. They only choose between findings that are otherwise alike.
    above: str = ""
    below: str = ""

    @property
    def identity(self) -> "Entry":
        code = "".join(re.sub(COMMENT, "", self.code).split())  # entries of the first release may hold one
        return self._replace(code=code, above="", below="")


class Baseline:
    def __init__(self, path: str, files: Files) -> None:
        """Raises `InputError`."""
        self._entries = _read(path, files)
        self._files = files
        self._paths = {_unversioned(entry.path) for entry in self._entries}
        self._sample = sorted(entry for entry in {e.path for e in self._entries} if entry)[:PATHS_TRIED]
        self._likeness = cache(lambda top: sum(os.path.exists(os.path.join(top, p)) for p in self._sample))
        self._name = cache(self._find_name)
        self._unmatched: list[Entry] = []

    def match(self, findings: Sequence[Finding]) -> list[bool]:
        """Whether each is known. An entry serves one finding, so a copy of a known fault is new."""
        waiting: dict[Entry, list[Entry]] = defaultdict(list)
        for entry in self._entries:
            waiting[entry._replace(path=_unversioned(entry.path)).identity].append(entry)
        described = list(_entries_for(findings, self._name, self._files))
        known = [False] * len(findings)
        for needed in (2, 1, 0):
            for number, entry in enumerate(described):
                alike = () if known[number] else waiting[entry.identity]
                for index in reversed(range(len(alike))):
                    if (alike[index].above == entry.above) + (alike[index].below == entry.below) >= needed:
                        del waiting[entry.identity][index]
                        known[number] = True
                        break
        self._unmatched = [entry for entries in waiting.values() for entry in entries]
        return known

    def stale(self, checked: Iterable[str], rules: Sequence[str]) -> int:
        """After `match`: how many entries for these files and rules no finding took."""
        left = [entry for entry in self._unmatched if entry.rule in rules]
        bases = {os.path.basename(entry.path) for entry in left}
        names = {self._name(path) for path in checked if os.path.basename(path) in bases}
        return sum(entry.path in names for entry in left)

    def _find_name(self, path: str) -> str:
        """A file's name in the baseline. The tree's top is the folder above it that holds most entries."""
        path = _unversioned(slashed(path))
        tops = [path[: index + 1] for index, character in enumerate(path) if character == "/"]
        best = max(map(self._likeness, tops))
        names = (path.removeprefix(top) for top in tops if self._likeness(top) == best)
        return next((name for name in names if name in self._paths), path)


def apply_baseline(
    report: Report, path: str, files: Files, rules: tuple[str, ...] = (), within: set[str] | None = None
) -> None:
    """Set aside the findings that a baseline lists, in all files or those `within`. Raises `InputError`."""
    baseline = Baseline(path, files)
    held = [f for f in report.findings if within is None or (f.place and f.place.path in within)]
    known = {id(finding) for finding, is_known in zip(held, baseline.match(held), strict=True) if is_known}
    report.suppressed += [Suppressed(finding, "baseline") for finding in held if id(finding) in known]
    report.findings = [finding for finding in report.findings if id(finding) not in known]
    if stale := baseline.stale((within or set()) - {entry.path for entry in report.unchecked}, rules):
        report.notes.append(
            f"{stale:,} of the baseline's findings no longer occur; --write-baseline drops them."
        )


def write_baseline(path: str, findings: Sequence[Finding], checked: Sequence[str], files: Files) -> None:
    """One finding a line, sorted, so that a change reads well in a diff. Raises `InputError`."""
    top = os.path.join(_top(checked, findings), "")
    entries = sorted(_entries_for(findings, lambda name: slashed(name.removeprefix(top)), files))
    rows = ("\n    " + json.dumps({k: v for k, v in entry._asdict().items() if v}) for entry in entries)
    text = f'{{\n  "version": {VERSION},\n  "findings": [{",".join(rows)}\n  ]\n}}\n'
    try:
        write_atomically(path, text.encode("ascii"))
    except OSError as error:
        raise InputError(path, f"the baseline could not be written: {error.strerror}") from error


def _top(checked: Sequence[str], findings: Sequence[Finding]) -> str:
    """The repository's top, or else the folder that holds what was checked and the tree's own headers."""
    paths = [os.path.realpath(path) for path in checked]
    sources = {finding.place.path for finding in findings if finding.place and not finding.binary}
    paths += [path for path in sources if is_within(path, os.getcwd())]
    common = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in paths])
    return repository_top(common) or common


def _read(path: str, files: Files) -> list[Entry]:
    try:
        document = json.loads(files.read(path).text.removeprefix(BOM))
    except (ValueError, RecursionError, LimitError) as error:
        raise InputError(path, f"not a baseline: {error}") from error
    fields = document if isinstance(document, dict) else {}
    version, rows = fields.get("version"), fields.get("findings")
    if isinstance(version, int) and version > VERSION:
        raise InputError(path, f"this baseline has version {version}, which needs a newer piclint")
    if version != VERSION or not isinstance(rows, list) or not all(map(_is_entry, rows)):
        raise InputError(path, "not a baseline; --write-baseline makes one")
    return [Entry(*(row.get(name, "") for name in Entry._fields)) for row in rows]


def _is_entry(row: object) -> bool:
    return isinstance(row, dict) and "rule" in row and all(isinstance(value, str) for value in row.values())


def _unversioned(path: str) -> str:
    return _LIBRARY_VERSION.sub("", path)


def _entries_for(findings: Iterable[Finding], name: Callable[[str], str], files: Files) -> Iterator[Entry]:
    """`name` gives a file's name in the baseline."""
    source = cache(lambda path: CommentedFile(read_or_empty(files, path)))
    for finding in findings:
        entry = Entry(rule=finding.rule, symbol=finding.symbol or "", register=finding.register or "")
        if binary := finding.binary:  # its source may not be at hand when it is checked again
            path = "" if binary.binary.endswith(_PACKAGES) else name(os.path.realpath(binary.binary))
            member = _unversioned(binary.member or "")
            entry = entry._replace(path=path, member=member, function=binary.function or "")
        elif place := finding.place:
            entry = _with_code(entry._replace(path=name(place.path)), source(place.path), place.line or 1)
        yield entry


def _with_code(entry: Entry, source: CommentedFile, line: int) -> Entry:
    def checksum(step: int) -> str:
        lines = source.code_lines(line + step, step, LINES_AROUND)
        return f"{zlib.crc32(encode(''.join(''.join(map(source.code, lines)).split()))):08x}"

    code = " ".join(source.code(line).split())[:CODE_WIDTH]
    return entry._replace(code=code, above=checksum(-1), below=checksum(1))
