"""`piclint reach`: measures a file, then judges the figures and says what to do."""

from collections.abc import Iterator
from dataclasses import replace

from piclint.binary.reach.advice import advise
from piclint.binary.reach.estimate import estimate_pairs
from piclint.binary.reach.measure import measure
from piclint.model.build import Link
from piclint.model.findings import BinaryPlace, Finding, Progress, Report, Severity
from piclint.model.reach import RULE, WINDOW, Field, Limit, Pair, Reach, is_near, room_text, size_text

RELINK = "link with -Wl,--emit-relocs"
RELINK_FAILED = "link again with -Wl,--noinhibit-exec,--emit-relocs,--no-relax and measure the output"


def analyse(
    path: str, map_path: str | None, budget: int | None, most_listed: int | None, progress: Progress
) -> Reach:
    reach = measure(path, map_path, most_listed, progress)
    reach.findings = [*_pair_findings(reach), *_limit_findings(reach), *_budget_findings(reach, budget)]
    reach.advice = advise(reach, budget or 0)
    reach.notes = list(_notes(reach))
    return reach


def as_report(reach: Reach) -> Report:
    """With a finding for each overflow, which the text format lists more briefly."""
    overflows = [_overflow(reach, pair, field) for pair in reach.pairs for field in pair.overflows]
    return Report([*overflows, *reach.findings], files=1, notes=reach.notes)


def _overflow(reach: Reach, pair: Pair, field: Field) -> Finding:
    target = f"`{field.symbol}` in {pair.target.name}" if field.symbol else pair.target.name
    source = f"`{field.function}` in {pair.source.name}" if field.function else pair.source.name
    excess = size_text(-pair.addressing.headroom(field.value))
    message = f"{target} is {excess} beyond the reach of a 32-bit field of {source}"
    if culprit := reach.culprits.get(pair.title):
        message += f", because of {culprit}"
    offset = field.place - pair.source.address if pair.exact else None
    finding = _finding(reach, Severity.ERROR, message, None, reach.advice[0].action if reach.advice else None)
    place = BinaryPlace(reach.path, None, pair.source.name, offset, field.function)
    return replace(finding, symbol=field.symbol, relocation=field.relocation, binary=place)


def _pair_findings(reach: Reach) -> Iterator[Finding]:
    """A warning for the tightest pair, unless overflows or a limit already speak for it."""
    if not reach.pairs or any(pair.overflow_count for pair in reach.pairs):
        return
    pair = reach.pairs[0]
    spoken_for = any(limit.from_pairs and limit.headroom == pair.headroom for limit in reach.limits)
    if spoken_for or not is_near(pair.headroom, pair.addressing.capacity):
        return
    if pair.headroom < 0:
        message = f"{pair.title} spans {size_text(-pair.headroom)} more than 32 bits reach"
    else:
        message = f"{pair.title} is near its limit, with {room_text(pair.headroom)}"
    message += f", mostly because of {reach.culprit}"
    conditions = () if pair.exact else (f"small-model code refers to the far end of {pair.target.name}",)
    yield replace(_finding(reach, Severity.WARNING, message, pair.source.name, None), conditions=conditions)


def _limit_findings(reach: Reach) -> Iterator[Finding]:
    overflowing = any(pair.overflow_count for pair in reach.pairs)
    for limit in reach.limits:
        if limit.severity:
            yield _finding(reach, limit.severity, f"{limit.name}: {limit.detail}", limit.section, limit.help)
        elif limit.headroom is not None and is_near(limit.headroom, limit.capacity):
            over = limit.headroom < 0
            if over and overflowing and limit.from_pairs and not limit.exact:
                continue  # a guess adds nothing to the overflows
            state = f"{size_text(abs(limit.headroom))} {'past' if over else 'from'} its limit"
            message = f"{limit.name} is {'' if over else 'only '}{state}; {limit.detail}"
            certain = limit.exact or (reach.kind == "map" and not limit.from_pairs)
            severity = Severity.ERROR if over and certain else Severity.WARNING
            yield _finding(reach, severity, message, limit.section, limit.help)


def _budget_findings(reach: Reach, budget: int | None) -> Iterator[Finding]:
    tightest = reach.tightest
    if budget is None or tightest is None or tightest.headroom is None or tightest.headroom >= budget:
        return
    section, help = (
        (tightest.section, tightest.help) if isinstance(tightest, Limit) else (tightest.source.name, None)
    )
    message = (
        f"the {'headroom' if tightest.exact else 'estimated headroom'} is below the budget of "
        f"{size_text(budget)}: {tightest.title} has {room_text(tightest.headroom)}"
    )
    yield _finding(reach, Severity.ERROR, message, section, help)


def _notes(reach: Reach) -> Iterator[str]:
    if reach.kind == "map":
        yield (
            "A map shows no references, so this is an estimate for small- or medium-model x86-64 code. "
            f"For exact figures, {RELINK_FAILED}."
        )
    elif not reach.exact:
        yield f"This estimate from the layout can be wrong either way. For exact figures, {RELINK}."
    else:
        # A huge array placed last costs nothing until the day that something follows it.
        outer = min(estimate_pairs(reach.layout), key=lambda pair: pair.headroom, default=None)
        if outer and reach.pairs and outer.headroom < reach.pairs[0].headroom - WINDOW // 64:
            yield (
                f"No 32-bit field refers to the far end of {outer.target.name} yet. "
                f"One from {outer.source.name} would have {room_text(outer.headroom)}."
            )
    if unlisted := sum(pair.overflow_count - len(pair.overflows) for pair in reach.pairs):
        yield f"{unlisted:,} more overflows are counted but not listed; --all lists them."


def _finding(
    reach: Reach, severity: Severity, message: str, section: str | None, help: str | None
) -> Finding:
    link = None if reach.kind == "map" else Link(reach.kind)
    place = BinaryPlace(reach.path, section=section)
    return Finding(RULE, severity, message, None, targets=("x86-64",), link=link, help=help, binary=place)
