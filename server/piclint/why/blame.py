"""Given the faults in an object, tells hand-written assembly from a missing -fPIC."""

from collections import defaultdict
from collections.abc import Iterator

from piclint.binary.causes import ASSEMBLY_SUFFIXES, Cause
from piclint.check.sources import SourceCheck
from piclint.model.build import Link
from piclint.model.findings import Finding
from piclint.toolchain.matching import LINKER_RULES
from piclint.toolchain.messages import Message
from piclint.why import wording
from piclint.why.evidence import Evidence, all_findings
from piclint.why.units import asks_for_local_exec, is_linked, quoted_words, source_of
from piclint.why.wording import Explanation, Reason


def causes_of(
    evidence: Evidence, faults: list[Finding], message: Message, link: Link
) -> Iterator[Explanation]:
    by_unit = defaultdict(list)
    for fault in faults:
        by_unit[wording.unit_name(fault)].append(fault)
    for unit in by_unit.values():
        assert unit[0].binary is not None
        if not is_linked(unit[0]) and evidence.places.is_system(unit[0].binary.binary):
            yield wording.installed(unit[0], link)
            continue
        source = source_of(unit, message.source, evidence.places)
        yield from _unit_causes(evidence, unit, source, link)


def _unit_causes(
    evidence: Evidence, faults: list[Finding], source: str | None, link: Link
) -> Iterator[Explanation]:
    name, causes = wording.unit_name(faults[0]), set(map(_cause, faults))
    lacks_pic = causes & {Cause.NOT_PIC, Cause.ASSEMBLY_IN_NOT_PIC}
    if source is None and causes == {Cause.NOT_PIC}:
        yield wording.not_pic(faults[0], source, link)
        return
    check = evidence.sources((source or evidence.places.top,), LINKER_RULES, faults[0].targets, link)
    found, symbols = all_findings(check), {fault.symbol for fault in faults}
    written = [finding for finding in found if finding.symbol and finding.symbol in symbols]
    # An object has no name for a label.
    if source and (None in symbols or Cause.ASSEMBLY_IN_PIC in causes):
        written = found
    if written:
        basis = "" if source else " (going by the symbol's name, since the unit's source is not known)"
        yield wording.hand_written(f"in {name}{basis}", written)
    is_tls = {fault.rule for fault in faults} == {"tls-model"}
    if Cause.TLS_MODEL in causes or (is_tls and not written and source and asks_for_local_exec(source)):
        text = f"{name} uses the local-exec model, because of {Cause.TLS_MODEL.value}"
        yield Explanation(Reason.DECLARATION, text, Cause.TLS_MODEL.advice("", link))
    elif lacks_pic or _compiler_made(faults, source, check, written):
        yield wording.not_pic(faults[0], source, link)
    elif not written and causes != {Cause.UNKNOWN}:
        yield wording.hand_written(f"in {name}", faults)
    elif not written:
        lack = "its source's real flags" if source else "its source"
        text = f"{name} is not PIC, but without {lack} a missing -fPIC cannot be told from assembly"
        step = "compile it with -fPIC -g; if the message stays, run `piclint why` again for the line"
        yield Explanation(Reason.UNTRACED, text, step, tuple(faults))


def _compiler_made(
    faults: list[Finding], source: str | None, check: SourceCheck, written: list[Finding]
) -> bool:
    """Whether some reference is in no template of a unit that was read in full. Operands make such too."""
    if source is None or source.endswith(ASSEMBLY_SUFFIXES) or check.report.unchecked or check.report.errors:
        return False
    named = {finding.symbol for finding in written} | quoted_words(source) | ({None} if written else set())
    rest = [fault for fault in faults if fault.symbol not in named]
    return bool(rest) and written == all_findings(check) and Cause.ASSEMBLY_IN_PIC not in map(_cause, rest)


def _cause(fault: Finding) -> Cause:
    return next(
        (cause for cause in Cause if cause.value and fault.message.endswith(cause.explain(""))), Cause.UNKNOWN
    )
