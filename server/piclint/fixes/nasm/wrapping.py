"""Finds the text to put `PIC_REL( )` around: the nearest to the instruction that only mended ones read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from piclint.analysis.nasm import Assembled, Faulty
from piclint.languages.nasm.tokens import Token
from piclint.model.source import Span

_MACRO_START = re.compile(r"(?im)^[ \t]*%i?macro\b")
_MACRO_END = re.compile(r"(?im)^[ \t]*%endm")


class Readers:
    """The items that read each stretch of text which a faulty symbol came through."""

    def __init__(self, codes: Sequence[Assembled]) -> None:
        wanted = {span for code in codes for fault in code.faults for span in fault.token.trail}
        self._faults = {(code, f.position, id(f.token)): f for code in codes for f in code.faults}
        self._uses: dict[Span, dict[tuple[Assembled, int], list[Token]]] = defaultdict(dict)
        for code in codes:
            for position, entry in enumerate(code.reading.entries):
                for token in entry.tokens:
                    for span in wanted.intersection(token.trail):
                        self._uses[span].setdefault((code, position), []).append(token)

    def faults_at(self, span: Span, alone: bool) -> list[Faulty] | None:
        """None if anything else reads it, or it is more than a term of a sum. `alone` allows no offset."""
        found = []
        for (code, position), tokens in self._uses[span].items():
            faults = [fault for each in tokens if (fault := self._faults.get((code, position, id(each))))]
            if len(faults) != 1 or (alone and tokens[1:]) or any(each.text in "[]," for each in tokens):
                return None
            if tokens[0].text.lower() in ("rel", "abs", "dword", "qword", "near"):
                return None
            found += faults
        return found


def spans_for(readers: Readers, faults: Mapping[Faulty, object], alone: bool) -> dict[Faulty, Span]:
    """For those of the faults that have one. All that share a span have equal values in `faults`."""
    chosen: dict[Faulty, Span] = {}
    refused: set[Span] = set()
    for fault, kind in faults.items():
        trail = fault.token.trail
        for at in reversed(range(len(trail))) if fault not in chosen else ():
            if trail[at] in refused or any(map(_may_be_pasted, trail[at + 1 :])):
                continue
            sharing = readers.faults_at(trail[at], alone)
            if sharing and all(
                each not in chosen and each in faults and faults[each] == kind for each in sharing
            ):
                chosen |= dict.fromkeys(sharing, trail[at])
                break
            refused.add(trail[at])
    return chosen


def _may_be_pasted(span: Span) -> bool:
    """Whether a branch of its macro that is not taken here could need a parameter to be a bare name."""
    text = span.file.text
    if not re.fullmatch(r"%\d+", span.text):
        return False
    start = max((each.start() for each in _MACRO_START.finditer(text, 0, span.start)), default=0)
    body = text[start : end.start() if (end := _MACRO_END.search(text, span.end)) else None]
    name = rf"(?:{span.text}(?!\d)|%\{{{span.text[1:]}\}})"
    bare = rf"[\w.]{name}|{name}[\w.%]|%\+\s*{name}|{name}\s*(%\+|:)|%\w*(def|define|assign)\s+{name}|%rotate"
    return re.search(bare, re.sub(r";.*", "", body.lower())) is not None
