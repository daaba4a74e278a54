"""Reads one piclint.toml. No key names a program, so a checked tree cannot make piclint run one."""

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from piclint.model.build import CodeModel, Link, Macros
from piclint.model.findings import Severity
from piclint.model.source import BOM, Files, InputError, LimitError
from piclint.project.discovery import Patterns, patterns
from piclint.project.flags import macro_flag
from piclint.project.settings import Settings, major_version, rule_name, rule_names, suggestion, target_name
from piclint.project.version_script import read_patterns

FILE_NAME = "piclint.toml"
_TOP_LEVEL_ONLY = ("exclude", "baseline", "overrides")
_MACRO = re.compile(r"(?!\d)[\w$]+(?:[(=]|\Z)")

Choice = TypeVar("Choice", bound=StrEnum)
# Each key's field of `Settings`, and how its value is read.
Keys = dict[str, tuple[str, Callable[[Any], Any]]]


class Override(NamedTuple):
    paths: list[Patterns]
    settings: Settings


class SettingsFile:
    def __init__(self, path: str, files: Files) -> None:
        """Raises `InputError`."""
        self.path = path
        self.folder = os.path.dirname(path)
        self._files = files
        try:
            table = tomllib.loads(files.read(path).text.removeprefix(BOM))
            overrides = table.pop("overrides", [])
            self.settings = self._settings(table, self._keys(), "overrides")
            self.overrides = self._overrides(overrides)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(path, f"not valid TOML: {error}") from error
        except (ValueError, LimitError) as error:
            raise InputError(path, str(error)) from error
        self.excludes = patterns(self.folder, self.settings.excludes)

    def _keys(self) -> Keys:
        return {
            "targets": ("targets", lambda value: tuple(dict.fromkeys(map(target_name, _strings(value))))),
            "link": ("link", lambda value: _choice(value, Link)),
            "symbolic": ("symbolic", _boolean),
            "local-symbols": ("local_symbols", _strings),
            "version-script": ("local_symbols", lambda value: read_patterns(self._files, self._path(value))),
            "code-model": ("code_model", lambda value: _choice(value, CodeModel)),
            "oldest-gcc": ("oldest_gcc", lambda value: major_version(str(value))),
            "define": ("macros", lambda value: _macros("-D", value)),
            "undefine": ("macros", lambda value: _macros("-U", value)),
            "include": ("include_folders", lambda value: tuple(map(self._path, _strings(value)))),
            "database": ("database", self._path),
            "exclude": ("excludes", self._patterns),
            "select": ("rules", _rules),
            "extend-select": ("more_rules", _rules),
            "ignore": ("ignored_rules", _rules),
            "severity": ("severities", self._severities),
            "baseline": ("baseline", lambda value: "" if value == "" else self._path(value)),
        }

    def _settings(self, table: Mapping[str, Any], keys: Keys, other_key: str) -> Settings:
        if unknown := [key for key in table if key not in keys]:
            known = [*keys, other_key]
            if unknown[0] in _TOP_LEVEL_ONLY:
                raise ValueError(_misplaced(unknown[0]))
            hint = suggestion(unknown[0], known, f"the keys are {', '.join(known)}")
            raise ValueError(f"unknown key `{unknown[0]}`; {hint}")
        values: dict[str, Any] = {}
        for key, (name, read) in keys.items():
            if key in table:
                try:
                    value = read(table[key])
                except ValueError as error:
                    raise ValueError(f"`{key}`: {error}") from error
                values[name] = values[name] + value if name in values else value
        return Settings(**values)

    def _overrides(self, tables: Any) -> list[Override]:
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ValueError("write each override as a table headed [[overrides]]")
        keys = {key: reader for key, reader in self._keys().items() if key not in _TOP_LEVEL_ONLY}
        overrides = []
        for number, table in enumerate(tables, 1):
            try:
                paths = self._patterns(table.pop("paths", []))
                settings = self._settings(table, keys, "paths")
                if not paths:
                    raise ValueError("it needs `paths`, a list of patterns as in .gitignore")
            except ValueError as error:
                raise ValueError(f"override {number}: {error}") from error
            overrides.append(Override(patterns(self.folder, paths), settings))
        return overrides

    def _path(self, value: Any) -> str:
        if not isinstance(value, str) or "\0" in value:
            raise ValueError("it must be a path, in quotes")
        return os.path.realpath(os.path.join(self.folder, os.path.expanduser(value)))

    def _patterns(self, value: Any) -> tuple[str, ...]:
        """Refuses those that could never match, since nothing else would show it."""
        lines = _strings(value)
        for line in lines:
            if ".." in line.removeprefix("!").split("/"):
                raise ValueError(f"the pattern {line!r} cannot lead out of a folder with `..`")
            if re.search(r"\\(?:\w|\Z)", line):
                raise ValueError(f"write the pattern `{line}` with `/` between its folders")
        start = rf"\A(!?)(?:\.|{re.escape(self.folder)})/"
        return tuple(re.sub(start, r"\1/", line) for line in lines)

    def _severities(self, value: Any) -> tuple[tuple[str, Severity], ...]:
        if not isinstance(value, dict):
            raise ValueError('it must be a table, such as { pic-register = "error" }')
        if misplaced := [key for key in value if key in self._keys()]:
            raise ValueError(_misplaced(misplaced[0]))
        if "off" in value.values() or "ignore" in value.values():
            raise ValueError("to turn a rule off, list it under `ignore`")
        return tuple((rule_name(name), _choice(level, Severity)) for name, level in value.items())


def _strings(value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise ValueError("it must be a list of strings")
    return tuple(values)


def _misplaced(key: str) -> str:
    """In TOML, a key belongs to the last heading above it."""
    return f"`{key}` does not belong in this table; move it above the first [heading]"


def _rules(value: Any) -> tuple[str, ...]:
    return rule_names(_strings(value))


def _macros(flag: str, value: Any) -> Macros:
    if bad := [text for text in _strings(value) if not _MACRO.match(text)]:
        raise ValueError(f'{bad[0]!r} is not a macro; write "NAME"' + ' or "NAME=VALUE"' * (flag == "-D"))
    return tuple(macro for text in _strings(value) for macro in macro_flag(flag, text))


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def _choice(value: Any, choices: Iterable[Choice]) -> Choice:
    for choice in choices:
        if choice == str(value).lower():
            return choice
    raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
