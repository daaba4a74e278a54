"""What became of each piece of asm. Jobs add to it in any order, and what one has read outweighs the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from piclint.index.sites import Site
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.model.source import SourceFile, Span
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.tokens import masked, plain_lines
from piclint.preprocessor.walk import Inclusion

UNUSED_MACRO = "it stands in a macro that nothing uses in the builds that are checked"
_DROPPED = "it is an argument of a macro that drops it"
UNREACHED = "piclint did not come to this asm; please report it, and check the object with `piclint elf`"
_CODE = re.compile(r"^[ \t]*[^\s#]", re.MULTILINE)
_RUN = re.compile("1+")


def line_set(first: int, last: int) -> int:
    """A set of lines is a number, with a bit for each."""
    return (1 << last + 1) - (1 << first) if last >= first else 0


def live_lines(inclusion: Inclusion) -> int:
    lines = line_set(1, len(inclusion.file.source.line_starts))
    for arm in (arm for taken in inclusion.taken for arm in taken.siblings if arm is not taken):
        lines &= ~line_set(arm.line, arm.last_line) if arm.parts else -1
    return lines


@dataclass(slots=True)
class Ledger:
    read: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # the live lines of each file
    omissions: set[Omission] = field(default_factory=set)  # what some variant left out, and why
    # By path and offset, the asm keywords that were come to: with None, or with why their asm is skipped.
    keywords: dict[tuple[str, int], str | None] = field(default_factory=dict)

    def note(self, spans: Iterable[Span], skipped_because: str | None = None) -> None:
        for span in spans:
            self._note((span.file.path, span.start), skipped_because)

    def update(self, other: "Ledger") -> None:
        for path, lines in other.read.items():
            self.read[path] |= lines
        self.omissions |= other.omissions
        for keyword, reason in other.keywords.items():
            self._note(keyword, reason)

    def _note(self, keyword: tuple[str, int], reason: str | None) -> None:
        earlier = self.keywords.get(keyword, reason)
        self.keywords[keyword] = earlier and reason and min(earlier, reason)


def unread_sites(
    ledger: Ledger, file: ScannedFile, sites: Iterable[Site], omissions: list[Omission]
) -> Iterator[Omission]:
    """For C. `omissions` are the file's own."""
    path, read = file.path, ledger.read.get(file.path, 0)
    for site in sites:
        first, last = (file.source.position(offset)[0] for offset in (site.start, site.end))
        if (path, site.start) in ledger.keywords:
            if reason := ledger.keywords[path, site.start]:
                yield Skipped(path, first, reason, last)
            continue
        around = [each for each in omissions if (each.line or 0) <= first <= (each.end_line or first)]
        if around and not read >> first & 1:
            nearest = min(around, key=_precedence)  # one that is unchecked is listed as a whole
            yield from [replace(nearest, line=first, end_line=last)] if isinstance(nearest, Skipped) else []
        elif site.in_macro:
            yield Skipped(path, first, UNUSED_MACRO, last)
        elif read >> first & 1 and _is_argument(file, site):
            yield Skipped(path, first, _DROPPED, last)
        else:
            yield Unchecked(path, first, UNREACHED, last)


def unread_stretches(ledger: Ledger, file: SourceFile, omissions: list[Omission]) -> Iterator[Omission]:
    """The lines of `omissions` that hold code and that no variant read."""
    done = ledger.read.get(file.path, 0)
    if not done and (whole := [each for each in omissions if each.line is None]):
        yield min(whole, key=_precedence)
        return
    code, starts = "", [*file.line_starts, len(file.text)]
    for omission in sorted(omissions, key=_precedence):
        first, last = omission.line or 1, omission.end_line or len(file.line_starts)
        if left := line_set(first, last) & ~done:
            code = code or masked(plain_lines(file.text))
            done |= left
            for run in _RUN.finditer(f"{left >> first:b}"[::-1]):
                start, end = first + run.start(), first + run.end() - 1
                text = code[starts[start - 1] : starts[min(end, len(starts) - 1)]]
                if _CODE.search(text) or isinstance(omission, Unchecked):
                    yield replace(omission, line=start, end_line=end)


def _precedence(omission: Omission) -> tuple[bool, int, str]:
    """Unchecked before skipped, and then the narrowest."""
    length = (omission.end_line or 2**31) - (omission.line or 0)
    return isinstance(omission, Skipped), length, omission.reason


def _is_argument(file: ScannedFile, site: Site) -> bool:
    before = masked(file.text[: site.start])
    return before.count("(") > before.count(")")
