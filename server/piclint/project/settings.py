"""What the user has said about the build and the check. None means that they said nothing."""

from dataclasses import dataclass

from piclint.model.build import CodeModel, Link, Macros


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...] = ()
    link: Link | None = None
    symbolic: bool = False
    local_symbols: tuple[str, ...] = ()
    code_model: CodeModel | None = None
    oldest_gcc: int | None = None
    macros: Macros = ()
    include_folders: tuple[str, ...] = ()  # absolute
    database: str | None = None  # compile_commands.json, or its folder
    excludes: tuple[str, ...] = ()  # patterns as in .gitignore
    rules: tuple[str, ...] | None = None  # None for the rules that are on by default
