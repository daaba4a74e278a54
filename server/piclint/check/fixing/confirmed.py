"""`--fix --confirm`: a repair stands only if its units still build, and have fewer relocations for it.

The fixed files exist only in memory, and may be headers. So the compiler works in a mirror of the file
system: real folders down to each changed file, and symbolic links to all else.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from tempfile import TemporaryDirectory
from typing import NamedTuple

from piclint.check.fixing.states import Repair, State
from piclint.check.jobs import Job, Variant, as_linked
from piclint.check.nasm import judged_by_nasm
from piclint.check.units import alone
from piclint.languages import NASM, language_of
from piclint.model.source import InputError, LimitError, encode
from piclint.preprocessor.predefined import CLANG
from piclint.project.files import DiskFiles, ancestors
from piclint.rules import RULES
from piclint.toolchain.commands import Command, CompileError
from piclint.toolchain.compiler import Recipe, compiled_unit, compiling_threads, in_order

_PATH_OPTION = re.compile(r"(-I|-iquote|-isystem|-idirafter|-include|-imacros)(.*)", re.DOTALL)

_COMPILERS_OWN = re.compile(r"_[_A-Z].*|mem(cpy|set|move)")  # such as the GOT, and `__tls_get_addr`


class _Object(NamedTuple):
    faults: Counter[str | None]  # the relocations at fault, by symbol
    defines: Mapping[str, bool] = {}  # for each symbol that it names


_Built = _Object | str  # or the compiler's complaint


class Confirmer:
    def __init__(self, cc: Sequence[str], workers: int) -> None:
        self._cc = tuple(cc)
        self._workers = workers
        self._built: dict[object, _Built] = {}
        self._stated: set[Recipe] = set()

    def __call__(self, before: State, after: State, repairs: Sequence[Repair]) -> str | None:
        paths = {path for repair in repairs for path in repair.paths}
        # Once the text is fixed, it has no witnesses.
        units = dict(chain(self._recipes(before, paths), self._recipes(after, paths)))
        units |= {replace(each, is_strict=True): read for each, read in units.items() if _may_be_strict(each)}
        new = self._build(after, units)
        old = self._build(before, units)
        for recipe, outcome in new.items():
            # A build that nobody stated may have failed before, if only for want of its compiler.
            if isinstance(outcome, str) and (recipe in self._stated or isinstance(old.get(recipe), _Object)):
                return f"it does not build{'' if recipe in self._stated else _how(recipe)}: {outcome}"
        both = ((recipe, old.get(recipe), now) for recipe, now in new.items())
        built = {key: (a, b) for key, a, b in both if isinstance(a, _Object) and isinstance(b, _Object)}
        for name in (name for was, now in built.values() for name in _newly_needed(was, now)):
            return f"the object would need `{name}`, which it did not before"
        pairs = [pair for recipe, pair in built.items() if recipe in self._stated]
        for symbol in {f.symbol for repair in repairs for f in repair.findings if f.relocation and f.symbol}:
            if all(f.rule == "dropped-static" for r in repairs for f in r.findings if f.symbol == symbol):
                continue
            if 0 < sum(was.faults[symbol] for was, _ in pairs) <= sum(now.faults[symbol] for _, now in pairs):
                return f"the relocation against `{symbol}` remains"
        return None

    def _build(self, state: State, units: dict[Recipe, set[str]]) -> dict[Recipe, _Built]:
        texts = state.texts.items()
        keys = {
            each: (_linked(each, state), frozenset((p, text) for p, text in texts if p in read))
            for each, read in units.items()
        }
        missing = [key for key in keys.values() if key not in self._built]
        with TemporaryDirectory(prefix="piclint-") as root, compiling_threads(self._workers) as pool:
            _mirror(root, state.texts)
            outcomes = in_order(pool, _compile, [_mirrored(recipe, root) for recipe, _ in missing])
            for key, outcome in zip(missing, outcomes, strict=True):
                self._built[key] = outcome.replace(root, "") if isinstance(outcome, str) else outcome
        return {recipe: self._built[key] for recipe, key in keys.items()}

    def _recipes(self, state: State, paths: set[str]) -> Iterator[tuple[Recipe, set[str]]]:
        """Each with the files that it reads."""
        jobs = state.jobs_reading(paths)
        included = {path for job in jobs for path in state.results[job].included - {job.path}}
        for job in jobs:
            result, recorded = state.results[job], Command.of(state.check.plan.command(job))
            # A unit that includes a changed header may take none of its asm.
            has_asm = any(path in paths for each in result.readers for path in each.footprint.paths)
            is_fragment = job.path in included and not recorded and job.witness_on is None
            if is_fragment or not (has_asm or job.path in paths or result.findings):
                continue
            read = {job.path, *result.included}
            for build in job.builds if job.witness_on is None else ():
                if build.target in result.targets or "target" not in build.assumed:
                    self._stated.add(recipe := Recipe(job.path, build, recorded, self._cc))
                    yield recipe, read
            for variant in result.variants if job.witness_on is not None else ():
                yield self._unstated(job, Variant(*variant), recorded), read

    def _unstated(self, job: Job, variant: Variant, recorded: Command | None) -> Recipe:
        """Only the stated target is known to suit the user's compiler and command."""
        values = ((name, None if value is None else str(value)) for name, value in variant.assumptions)
        macros = tuple(
            each
            for each in (*variant.build.macros, *values)
            if each[0].isidentifier() and each[0] not in CLANG
        )
        if variant.build in job.builds and not variant.assumptions:
            return Recipe(job.path, variant.build, recorded, self._cc)
        is_stated = any(build.target == variant.build.target for build in job.builds)
        return Recipe(job.path, replace(variant.build, macros=macros), None, self._cc * is_stated)


def _may_be_strict(recipe: Recipe) -> bool:
    """Such a build is tried apart, since it may have failed before for a warning that is no fix's fault."""
    return recipe.command is not None and bool(recipe.command.error_flags)


def _newly_needed(was: _Object, now: _Object) -> list[str]:
    """Nothing is linked, so these stand for undefined references."""
    needed = {name for name, is_defined in was.defines.items() if not is_defined}
    if any(map(now.defines.get, needed)):  # a static that used to be dropped brings along what it refers to
        return []
    names = (name for name, is_defined in now.defines.items() if not is_defined and name not in needed)
    return sorted(name for name in names if not _COMPILERS_OWN.fullmatch(name))


def _linked(recipe: Recipe, state: State) -> Recipe:
    own = (result for job, result in state.results.items() if job.path == recipe.path)
    return replace(recipe, build=as_linked(recipe.build, own))


def _how(recipe: Recipe) -> str:
    flags = [f"-U{name}" if value is None else f"-D{name}={value}" for name, value in recipe.build.macros]
    return f" in `{os.path.basename(recipe.path)}` for {' '.join([recipe.build.target, *flags[-3:]])}"


def _assemble(recipe: Recipe) -> _Built:
    try:
        built = judged_by_nasm(Job(recipe.path, (recipe.build,), tuple(RULES)), DiskFiles(), alone)
    except (InputError, LimitError) as error:
        return str(error)
    return (
        _Object(Counter(each.symbol for each in built.findings))
        if built.variants or not built.unchecked
        else built.unchecked[0].reason
    )


def _compile(recipe: Recipe) -> _Built:
    if language_of(recipe.path) is NASM:
        return _assemble(recipe)
    try:
        with compiled_unit(recipe) as compiled:
            return _Object(Counter(fault.symbol for fault in compiled.faults), compiled.defines)
    except CompileError as error:
        return str(error)


def _mirror(root: str, texts: Mapping[str, str]) -> None:
    real = {os.path.realpath(path): text for path, text in texts.items()}
    folders = {
        folder for path in (*real, os.path.abspath(os.sep)) for folder in ancestors(os.path.dirname(path))
    }
    for folder in sorted(folders):
        os.makedirs(_under(root, folder), exist_ok=True)
        for entry in os.scandir(folder):
            if entry.path in real:
                with open(_under(root, entry.path), "wb") as file:
                    file.write(encode(real[entry.path]))
            elif entry.path not in folders:
                original = _under(root, os.path.realpath(entry)) if entry.is_symlink() else entry.path
                os.symlink(original, _under(root, entry.path))


def _under(root: str, path: str) -> str:
    return root + os.path.splitdrive(path)[1]


def _mirrored(recipe: Recipe, root: str) -> Recipe:
    def moved(path: str, folder: str = "/") -> str:
        return _under(root, os.path.realpath(os.path.join(folder, path)))

    search = recipe.build.search
    lists = {
        name: tuple(map(moved, getattr(search, name))) for name in ("quoted", "user", "forced", "guessed")
    }
    search = replace(search, tree=search.tree and moved(search.tree))
    build = replace(recipe.build, search=replace(search, **lists))  # type: ignore[arg-type]
    if (command := recipe.command) is not None:
        words = list(command.arguments)
        for at, word in enumerate(command.arguments):
            if (option := _PATH_OPTION.fullmatch(word)) and option[2]:
                words[at] = option[1] + moved(option[2], command.directory)
            elif option and at + 1 < len(words):
                words[at + 1] = moved(words[at + 1], command.directory)
        command = command._replace(arguments=tuple(words))
    return replace(recipe, path=moved(recipe.path), build=build, command=command)
