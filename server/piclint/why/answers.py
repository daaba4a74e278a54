"""What `piclint why` finds."""

from dataclasses import dataclass
from enum import StrEnum

from piclint.model.findings import Finding


class Reason(StrEnum):
    ASSEMBLY = "assembly"
    NOT_PIC = "not-pic"
    DECLARATION = "declaration"
    OVERFLOW = "overflow"
    UNTRACED = "untraced"


@dataclass(frozen=True)
class Explanation:
    reason: Reason
    text: str
    step: str  # what to do next
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Answer:
    messages: tuple[str, ...]  # distinct, as the log has them
    explanations: tuple[Explanation, ...]  # one object may have several faults
