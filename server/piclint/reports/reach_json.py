"""`piclint reach --format json`: the common object, and every figure. See docs/large-binaries.md."""

from typing import Any, TextIO

from piclint.model.findings import Report
from piclint.model.layout import Occupant
from piclint.model.reach import Culprit, Limit, Pair, Reach
from piclint.project.files import shown_path
from piclint.reports.json import document, dump


def write(report: Report, reach: Reach | None, out: TextIO) -> None:
    dump(document(report) | (_figures(reach) if reach else {"headroom": None}), out)


def _figures(reach: Reach) -> dict[str, Any]:
    sections = [*reach.layout.sections, *reach.layout.thread_sections]
    return {
        "headroom": reach.headroom,
        "exact": reach.exact,
        "tightest": reach.tightest and reach.tightest.title,
        "file": shown_path(reach.path),
        "kind": reach.kind,
        "relocations": reach.relocations,
        "overflows": sum(pair.overflow_count for pair in reach.pairs),
        "pairs": [_pair(pair, reach.culprits.get(pair.title)) for pair in reach.pairs],
        "limits": [_limit(limit) for limit in reach.limits],
        "sections": [vars(section) for section in sections],
        "largest_symbols": [_occupant(symbol) | {"input": symbol.input} for symbol in reach.census.symbols],
        "largest_inputs": [_occupant(part) for part in reach.census.inputs],
        "advice": [vars(advice) for advice in reach.advice],
    }


def _pair(pair: Pair, culprit: Culprit | None) -> dict[str, Any]:
    field = pair.tightest
    return {
        "from": pair.source.name,
        "to": pair.target.name,
        "addressing": pair.addressing,
        "headroom": pair.headroom,
        "exact": pair.exact,
        "fields": pair.fields if pair.exact else None,
        "overflows": pair.overflow_count,
        "span": pair.span._asdict(),
        "tightest": {
            "address": field.place,
            "value": field.value,
            "relocation": field.relocation,
            "symbol": field.symbol,
            "function": field.function,
        },
        "culprit": culprit and _culprit(culprit),
    }


def _culprit(culprit: Culprit) -> dict[str, Any]:
    return {
        "section": culprit.stretch.section.name,
        "gap": culprit.stretch.empty,
        "size": culprit.stretch.size,
        "symbol": culprit.symbol and culprit.symbol.name,
        "input": culprit.input,
    }


def _limit(limit: Limit) -> dict[str, Any]:
    return {key: getattr(limit, key) for key in ("name", "section", "headroom", "exact", "detail")}


def _occupant(occupant: Occupant) -> dict[str, Any]:
    return {"name": occupant.name, "section": occupant.section.name, "size": occupant.size}
