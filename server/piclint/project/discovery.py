"""Finds the source files under a folder."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from piclint.languages import language_of
from piclint.model.source import BOM, InputError, decode
from piclint.project.files import ancestors, is_within, read_bytes, slashed

MAX_FOLDER_DEPTH = 256
_NEVER_ENTERED = {".git", ".hg", ".svn", ".pc"}  # .pc holds quilt's copies of patched files


class Patterns(NamedTuple):
    """Lines of a .gitignore, and the folder that they are relative to."""

    folder: str
    spec: GitIgnoreSpec

    def verdict(self, path: str) -> bool | None:
        """Whether a path is left out, or None if no line speaks of it. A folder's path ends in a slash."""
        return self.spec.check_file(
            slashed(path.removeprefix(os.path.join(self.folder, ""))).lstrip("/")
        ).include


def patterns(folder: str, lines: Sequence[str]) -> list[Patterns]:
    if not lines:
        return []

    def is_valid(line: str) -> bool:  # git passes over the others too
        try:
            return bool(GitIgnoreSpec.from_lines([line]))
        except ValueError:
            return False

    return [Patterns(folder, GitIgnoreSpec.from_lines(filter(is_valid, lines)))]


def is_left_out(path: str, rules: Sequence[Patterns]) -> bool:
    """Later patterns override earlier ones."""
    return next((verdict for rule in reversed(rules) if (verdict := rule.verdict(path)) is not None), False)


def repository_top(folder: str) -> str | None:
    return next((each for each in ancestors(folder) if os.path.exists(os.path.join(each, ".git"))), None)


def source_files(
    root: str, excludes: Sequence[Patterns], errors: list[InputError], also: tuple[str, ...] = ()
) -> Iterator[str]:
    """In name order, with the files that `also` has the suffix of, and honouring .gitignore files.

    Linked folders are not entered, so there are no loops."""
    top = repository_top(root) or root
    outer = [folder for folder in ancestors(root) if folder != root and is_within(folder, top)]
    above = [each for folder in reversed(outer) for each in _gitignore(folder)]
    # Whoever names an ignored folder wants it checked.
    found = _walk(root, [] if is_left_out(os.path.join(root, ""), above) else above, excludes, errors, also)
    if first := next(found, None):
        yield first
        yield from found
    elif any(_walk(root, None, excludes, [], ())):
        errors.append(InputError(root, "a .gitignore leaves out all its source files; name those to check"))


def _walk(
    folder: str,
    ignores: list[Patterns] | None,
    excludes: Sequence[Patterns],
    errors: list[InputError],
    also: tuple[str, ...],
) -> Iterator[str]:
    """With None for `ignores`, no .gitignore counts."""
    try:
        if folder.count(os.sep) > MAX_FOLDER_DEPTH:
            raise InputError(folder, f"folders nest past the limit of {MAX_FOLDER_DEPTH}")
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        ignores = None if ignores is None else ignores + _gitignore(folder)
    except (OSError, InputError) as error:
        errors.append(error if isinstance(error, InputError) else InputError.of(folder, error))
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        is_wanted = is_folder or language_of(entry.name) or entry.name.endswith(also)
        if entry.name in _NEVER_ENTERED or not is_wanted:
            continue
        path = entry.path + os.sep * is_folder
        if is_left_out(path, ignores or ()) or is_left_out(path, excludes):
            continue
        if is_folder:
            yield from _walk(entry.path, ignores, excludes, errors, also)
        elif os.path.isfile(path) if entry.is_symlink() else entry.is_file():
            yield path


def _gitignore(folder: str) -> list[Patterns]:
    path = os.path.join(folder, ".gitignore")
    if not os.path.isfile(path):
        return []
    lines = decode(read_bytes(path)).removeprefix(BOM).splitlines()
    # Debian's sources may come with the `/*` by which its repository holds nothing but `debian/`.
    if "/*" in lines and ("!/debian/" in lines or repository_top(folder) is None):
        lines = [line for line in lines if line != "/*"]
    return patterns(folder, lines)
