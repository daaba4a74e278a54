"""How one text of a file differs from the next: as one stretch, replaced by another."""

from bisect import bisect_left

from piclint.model.source import SourceFile


class Change:
    def __init__(self, old: SourceFile, new: SourceFile) -> None:
        self.start = _common_start(old.text, new.text)
        self.growth = len(new.text) - len(old.text)
        # In the old text.
        self.end = len(old.text) - _common_start(old.text[self.start :][::-1], new.text[self.start :][::-1])
        # With a character to each side, since a CR and an LF may have been parted or joined.
        first = max(self.start - 1, 0)
        before, after = old.text[first : self.end + 1], new.text[first : self.end + self.growth + 1]
        self._keeps_lines = all(before.count(end) == after.count(end) for end in ("\n", "\r", "\r\n"))
        self._next_line = old.text.find("\n", self.end) + 1 or len(old.text) + 1

    def moved(self, offset: int) -> int:
        return offset if offset < self.end else offset + self.growth

    def leaves_in_place(self, start: int, end: int) -> bool:
        """Whether a stretch of the old text, and the character after it, are at the same line and column."""
        return end < self.start or (self._keeps_lines and start >= self._next_line)


def _common_start(one: str, other: str) -> int:
    """By halving, which is far quicker in Python than comparing character by character."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])
