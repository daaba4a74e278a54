"""The functions that `import piclint` offers."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import TypeAlias, TypedDict, Unpack

from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.check.checker import Checker
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.model.build import Build, CodeModel, Link
from piclint.model.findings import Finding, Report, Severity
from piclint.model.source import InputError
from piclint.preprocessor.includes import canonical
from piclint.project.baseline import apply_baseline
from piclint.project.files import DiskFiles
from piclint.project.flags import macro_flag
from piclint.project.settings import Settings, rule_names, target_name
from piclint.project.version_script import read_patterns

__all__ = ["Finding", "InputError", "Report", "Severity", "check_elf", "check_paths", "check_text"]

Path: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """As the flags of `piclint check`. They win over piclint.toml."""

    targets: Sequence[str]
    link: str
    symbolic: bool
    version_script: Path
    code_model: str
    oldest_gcc: int
    define: Sequence[str]
    undefine: Sequence[str]
    include: Sequence[Path]
    database: Path
    exclude: Sequence[str]
    select: Sequence[str]
    extend_select: Sequence[str]
    ignore: Sequence[str]
    baseline: Path
    isolated: bool


def check_text(text: str, path: Path = "text.c", **options: Unpack[Options]) -> Report:
    """Check text as if it were the file `path`, which gives its language, headers and settings."""
    name = canonical(os.path.abspath(path))
    return _check([name], DiskFiles({name: text}), options)


def check_paths(paths: Path | Iterable[Path], **options: Unpack[Options]) -> Report:
    """Check source files and folders.

    A file that cannot be read is in the report's `errors`. A bad option raises `ValueError` or `TypeError`,
    and broken settings, a broken database or a broken baseline raise `InputError`.
    """
    return _check(_listed(paths), DiskFiles(), options)


def check_elf(
    paths: Path | Iterable[Path],
    *,
    link: str | None = None,
    symbolic: bool = False,
    baseline: Path | None = None,
) -> Report:
    """Check objects, archives, libraries, programs, packages and folders. Objects are meant for `link`."""
    build = Build("", Link(link or Link.SHARED), frozenset(() if link else ["link"]), symbolic)
    report = check_binaries(_listed(paths), BinaryOptions(build))
    if baseline is not None:
        apply_baseline(report, os.path.abspath(baseline), DiskFiles())
    return report


def _check(paths: list[str], files: DiskFiles, options: Options) -> Report:
    with closing(Workers(Checker(files))) as workers:
        return SourceCheck(paths, _settings(options), workers).run()


def _settings(options: Options) -> Settings:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    macros = [macro_flag("-D", text) for text in _listed(options.get("define", ()))]
    macros += [macro_flag("-U", text) for text in _listed(options.get("undefine", ()))]
    script = options.get("version_script")
    return Settings(
        targets=tuple(dict.fromkeys(map(target_name, _listed(options.get("targets", ()))))),
        link=Link(options["link"]) if "link" in options else None,
        symbolic=options.get("symbolic"),
        local_symbols=read_patterns(DiskFiles(), os.path.abspath(script)) if script else (),
        code_model=CodeModel(options["code_model"]) if "code_model" in options else None,
        oldest_gcc=options.get("oldest_gcc"),
        macros=sum(macros, ()),
        include_folders=tuple(map(os.path.realpath, _listed(options.get("include", ())))),
        database=os.path.abspath(options["database"]) if "database" in options else None,
        excludes=tuple(_listed(options.get("exclude", ()))),
        rules=rule_names(_listed(options["select"])) if "select" in options else None,
        more_rules=rule_names(_listed(options.get("extend_select", ()))),
        ignored_rules=rule_names(_listed(options.get("ignore", ()))),
        baseline=os.path.abspath(options["baseline"]) if "baseline" in options else None,
        isolated=options.get("isolated", False),
    )


def _listed(values: Path | Iterable[Path]) -> list[str]:
    """A lone string is one value, and not a list of characters."""
    return [os.fspath(each) for each in ([values] if isinstance(values, str | os.PathLike) else values)]
