"""What the workspace check found. It shows while a file is closed, and until it may be out of date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lsprotocol import types

from piclint.lsp.diagnostics import Publisher, diagnostic
from piclint.lsp.documents import Documents
from piclint.lsp.locator import Locator
from piclint.model.findings import Report
from piclint.project.database import FILE_NAME as DATABASE_NAME
from piclint.project.files import is_within
from piclint.project.settings import Settings
from piclint.project.settings_file import FILE_NAME as SETTINGS_NAME


class _Shown(NamedTuple):
    diagnostic: types.Diagnostic
    related: set[str]  # the files with its declarations and macros


class ClosedFiles:
    def __init__(self, documents: Documents, publisher: Publisher) -> None:
        self.flags: dict[str, Settings] = {}  # those that each folder was checked with
        self.is_checking = False
        self._documents = documents
        self._publisher = publisher
        self._found: dict[str, tuple[str, list[_Shown]]] = {}  # by path, with the URI
        self._changed_meanwhile: set[str] = set()

    @contextmanager
    def checking(self) -> Iterator[None]:
        self.is_checking, self._changed_meanwhile = True, set()
        try:
            yield
        finally:
            self.is_checking = False

    def take(self, report: Report) -> None:
        locator = Locator(self._documents)
        by_path: dict[str, list[_Shown]] = {}
        for finding in report.findings:
            related = {each.place.path for each in finding.related}
            if finding.place and related.isdisjoint(self._changed_meanwhile):
                shown = _Shown(diagnostic(finding, finding.place, locator), related)
                by_path.setdefault(finding.place.path, []).append(shown)
        fresh = set(filter(self._is_fresh, by_path))
        for path in self._found.keys() - fresh:
            self._drop(path)
        for path in sorted(fresh):
            self._found[path] = locator.uri(path), by_path[path]
            self.show(path)

    def show(self, path: str) -> None:
        """An open document has a check of its own."""
        if path in self._found and not self._documents.at(path):
            uri, found = self._found[path]
            self._publisher.push(uri, [each.diagnostic for each in found])

    def hide(self, path: str) -> None:
        if path in self._found:
            self._publisher.push(self._found[path][0], [])

    def changed(self, path: str) -> None:
        """Of a file or folder, in the editor or on the disk."""
        folder, name = os.path.split(path)
        # A database may serve any file.
        path = {SETTINGS_NAME: folder, DATABASE_NAME: os.sep}.get(name, path)
        if self.is_checking:
            self._changed_meanwhile.add(path)
        for each in [each for each in self._found if each.startswith(path) and is_within(each, path)]:
            self._drop(each)
        for each, (_, found) in self._found.items():
            if any(path in shown.related for shown in found):
                found[:] = [shown for shown in found if path not in shown.related]
                self.show(each)

    def _is_fresh(self, path: str) -> bool:
        document = self._documents.at(path)
        has_changed = any(is_within(path, changed) for changed in self._changed_meanwhile)
        return not has_changed and (document is None or document.is_saved())

    def _drop(self, path: str) -> None:
        if not self._documents.at(path):
            self.hide(path)
        del self._found[path]
