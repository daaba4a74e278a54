"""Checks one unit on each of its targets, and merges what they find."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from piclint.check.jobs import Job, Part, Result
from piclint.check.judging import Judging, UnwantedError
from piclint.check.readings import Readings
from piclint.check.shelves import Shelf
from piclint.check.suiting import plausible_views
from piclint.check.views import View
from piclint.languages import NASM, Language, is_fragment, language_in
from piclint.model.build import Build, Macros
from piclint.model.findings import Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.model.unit import Reader
from piclint.rules import RULES
from piclint.rules.base import Rule

# The library drops headers, but not all that was noted about them: 200 MiB over the units of Linux.
BUILDS_BEFORE_STARTING_OVER = 6_000


class Checker:
    """Lives for many units, and keeps the headers that they share."""

    def __init__(self, files: Files, runs_nasm: bool = True) -> None:
        self.files = files
        self.runs_nasm = runs_nasm  # otherwise NASM files are unchecked
        self.rules: Mapping[str, Rule] = RULES
        self.is_wanted: Callable[[], bool] = lambda: True  # if not, `run` raises `UnwantedError`
        self._readers: dict[Language, Reader] = {}
        self._readings = Readings()
        self._setups: dict[object, int] = {}
        self._builds_read = 0

    def forget(self, path: str) -> None:
        for reader in self._readers.values():
            reader.forget(path)

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        """Raises `InputError` or `LimitError`."""
        language = language_in(job.path, self.files)
        if language not in self._readers:
            self._readers[language] = language.make_reader(self.files)
        build = replace(build, macros=build.macros + macros) if macros else build
        unit = self._readers[language].read(job.path, build, job.assumptions)
        return View(job.path, build, unit, self._readings, self.rules, partial(self.view, job, build))

    def run(self, job: Job, shelf: Shelf[Part]) -> Result:
        try:
            return self._check(job, shelf)
        except InputError as error:
            return Result(errors=[error])
        except LimitError as error:
            reason = str(error)
        except RecursionError:
            reason = "it is past the limit on nesting"
        except MemoryError:
            reason = "it needs more memory than there is"
        except UnwantedError:
            raise
        except Exception as error:  # one file must not cost the user the rest of the tree
            reason = f"piclint failed on this file ({type(error).__name__}: {error}); please report it"
        finally:
            self._finish(job)
        return Result(unchecked=[Unchecked(job.path, None, reason)])

    def _finish(self, job: Job) -> None:
        if not is_fragment(job.path):
            self.forget(job.path)
        self._builds_read += len(job.builds)
        if self._builds_read >= BUILDS_BEFORE_STARTING_OVER:
            self._readers, self._readings, self._builds_read = {}, Readings(), 0
            gc.collect()

    def _check(self, job: Job, shelf: Shelf[Part]) -> Result:
        if language_in(job.path, self.files) is NASM:
            from piclint.check.nasm import check_nasm  # slow to import

            return check_nasm(job, self.files, self.runs_nasm)
        views = [self.view(job, build) for build in job.builds]
        if "target" in job.builds[0].assumed:
            views = plausible_views(views)
        setups = {view: self._setups.setdefault((view.build, job.rules), len(self._setups)) for view in views}
        return Judging(job, setups, shelf, self.is_wanted).result()
