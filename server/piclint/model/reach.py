"""How far the 32-bit fields of a linked file reach, and how much room they have left."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from piclint.model.findings import Finding, Severity
from piclint.model.layout import Census, Layout, Occupant, Section, Span, Stretch

RULE = "out-of-reach"
WINDOW = 2**31
WRAP = 2**32
ADDRESS_SPACE = 2**64
LARGE_DATA_THRESHOLD = 65536  # the medium model moves larger variables, unless told otherwise
UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}


def size_text(size: int) -> str:
    """Such as `1.50 GiB`."""
    for unit, scale in reversed(UNITS.items()):
        if size >= scale:
            return f"{size / scale:,.2f} {unit}"
    return f"{size:,} byte{'' if size == 1 else 's'}"


def room_text(headroom: int) -> str:
    return f"{size_text(abs(headroom))} {'over' if headroom < 0 else 'left'}"


def is_near(headroom: int, capacity: int) -> bool:
    return headroom < capacity // 8


class Addressing(StrEnum):
    """What a field counts from."""

    RELATIVE = "relative"  # its own place
    SIGNED = "absolute-signed"  # address zero, as R_X86_64_32S
    UNSIGNED = "absolute"  # address zero, as R_X86_64_32
    THREAD = "thread"  # one end of the thread-local block

    @property
    def capacity(self) -> int:
        return WRAP if self is Addressing.UNSIGNED else WINDOW

    def headroom(self, value: int) -> int:
        """How much further the target may move away; negative if `value` does not fit."""
        if value >= 0:
            return self.capacity - 1 - value
        if self is Addressing.UNSIGNED:
            return value
        if self is Addressing.SIGNED and value >= -WINDOW:
            return -1 - value  # a kernel, which grows towards the top of the address space
        return WINDOW + value


class Field(NamedTuple):
    """One 32-bit field: a real one, or the farthest that a layout may hold."""

    place: int
    target: int
    value: int  # what it has to hold
    relocation: str | None = None
    symbol: str | None = None
    function: str | None = None  # the symbol that the field lies in
    relaxed: bool = False  # a load from the GOT, which the linker made direct


@dataclass
class Pair:
    """All the fields in one section that address another in the same way."""

    source: Section
    target: Section
    addressing: Addressing
    tightest: Field
    exact: bool = True
    fields: int = 0
    overflow_count: int = 0
    overflows: list[Field] = field(default_factory=list)  # may stop short of `overflow_count`

    @property
    def headroom(self) -> int:
        return self.addressing.headroom(self.tightest.value)

    @property
    def title(self) -> str:
        absolute = self.addressing in (Addressing.SIGNED, Addressing.UNSIGNED)
        return f"{self.source.name} -> {self.target.name}" + (f" ({self.addressing})" if absolute else "")

    @property
    def span(self) -> Span:
        """The addresses between which anything added counts against the tightest field."""
        place, target, value = self.tightest[:3]
        if self.addressing is Addressing.RELATIVE:
            return Span(min(place, target), max(place, target))
        if self.addressing is Addressing.THREAD:
            return Span(0, abs(value))
        return Span(target, ADDRESS_SPACE) if value < 0 else Span(0, target)


@dataclass(frozen=True)
class Limit:
    """A limit that no code model lifts."""

    name: str
    detail: str
    headroom: int | None = None  # None where nothing is 32 bits wide
    capacity: int = WINDOW
    exact: bool = True
    section: str | None = None
    severity: Severity | None = None  # set for a fault other than a lack of room, which `detail` states
    help: str | None = None
    from_pairs: bool = False  # its figure is that of a pair, which is reported as such

    @property
    def title(self) -> str:
        return self.name


@dataclass(frozen=True)
class Culprit:
    """What takes most of a span: a section or a gap, and the symbol and input that explain it, if any do."""

    stretch: Stretch
    symbol: Occupant | None = None
    input: str | None = None

    def __str__(self) -> str:
        section, size = self.stretch.section.name, size_text(self.stretch.size)
        if self.stretch.empty:
            return (
                f"{size} of empty space before {section}, which starts at {self.stretch.section.address:#x}"
            )
        origin = f" from {self.input}" if self.input else ""
        if self.symbol:
            return f"`{self.symbol.name}` ({size_text(self.symbol.size)} in {section}{origin})"
        return f"{size} of {section}" + (f", most of it{origin}" if origin else "")


@dataclass(frozen=True)
class Advice:
    name: str
    action: str
    cost: str
    compile_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    linker_script: str | None = None


@dataclass
class Reach:
    """All that `piclint reach` finds out about one file."""

    path: str
    kind: str  # "exe", "pie", "shared" or "map"
    exact: bool
    layout: Layout
    pairs: list[Pair]  # tightest first
    limits: list[Limit]
    relocations: int = 0
    census: Census = field(default_factory=Census)  # of the tightest pair's span
    culprits: dict[str, Culprit] = field(default_factory=dict)  # by the title of a pair
    advice: list[Advice] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def tightest(self) -> Pair | Limit | None:
        limits = [limit for limit in self.limits if limit.headroom is not None]
        candidates: list[Pair | Limit] = [*self.pairs[:1], *limits]
        return min(candidates, key=lambda entry: entry.headroom or 0, default=None)

    @property
    def headroom(self) -> int | None:
        return None if self.tightest is None else self.tightest.headroom

    @property
    def culprit(self) -> Culprit | None:
        return self.culprits.get(self.pairs[0].title) if self.pairs else None
