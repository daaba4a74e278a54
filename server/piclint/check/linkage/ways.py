"""The ways in which a file of the tree is compiled, and which of them share a link with a given unit."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple, TypeVar

from piclint.languages import NASM, PASCAL, is_fragment, language_of
from piclint.model.build import Build, Link
from piclint.model.source import InputError
from piclint.project.builds import Project
from piclint.project.compilers import OtherMachineError, UnsupportedBuildError
from piclint.project.database import Command
from piclint.project.products import Product, product_of
from piclint.project.settings import Settings

T = TypeVar("T")


class Way(NamedTuple):
    build: Build
    product: Product = Product()


def ways_of(
    path: str, project: Project, settings: Settings, stated: str, target: str
) -> tuple[Way, ...] | None:
    """None if it is no unit, or its flags are lost. The commands for `stated` serve for `target` too."""
    commands: list[Command | None] = [*project.commands(path)]
    if not commands and not _may_be_unit(path, project):
        return None
    ways: list[Way] = []
    for command in commands or [None]:
        try:
            if project.database and all(
                each.target != stated for each in project.builds(path, settings, command, False)
            ):
                continue
            builds = project.builds(path, replace(settings, targets=(target,)), command, named=False)
            ways += [Way(build, product_of(command)) for build in builds]
        except OtherMachineError:
            continue
        except (UnsupportedBuildError, InputError):
            return None
    return tuple(dict.fromkeys(ways))


def _may_be_unit(path: str, project: Project) -> bool:
    language = language_of(path)
    if language is None or is_fragment(path):
        return False
    return (
        project.database is None or language is PASCAL or (language is NASM and not project.knows_nasm_files)
    )


def linked_with(products: Set[Product], link: Link, found: Sequence[tuple[Way, T]]) -> list[tuple[Way, T]]:
    """Of some definitions, those that a unit of these products may be linked with."""
    names = {product.name for product in products} - {None}
    if own := [each for each in found if each[0].product.name in names]:
        found = own
    elif products and all(product.is_linked for product in products):
        found = [each for each in found if not each[0].product.is_linked]
    # libtool compiles each file twice.
    return [each for each in found if each[0].product.pic == (link is Link.SHARED)] or list(found)
