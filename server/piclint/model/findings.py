"""What a run produces. These values cross process boundaries, so they hold no source text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple, TypeAlias

from piclint.model.build import Link
from piclint.model.source import InputError, Place, SourceFile, Span, decode, encode


class Severity(StrEnum):
    ERROR = "error"  # certain for the stated build
    WARNING = "warning"  # depends on something unseen


class Confirmation(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    NOT_EMITTED = "not-emitted"
    NOT_BUILT = "not-built"


# How the message of a related place starts if that place is a macro's use.
MACRO_USE = "through the macro"


@dataclass(frozen=True)
class Related:
    """A further place that a finding speaks of."""

    place: Place
    message: str


class Cause(NamedTuple):
    """What findings in many places may have in common, with the one change that puts them all right."""

    fact: str
    cure: str


@dataclass(frozen=True)
class Edit:
    """Replaces the bytes from `start` to `end`."""

    path: str
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, span: Span, text: str) -> "Edit":
        return cls(span.file.path, span.file.byte_offset(span.start), span.file.byte_offset(span.end), text)

    def place_in(self, file: SourceFile) -> Place:
        """What it replaces, for editors and SARIF, which count in lines and characters."""
        data = encode(file.text)
        return Span(file, len(decode(data[: self.start])), len(decode(data[: self.end]))).place


@dataclass(frozen=True)
class Fix:
    """Edits that together repair a finding."""

    title: str
    safe: bool
    edits: tuple[Edit, ...]
    doubt: str | None = None  # why it is not safe
    # The statements whose operands or registers it changes. No other fix for them may be made along with it.
    statements: frozenset[int] = frozenset()


# Is told how many are done, and of how many.
Progress: TypeAlias = Callable[[int, int], None]

# A character in a file, by path and offset.
Mark = tuple[str, int]


class Fact(Enum):
    """What a repair may count on about a symbol, and only the whole tree can show."""

    CALLED_FROM_C = auto()  # so its callers expect no more than the calling convention promises
    WRITTEN_IN_C = auto()  # so it takes and keeps no more registers than the convention says
    TAKES_PUSHED = auto()  # its parameters end within the bytes that are pushed for it
    ENTERED_AT_START = auto()  # no code counts bytes from it, reads them or copies them
    STANDS_ALONE = auto()  # C does not measure between it and another file's data
    NOT_CONTINUED = auto()  # of a section: no other file's part starts with data that has no label
    HALVES_TOGETHER = auto()  # no file finishes an address of it that another has started
    RETURNS_NOTHING = auto()  # C declares it `void`
    RETURNS_PLAINLY = auto()  # no assembly has it skip or read what follows its call
    DIRECT = auto()  # it is no indirect function
    NO_NUMBER = auto()  # nothing in the tree makes it a constant
    DECLARED = auto()  # the same, and the tree declares it, so it is no macro from the command line
    DEFINED = auto()  # the same, and the tree has its definition
    BUILT_WITHOUT = auto()  # of a `Switch`: no build file passes it
    NO_MACRO = auto()  # of any word: no build file defines it, by `-D` or a header that it forces in


class Switch(StrEnum):
    """A way to build, under which some repairs do not compile."""

    INTEL_SYNTAX = "with -masm=intel"
    NO_VECTORS = "without vector registers"
    CXX = "as C++"
    STRICT_CASTS = "with -Wcast-qual as an error"
    OWN_REGISTERS = "with -ffixed or -fcall-saved"
    NO_CASTS = "with warnings of casts or conversions as errors"


class Premise(NamedTuple):
    fact: Fact
    name: str
    home: str | None = None  # a file in which macros define it, and whose own uses were followed
    pushed: int = 0  # bytes


@dataclass(frozen=True, eq=False)
class Proposal:
    """A repair as one statement sees it, in one build. `fixes/agreement.py` makes fixes of these."""

    strategy: str
    title: str = ""
    edits: tuple[Edit, ...] = ()  # none if the strategy does not serve, and then a doubt says why
    doubts: tuple[str, ...] = ()
    # Every statement that reads the marked character must propose the edit too.
    claims: tuple[tuple[Mark, Edit], ...] = ()
    # Those of the claims that only add inputs or clobbers, which do no harm to a variant without the fault.
    spare: frozenset[Mark] = frozenset()
    # The targets for which it is right even if they find nothing to repair in this statement.
    also_right_on: tuple[str, ...] = ()
    # Where the edited macros are used, by name: each use must turn up in some statement's `uses_seen`.
    uses_written: tuple[tuple[Mark, str], ...] = ()
    uses_seen: frozenset[Mark] = frozenset()
    alone: bool = False  # it counts on the rest of the statement staying as it is
    premises: frozenset[Premise] = frozenset()
    only_on: str | None = None  # an `#if` keeps the edits from all other targets
    is_last_resort: bool = False  # it is offered only where no other fix is safe
    guarded: "Proposal | None" = None  # the same repair, kept from other targets


@dataclass(frozen=True)
class BinaryPlace:
    """Where a relocation lies."""

    binary: str
    member: str | None = None
    section: str | None = None
    offset: int | None = None
    function: str | None = None


# Alternatives, of which each is some conditions that must all hold. With none, there is no condition.
Alternatives: TypeAlias = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Finding:
    """One fault in one place."""

    rule: str
    severity: Severity
    message: str
    place: Place | None  # None for a relocation whose source is not known
    symbol: str | None = None
    targets: tuple[str, ...] = ()
    link: Link | None = None
    assumed: tuple[str, ...] = ()
    register: str | None = None  # tells apart several findings of one rule in one place
    label: str | None = None  # printed beside the caret
    help: str | None = None  # what to write or do instead
    conditions: tuple[str, ...] = ()  # what a warning depends on; each completes "a fault only if ..."
    built_if: Alternatives = ()  # on unknown macros
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()  # the best first
    proposals: tuple[Proposal, ...] = field(default=(), compare=False)  # until they have become fixes
    relocation: str | None = None
    binary: BinaryPlace | None = None
    confirmation: Confirmation | None = None
    confirmation_reason: str | None = None
    cause: Cause | None = None
    formal: bool = False  # it can do no harm in the code that was read, so only `--select all` reports it
    line_start: Place | None = None  # of its instruction: in the macro, where `place` is an argument
    subject: Place | None = None  # for a rule that gives one finding to a statement or macro: which

    @property
    def when(self) -> str | None:
        """The condition under which it is built, as `#if` would have it."""
        if len(self.built_if) == 1 and len(terms := self.built_if[0]) == 1 and terms[0].startswith("("):
            return terms[0][1:-1] if " || " in terms[0] else terms[0]
        return " || ".join(" && ".join(terms) for terms in self.built_if) or None

    @property
    def identity(self) -> object:
        """The same for all the findings that are merged into one."""
        return (
            (self.rule, self.subject) if self.subject else (self.rule, self.place, self.symbol, self.register)
        )

    @property
    def full_message(self) -> str:
        """The message with its conditions, for formats that have a single line for both."""
        if not self.conditions:
            return self.message
        return f"{self.message} (if {', and '.join(self.conditions)})"


@dataclass(frozen=True)
class Suppressed:
    """A finding that was set aside."""

    finding: Finding
    by: str  # "comment", "baseline" or "override"


@dataclass(frozen=True)
class Omission:
    """Code that was not judged. With no line, it is the whole file."""

    path: str
    line: int | None
    reason: str
    end_line: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "end_line", self.end_line or self.line)


class Unchecked(Omission):
    """Code that piclint could not read, and so does not call clean. The reason says what the user can do."""


class Skipped(Omission):
    """Code that is rightly not judged: another machine's, or left out of every build that is checked."""


@dataclass
class Report:
    """All that a check came to."""

    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Suppressed] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    files: int = 0
    statements: int = 0
    notes: list[str] = field(default_factory=list)  # for the summary: what was assumed or passed over
    confirmed: bool = False  # the findings were put to a compiler
    is_verbose: bool = False  # all that was skipped or unchecked is to be listed
    printed: set[object] = field(default_factory=set)  # the identities of the findings that were shown early

    @property
    def unprinted(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.identity not in self.printed]
