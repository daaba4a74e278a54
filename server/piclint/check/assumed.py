"""The build that is assumed for one file, and where each part of it came from."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from piclint.check.plan import Plan
from piclint.model.build import Build
from piclint.model.findings import Report
from piclint.model.source import Files, InputError
from piclint.platforms import machine_name
from piclint.project.configuration import Layer
from piclint.project.discovery import is_left_out
from piclint.project.files import shown_path
from piclint.project.settings import Settings

_BORROWED = ", a neighbour's entry"


class Part(NamedTuple):
    name: str  # as in piclint.toml
    values: tuple[str, ...]
    origin: str


def assumed_builds(path: str, flags: Settings, files: Files) -> list[list[Part]]:
    """One list for each way in which the file is compiled. Raises `InputError`."""
    report = Report()
    if os.path.isdir(path):
        raise InputError(os.path.abspath(path), "settings belong to a file, and this is a folder")
    plan = Plan([path], flags, files, report)
    jobs = [job for found in plan.sources for job in plan.jobs(found)]
    if not jobs:
        reason = next((each.reason for each in (*report.unchecked, *plan.refused.values())), "it is excluded")
        raise report.errors[0] if report.errors else InputError(os.path.abspath(path), reason)
    path = jobs[0].path
    database = plan.sources[path].project.database
    command = shown_path(database.path) + _BORROWED * (path not in database.commands) if database else None
    describer = _Describer(plan.configuration.layers(path), plan.configuration.settings(path), command)
    builds = [[*describer.build(job.builds), *describer.check()] for job in jobs]
    if is_left_out(path, plan.configuration.excludes(os.path.dirname(path))):
        origin = _origin(plan.configuration.layers(path)[0])
        builds = [[*parts, Part("excluded", ("unless it is named",), origin)] for parts in builds]
    return builds


class _Describer:
    def __init__(self, layers: tuple[Layer, ...], settings: Settings, command: str | None) -> None:
        self._layers = layers
        self._settings = settings
        self._command = command

    def build(self, builds: tuple[Build, ...]) -> Iterator[Part]:
        build, command, plain = builds[0], self._command, Build("")

        def single(name: str, value: object, otherwise: str) -> Part:
            origins = self._origins(name.replace("-", "_"))
            return Part(name, (str(value).lower(),), origins[-1] if origins else otherwise)

        def from_command(field: str) -> str:
            return command if command and getattr(build, field) != getattr(plain, field) else "default"

        names = tuple(map(machine_name, builds))
        yield Part(
            "targets", self._settings.targets or names, [command or "guessed", *self._origins("targets")][-1]
        )
        hinted = f"assumed from {command}" if command else "assumed"
        yield single("link", build.link, hinted if "link" in build.assumed else command or "the code model")
        yield single("symbolic", build.symbolic, "default")
        yield single("code-model", build.code_model, from_command("code_model"))
        yield single("oldest-gcc", build.oldest_gcc, from_command("oldest_gcc"))
        if command:
            yield Part(
                "database",
                (command.removesuffix(_BORROWED),),
                ["found", *self._origins("database")][-1],
            )
        macros = build.macros[: len(build.macros) - len(self._settings.macros)]
        search = build.search
        folders = search.quoted + search.user[len(self._settings.include_folders) :] + search.system
        folders += search.after
        parts = [
            Part("macros", _macros(macros), command or ""),
            *(Part("macros", _macros(each.settings.macros), _origin(each)) for each in self._layers),
            *(
                Part("include", _paths(each.settings.include_folders), _origin(each))
                for each in self._layers[::-1]
            ),
            Part("include", _paths(folders), command or ""),
            Part("include", _paths(search.guessed), "guessed"),
            Part("forced-include", _paths(search.forced), command or ""),
            Part("machine-flags", build.machine_flags, command or ""),
            *(
                Part("local-symbols", each.settings.local_symbols, _origin(each))
                for each in self._layers[::-1]
            ),
        ]
        yield from (part for part in parts if part.values)

    def check(self) -> Iterator[Part]:
        chosen_by = self._origins("rules", "more_rules", "ignored_rules")
        yield Part("rules", self._settings.enabled, "; ".join(chosen_by) or "default")
        for layer in self._layers:
            if layer.settings.severities:
                yield Part("severity", tuple(map("=".join, layer.settings.severities)), _origin(layer))
            if layer.settings.excludes:
                yield Part("exclude", layer.settings.excludes, _origin(layer))
        if self._settings.baseline:
            yield Part("baseline", (shown_path(self._settings.baseline),), self._origins("baseline")[-1])

    def _origins(self, *fields: str) -> list[str]:
        return [_origin(layer) for layer in self._layers if layer.settings.stated().keys() & fields]


def _origin(layer: Layer) -> str:
    if layer.path is None:
        return "command line"
    return shown_path(layer.path) + (f", override {layer.override}" if layer.override else "")


def _macros(macros: Iterable[tuple[str, str | None]]) -> tuple[str, ...]:
    return tuple(f"-U{name}" if value is None else f"-D{name}={value}" for name, value in macros)


def _paths(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(shown_path, paths))
