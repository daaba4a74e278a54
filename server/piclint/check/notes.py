"""The summary's account of what was assumed and what was passed over."""

from collections.abc import Iterator, Mapping

from piclint.check.jobs import Job, Result
from piclint.check.plan import Plan
from piclint.model.build import Build
from piclint.model.wording import counted, listed
from piclint.project.paths import shown_path
from piclint.targets import TARGETS


def notes(plan: Plan, results: Mapping[Job, Result], unread: int) -> Iterator[str]:
    builds = {build for builds in {job.builds for job in results} for build in builds}
    used = set().union(*(result.targets for result in results.values()))
    if builds:
        yield _build_note([build for build in builds if build.target in used] or list(builds), plan)
    if any(result.guessed for result in results.values()):
        yield "Some macros were guessed, for want of a header or of flags; -p, -I or -D settles them."
    checked = set().union(*(result.checked for result in results.values()))
    foreign = len(set().union(*(result.foreign for result in results.values())) - checked)
    elsewhere = len(plan.elsewhere & plan.sources.keys())
    passed_over = [
        (foreign, "asm statement", "for other machines"),
        (elsewhere, "file", "in other machines' folders"),
        (unread - elsewhere, "file", "that the build does not use"),
    ]
    parts = [f"{counted(count, noun)} {which}" for count, noun, which in passed_over if count > 0]
    if parts:
        yield f"Passed over {listed(parts)}."


def _build_note(builds: list[Build], plan: Plan) -> str:
    database = listed(map(shown_path, plan.databases))
    targets = listed(name for name in TARGETS if any(build.target == name for build in builds))
    if any("target" in build.assumed for build in builds):
        targets += " (guessed; state it with --target)"
    link = listed(sorted({build.link.product for build in builds}), "or")
    if any("link" in build.assumed for build in builds):
        link += " (assumed; state it with --link)"
    symbolic = ", with -Bsymbolic" if any(build.symbolic for build in builds) else ""
    return f"Built for {targets}, as {link}{symbolic}{f', with the flags in {database}' if database else ''}."
