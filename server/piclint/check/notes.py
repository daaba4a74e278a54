"""The summary's account of what was assumed."""

from collections.abc import Iterator, Mapping
from functools import partial

from piclint.check.jobs import Job, Result
from piclint.check.plan import Plan
from piclint.languages import C, language_of
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.model.wording import counted, listed, sampled
from piclint.platforms import machine_name
from piclint.project.files import shown_path
from piclint.project.includers import MAX_INCLUDERS
from piclint.targets import TARGETS

MAX_UNITS_NAMED = 10


def notes(plan: Plan, results: Mapping[Job, Result], findings: list[Finding]) -> Iterator[str]:
    used = {build for result in results.values() for build, _ in result.variants}
    if builds := used or {build for job in results for build in job.builds}:
        yield _build_note(list(builds), plan)
    if units := sorted(filter(partial(_is_unfit_for_library, plan), plan.sources)):
        yield (
            f"The database builds {counted(len(units), 'unit')} without -fPIC, which a shared library needs: "
            f"{sampled(map(shown_path, units), MAX_UNITS_NAMED)}."
        )
    includers = plan.surroundings.includers
    if headers := sorted(path for path in plan.sources if len(includers.get(path, ())) >= MAX_INCLUDERS):
        yield (
            f"Only the nearest {MAX_INCLUDERS} includers were tried for "
            f"{sampled(map(shown_path, headers), MAX_UNITS_NAMED)}; check the whole tree for any others."
        )
    if any(finding.built_if for finding in findings):
        yield "Some findings depend on macros that the tree does not define; -p, -D or -U settles them."


def _is_unfit_for_library(plan: Plan, path: str) -> bool:
    """Only C and C++ count: to an assembler the flag makes no difference."""
    project = plan.sources[path].project
    is_compiled = bool(project.commands(path)) and language_of(path) is C
    return is_compiled and plan.configuration.settings(path).link is Link.SHARED and project.lacks_pic(path)


def _build_note(builds: list[Build], plan: Plan) -> str:
    database = listed(map(shown_path, plan.databases))
    in_order = sorted(builds, key=lambda build: (not build.is_elf, list(TARGETS).index(build.target)))
    targets = listed(dict.fromkeys(map(machine_name, in_order)))
    if any("target" in build.assumed for build in builds):
        targets += " (guessed; state it with --target)"
    link = listed(sorted({build.link.product for build in builds}), "or")
    if any("link" in build.assumed for build in builds):
        link += " (assumed; state it with --link)"
    symbolic = ", with -Bsymbolic" if any(build.symbolic for build in builds) else ""
    return f"Built for {targets}, as {link}{symbolic}{f', with the flags in {database}' if database else ''}."
