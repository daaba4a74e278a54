"""What the user has said about the build and the check. None means that they said nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from piclint.model.build import CodeModel, Link, Macros
from piclint.model.findings import Severity
from piclint.project.triples import stated_target
from piclint.rules import RULES

ALL_RULES = "all"


@dataclass(frozen=True)
class Settings:
    """One layer: a settings file, one of its overrides, or the flags. Paths are absolute."""

    targets: tuple[str, ...] = ()
    link: Link | None = None
    symbolic: bool | None = None
    local_symbols: tuple[str, ...] = ()  # globs; the first match decides, and one with `!` is not local
    code_model: CodeModel | None = None
    oldest_gcc: int | None = None
    macros: Macros = ()
    include_folders: tuple[str, ...] = ()
    database: str | None = None  # compile_commands.json, or its folder
    excludes: tuple[str, ...] = ()  # patterns as in .gitignore
    rules: tuple[str, ...] | None = None  # these alone, in place of every rule
    more_rules: tuple[str, ...] = ()
    ignored_rules: tuple[str, ...] = ()
    severities: tuple[tuple[str, Severity], ...] = ()
    baseline: str | None = None  # empty to use none, whatever a lower layer says
    # Only flags say these.
    force_exclude: bool = False  # excludes hold even for files that were named
    isolated: bool = False  # read no settings file

    @cached_property
    def _chosen(self) -> tuple[str, ...]:
        base = RULES if self.rules is None else self.rules
        chosen = {*base, *self.more_rules} - set(self.ignored_rules)
        return tuple(name for name in (*RULES, ALL_RULES) if name in chosen)

    @cached_property
    def enabled(self) -> tuple[str, ...]:
        """The rules that run."""
        return tuple(name for name in self._chosen if name in RULES)

    @property
    def reports_formal(self) -> bool:
        """Whether faults that can do no harm in the code as it stands are reported too."""
        return ALL_RULES in self._chosen

    def stated(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}

    def over(self, lower: "Settings") -> "Settings":
        """These settings laid over others. Lists add up, in the order that lets this layer win."""
        added: dict[str, Any] = {
            "local_symbols": self.local_symbols + lower.local_symbols,
            "include_folders": self.include_folders + lower.include_folders,
            "macros": lower.macros + self.macros,
            "severities": lower.severities + self.severities,
            "rules": lower._chosen if self.rules is None else self.rules,
            "more_rules": self.more_rules,
            "ignored_rules": self.ignored_rules,
        }
        return Settings(**(lower.stated() | self.stated() | added))


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else otherwise


def rule_name(name: str) -> str:
    """Raises `ValueError`, as do the functions below."""
    if name not in RULES:
        hint = suggestion(name, RULES, "`piclint explain` lists them")
        raise ValueError(f"there is no rule `{name}`; {hint}")
    return name


def rule_names(names: Iterable[str]) -> tuple[str, ...]:
    """`all` stays among them, since it asks for more than the rules' names do."""
    everything = (*RULES, ALL_RULES)
    return tuple(
        each for name in names for each in (everything if name.lower() == ALL_RULES else [rule_name(name)])
    )


def target_name(alias: str) -> str:
    """A triple stays as it is."""
    stated = stated_target(alias)
    return alias.lower() if stated.system else stated.name


def major_version(text: str) -> int:
    major = text.partition(".")[0]
    if not major.isdecimal():
        raise ValueError(f"{text!r} is not a version, such as 5 or 4.8")
    return int(major)
