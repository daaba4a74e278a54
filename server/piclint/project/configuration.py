"""The settings for each file: its nearest piclint.toml, then the overrides that match, then the flags."""

import os
from typing import NamedTuple

from piclint.model.remembering import Remembering
from piclint.model.source import Files
from piclint.project.discovery import Patterns, is_left_out
from piclint.project.settings import Settings
from piclint.project.settings_file import FILE_NAME, SettingsFile


class Layer(NamedTuple):
    settings: Settings
    path: str | None = None  # of the settings file; None for the flags
    override: int | None = None  # counted from 1


class Configuration:
    """Lives for one run, so it never goes stale. Its methods raise `InputError` for a broken file."""

    def __init__(self, flags: Settings, files: Files) -> None:
        self.flags = flags
        self._files = files
        self.nearest = Remembering(self._find_nearest)
        self.settings = Remembering(self._settings_for)
        self._merge = Remembering(self._lay_over)

    def _settings_for(self, path: str) -> Settings:
        return self._merge(self.layers(path))

    def _find_nearest(self, folder: str) -> SettingsFile | None:
        if self.flags.isolated:
            return None
        path, parent = os.path.join(folder, FILE_NAME), os.path.dirname(folder)
        if self._files.is_file(path):
            return SettingsFile(path, self._files)
        return self.nearest(parent) if parent != folder else None

    def excludes(self, folder: str) -> list[Patterns]:
        file = self.nearest(folder)
        return file.excludes if file else []

    def layers(self, path: str) -> tuple[Layer, ...]:
        """The lowest first."""
        file = self.nearest(os.path.dirname(path))
        if file is None:
            return (Layer(self.flags),)
        matching = (
            Layer(override.settings, file.path, number)
            for number, override in enumerate(file.overrides, 1)
            if is_left_out(path, override.paths)
        )
        return Layer(file.settings, file.path), *matching, Layer(self.flags)

    def general_rules(self, path: str) -> tuple[str, ...]:
        """The rules that would be on for a file if no override matched it."""
        return self._merge(tuple(layer for layer in self.layers(path) if layer.override is None)).enabled

    def rules_to_run(self, unit: str) -> set[str]:
        """Those of the unit, and any that an override may turn on for a file that it includes."""
        file = self.nearest(os.path.dirname(unit))
        rules = {*self.settings(unit).enabled, *self.general_rules(unit)}
        for override in file.overrides if file else ():
            if override.settings.rules or override.settings.more_rules:
                chosen = self._merge((Layer(Settings(rules=())), Layer(override.settings), Layer(self.flags)))
                rules.update(chosen.enabled)
        return rules

    def _lay_over(self, layers: tuple[Layer, ...]) -> Settings:
        return layers[-1].settings.over(self._merge(layers[:-1]) if layers[1:] else Settings())
