"""What the workspace check found. It shows while a file is closed, and is renewed when it may be outdated."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from piclint.lsp.diagnostics import Publisher, diagnostic
from piclint.lsp.documents import Documents
from piclint.lsp.locator import Locator
from piclint.model.findings import Report
from piclint.project.database import FILE_NAME as DATABASE_NAME
from piclint.project.files import is_within
from piclint.project.settings import Settings
from piclint.project.settings_file import FILE_NAME as SETTINGS_NAME


@dataclass
class _Listed:
    uri: str
    diagnostics: list[types.Diagnostic] = field(default_factory=list)
    related: set[str] = field(default_factory=set)  # the files with their declarations and macros


class ClosedFiles:
    def __init__(self, documents: Documents, publisher: Publisher) -> None:
        self.flags: dict[str, Settings] = {}  # those that each folder was checked with
        self._documents = documents
        self._publisher = publisher
        # A file stays here when its faults go, since undoing the change brings them back.
        self._listed: dict[str, _Listed] = {}
        self._changed: set[str] = set()
        self._outdated: set[str] = set()

    def take(self, report: Report, only: Collection[str] | None = None) -> None:
        """From a check of the whole workspace, or `only` of these files."""
        locator = Locator(self._documents)
        found = {path: _Listed(locator.uri(path)) for path in (self._listed if only is None else only)}
        for finding in report.findings:
            if (place := finding.place) and (only is None or place.path in found):
                listed = found.setdefault(place.path, _Listed(locator.uri(place.path)))
                listed.diagnostics.append(diagnostic(finding, place, locator))
                listed.related.update(each.place.path for each in finding.related)
        for path, listed in sorted(found.items()):
            before = self._listed.get(path, listed)
            listed.uri, listed.related = before.uri, listed.related | before.related
            self._listed[path] = listed
            self.show(path)

    def show(self, path: str) -> None:
        """An open document has a check of its own."""
        if path in self._listed and not self._documents.at(path):
            self._publisher.push(self._listed[path].uri, self._listed[path].diagnostics)

    def hide(self, path: str) -> None:
        if path in self._listed:
            self._publisher.push(self._listed[path].uri, [])

    def changed(self, path: str) -> None:
        """Of a file or folder, in the editor or on the disk."""
        folder, name = os.path.split(path)
        if self.flags:  # a database may serve any file
            self._changed.add({SETTINGS_NAME: folder, DATABASE_NAME: Path(path).anchor}.get(name, path))

    def take_outdated(self) -> set[str]:
        """The closed files to check again. Each is told once."""
        changed, self._changed = self._changed, set()
        self._outdated.update(
            path
            for path, listed in self._listed.items()
            if listed.related & changed or any(is_within(path, each) for each in changed)
        )
        closed = {path for path in self._outdated if not self._documents.at(path)}
        self._outdated -= closed
        return closed
