"""Which of a job's targets a unit, and each of its statements, was written for."""

from piclint.analysis.fit import Fit, refusals, suits_a_sibling
from piclint.check.jobs import Job, Result
from piclint.check.outcomes import unchecked_at
from piclint.check.views import View
from piclint.languages import is_fragment
from piclint.model.assembly import Opaque, Refusal
from piclint.model.build import Build
from piclint.model.findings import Finding, Severity
from piclint.model.statement import Statement
from piclint.targets import TARGETS
from piclint.targets.base import Target


def plausible_views(views: list[View]) -> list[View]:
    """Of the guessed targets, those that the unit as a whole could be built for."""
    views = [view for view in views if not view.unit.rejected] or views

    def best_fit(key: int) -> Fit:
        return max(view.statements[key][1].fit for view in views if key in view.statements)

    def builds(view: View) -> bool:
        # A header's inline function that is never called does not reach the assembler.
        own = (entry for batch in view.batches if not batch.header for entry in batch.statements.items())
        return all(
            reading.fit is Fit.FITS or reading.fit == best_fit(key)
            for key, (statement, reading) in own
            if reading.paths[-1] == view.path and not statement.guesses and not statement.unused
        )

    kept = [view for view in views if builds(view)]
    if len(kept) == len(views):
        return views
    best = {key: best_fit(key) for view in views for key in view.statements}
    covered = {
        key for view in kept for key, (_, reading) in view.statements.items() if reading.fit == best[key]
    }
    return (
        kept if covered >= {key for key, suits in best.items() if suits > Fit.UNREADABLE} and kept else views
    )


def suited_views(key: int, holders: list[View], job: Job, result: Result) -> list[View]:
    """The targets to judge a statement on. One that suits none is counted or listed instead."""
    fits = {view: view.statements[key][1].fit for view in holders}
    statement, build = holders[0].statements[key][0], holders[0].build
    best = max(fits.values())
    # Nothing says that code under a guessed macro, or in a header on its own, is meant for this build.
    guessed = "target" in build.assumed or bool(statement.guesses) or is_fragment(job.path)
    elsewhere = best is Fit.FOREIGN or (
        best is Fit.REFUSED and any(_suits_a_sibling(view, key) for view in holders)
    )
    if elsewhere and (guessed or _may_not_be_assembled(statement, holders[0])):
        result.foreign.add(key)
        return []
    suited = [view for view in holders if fits[view] >= (max(best, Fit.REFUSED) if guessed else Fit.REFUSED)]
    if guessed and best is Fit.REFUSED:  # the target with the least to object to is the one that was meant
        counts = {view: len(_refusals(view, key, TARGETS[view.build.target])) for view in suited}
        suited = [view for view in suited if counts[view] == min(counts.values())]
    # A target that cannot parse some of a text loses to one that can.
    if len(suited) > 1 and "target" in build.assumed:
        read = [view for view in suited if _is_read_in_full(view, key)]
        texts = {view.statements[key][0].template.text for view in read}
        suited = [v for v in suited if v in read or v.statements[key][0].template.text not in texts]
    if suited:
        result.checked.add(key)
        result.targets.update(view.build.target for view in suited)
        result.guessed |= bool(statement.guesses)
    elif best is Fit.UNREADABLE and not statement.unused:
        result.unchecked.append(unchecked_at(statement.keyword, "this is no assembly that piclint can read"))
    elif statement.unused:
        result.foreign.add(key)
    elif "invalid-asm" in job.rules:
        result.findings.append(_for_another_machine(statement, [view.build for view in holders]))
    return suited


def _may_not_be_assembled(statement: Statement, view: View) -> bool:
    """A dropped branch, or an inline function that nothing calls, may be written for another target."""
    function = statement.function
    if statement.may_be_dropped:
        return True
    if function is None or not function.inline or not function.name:
        return False
    symbol = view.symbols.by_source_name(function.name)
    return symbol is not None and symbol.discardable


def _is_read_in_full(view: View, key: int) -> bool:
    items = view.statements[key][1].listing.items
    return not any(isinstance(item, Opaque) and item.reason for item in items)


def _suits_a_sibling(view: View, key: int) -> bool:
    statement, reading = view.statements[key]
    return suits_a_sibling(statement, reading.listing, TARGETS[view.build.target])


def _refusals(view: View, key: int, target: Target) -> list[Refusal]:
    statement, reading = view.statements[key]
    return refusals(statement, reading.listing, target)


def _for_another_machine(statement: Statement, builds: list[Build]) -> Finding:
    targets = tuple(build.target for build in builds)
    conditions = () if builds[0].configured else (f"this file is built for {' or '.join(targets)}",)
    return Finding(
        "invalid-asm",
        Severity.WARNING if conditions else Severity.ERROR,
        f"this is another machine's assembly, so it does not build for {' or '.join(targets)}",
        statement.keyword.origin.outermost.place,
        targets=targets,
        link=builds[0].link,
        assumed=builds[0].reported_assumptions,
        help="guard it with that machine's predefined macro",
        conditions=conditions,
    )
