"""Runs one job after another, and keeps the headers that they share."""

import gc
from collections.abc import Callable

from piclint.analysis.site import Site
from piclint.check.jobs import Job, Lookups, Result
from piclint.check.judging import Judging, UnwantedError
from piclint.check.linkage.facts import Facts
from piclint.check.linkage.linker import Linker
from piclint.check.nasm import check_nasm, judged_by_nasm
from piclint.check.nasm.target import TargetCheck, UseOfNasm
from piclint.check.testimony import testimony
from piclint.check.units import LookUp, Units, alone
from piclint.languages import GAS, NASM, is_fragment, language_in
from piclint.languages.dialects import other_assembler
from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.model.wording import by_object
from piclint.preprocessor.library import Library

# A tree may have more headers than fit in memory. Past this, they are all dropped, and read again as needed.
MAX_KEPT_CHARACTERS = 30_000_000


class Checker:
    def __init__(self, files: Files, runs_nasm: bool = True, keeps_units: bool = False) -> None:
        """`runs_nasm` is for the NASM that piclint cannot follow. `keeps_units` is for the next keystroke."""
        self.files = files
        self.library = Library(files)
        self.runs_nasm = runs_nasm
        self.is_wanted: Callable[[], bool] = lambda: True  # if not, `run` raises `UnwantedError`
        self.linker: Linker | None = None
        self._keeps_units = keeps_units

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process starts with nothing read."""
        return type(self), (self.files, self.runs_nasm), self.linker and self.linker.facts

    def __setstate__(self, facts: Facts) -> None:
        self.link_by(facts)

    def link_by(self, facts: Facts) -> None:
        """From here on, a job sees the definitions of other units."""
        self.linker = Linker(facts, self.library, self.runs_nasm)

    def units(self, job: Job) -> Units:
        """Raises `InputError` or `LimitError`."""
        return Units(self.library, job.path, language_in(job.path, self.files), self._look_up(job, Lookups()))

    def nasm_objects(self, job: Job) -> Result:
        """Raises `InputError` or `LimitError`."""
        return judged_by_nasm(job, self.files, self._look_up(job, Lookups()))

    def nasm_sites(self, job: Job, build: Build) -> list[Site]:
        """Raises `InputError` or `LimitError`."""
        look_up = self._look_up(job, Lookups())
        check = TargetCheck(self.files.read(job.path), build, self.files, UseOfNasm.NEVER, look_up)
        return [each.site for each in check.codes]

    def _look_up(self, job: Job, lookups: Lookups) -> LookUp:
        return self.linker.for_job(job, lookups) if self.linker else alone

    def run(self, job: Job) -> Result:
        try:
            lookups = Lookups()
            result = self._check(job, self._look_up(job, lookups))
            result.lookups = lookups
            return result
        except InputError as error:
            return Result(errors=[error])
        except LimitError as error:
            reason = by_object(str(error))
        except RecursionError:
            reason = by_object("it is past the limit on nesting")
        except MemoryError:
            reason = by_object("it needs more memory than there is")
        except UnwantedError:
            raise
        except Exception as error:  # one file must not cost the user the rest of the tree
            reason = f"piclint failed on this file ({type(error).__name__}: {error}); please report it"
        finally:
            self._finish(job)
        result = Result(unchecked=[] if job.only else [Unchecked(job.path, None, reason)])
        result.ledger.omissions.update(Unchecked(path, None, reason) for path in job.only or job.scope or ())
        return result

    def _check(self, job: Job, look_up: LookUp) -> Result:
        language = language_in(job.path, self.files)
        if language is NASM:
            return check_nasm(
                job, self.files, UseOfNasm.IF_NEEDED if self.runs_nasm else UseOfNasm.NEVER, look_up
            )
        if language is GAS and (dialect := other_assembler(self.files.read(job.path).text)):
            reason = by_object(f"this is written for {dialect}, which piclint does not read")
            return Result(unchecked=[Unchecked(job.path, None, reason)], repeatable=True)
        units = Units(self.library, job.path, language, look_up)
        if job.witness_on is None:
            result = Judging(job, units, self.is_wanted).result()
        else:
            result = testimony(job, units, self.is_wanted)
        result.repeatable = True
        return result

    def _finish(self, job: Job) -> None:
        if not self._keeps_units and not is_fragment(job.path):
            self.library.forget(job.path)
        if self.library.characters > MAX_KEPT_CHARACTERS:
            self.library = Library(self.files)
            if self.linker:
                self.linker.library = self.library
            gc.collect()
