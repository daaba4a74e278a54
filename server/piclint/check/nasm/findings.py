"""One wording for a fault, whether piclint read it from the text or from nasm's object."""

from collections.abc import Iterator

from piclint.analysis.nasm import Assembled, Faulty
from piclint.binary.causes import object_message
from piclint.check.nasm.advice import advice
from piclint.check.nasm.places import MAX_USES_SHOWN, Spot
from piclint.fixes.x86.dead import dead_registers
from piclint.languages.nasm.tokens import text_of
from piclint.model.assembly import Instruction
from piclint.model.build import Build
from piclint.model.findings import MACRO_USE, Finding, Related, Severity
from piclint.model.symbols import Relocation, Symbol
from piclint.platforms.elf.judge import binds_locally, judge
from piclint.rules.causes import binding_cause, definitions_of
from piclint.targets import TARGETS


def finding_of(
    spot: Spot, relocation: Relocation, symbol: Symbol, build: Build, free: str | None = None
) -> Finding:
    verdict = judge(relocation, symbol, build)
    assert verdict is not None  # only such references come here
    rule = "read-only-pointer" if spot.is_data and verdict.rule == "absolute-address" else verdict.rule
    conditions = verdict.conditions + ("the compiler builds PIEs by default",) * ("pic" in build.assumed)
    word = TARGETS[build.target].pointer_size
    return Finding(
        rule,
        Severity.WARNING if conditions else Severity.ERROR,
        object_message(rule, f"`{spot.symbol}`", relocation, build),
        spot.place,
        spot.symbol,
        targets=(build.target,),
        link=build.link,
        assumed=build.reported_assumptions,
        label=relocation.name,
        help=advice(rule, spot.symbol, spot.code, word, binds_locally(symbol, build), free),
        conditions=conditions,
        related=(*spot.related, *definitions_of(rule, symbol)),
        relocation=relocation.name,
        cause=binding_cause(rule, symbol, build),
    )


def findings_in(code: Assembled) -> Iterator[tuple[Faulty, Finding]]:
    """One for all the uses of a macro."""
    alike: dict[object, list[Faulty]] = {}
    for fault in code.faults:
        alike.setdefault((fault.key, fault.reference.kind), []).append(fault)
    for faults in alike.values():
        first, site = faults[0], code.site
        symbol = site.linked(first.reference.symbol)
        yield (
            first,
            finding_of(
                _spot(code, first), first.reference.relocation, symbol, site.build, _free(code, faults)
            ),
        )


def _spot(code: Assembled, fault: Faulty) -> Spot:
    level = fault.level_of(fault.spelt)
    uses = fault.lines[0 if level is None else level + 1 :][-MAX_USES_SHOWN:]
    return Spot(
        fault.spelt.place,
        fault.name,
        text_of(code.reading.entries[fault.position].tokens),
        not isinstance(fault.reference.item, Instruction),
        tuple(Related(each.place, f"{MACRO_USE} used here") for each in uses),
    )


def _free(code: Assembled, faults: list[Faulty]) -> str | None:
    """A register that holds nothing at any of them."""
    if not all(isinstance(each.reference.item, Instruction) for each in faults):
        return None
    found = [
        [each.family for each in dead_registers(code.site, fault.position) if not each.doubt]
        for fault in faults
    ]
    return next((family for family in found[0] if all(family in each for each in found)), None)
