"""Which words of a function's body can run after which."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from piclint.analysis.registers.paths import closure

MAX_DEPTH = 100  # of statements. A deeper one may run its words in any order.

_HEADS = {"if", "for", "while", "switch"}
_STARTS = {"do", "else", "return", "case", "goto", "break", "continue"}
_CHOICES = {"?", "&&", "||", "sizeof", *_HEADS}
_IDLE = {";", "}", "return", "break"}
_ENTRY, _EXIT = 0, 1


class Reach(NamedTuple):
    """The words that can run on one side of a place."""

    places: set[int]
    is_open: bool  # it goes on into the caller


class ControlFlow:
    """A block is a simple statement or a test. It is known by its number, and its words by their places."""

    def __init__(self, words: list[str], mates: Mapping[int, int]) -> None:
        graph = _Builder(words, mates)
        self._words, self._blocks, self._next = words, graph.blocks, graph.edges
        self.loops = graph.loops
        self._starts = [each.start for each in self._blocks]
        self._previous: dict[int, set[int]] = defaultdict(set)
        for source, goals in self._next.items():
            for goal in goals:
                self._previous[goal].add(source)

    def after(self, at: int, ends: Iterable[int] = ()) -> Reach:
        """As far as the end of any block that is sure to run one of the `ends`."""
        own = self._around(at)
        return self._reach(own, range(at + 1, self._blocks[own].stop), ends, self._next, _EXIT)

    def before(self, at: int, ends: Iterable[int] = ()) -> Reach:
        own = self._around(at)
        return self._reach(own, range(self._blocks[own].start, at), ends, self._previous, _ENTRY)

    def ends_after(self, at: int) -> bool:
        """Whether the function only returns from there on."""
        own = self._around(at)

        def is_idle(places: range) -> bool:
            return _IDLE.issuperset(self._words[places.start : places.stop])

        def onward(number: int) -> Iterable[int]:
            return self._next.get(number, ()) if is_idle(self._blocks[number]) else ()

        seen = closure(self._next.get(own, ()), onward)
        rest = [range(at + 1, self._blocks[own].stop), *(self._blocks[number] for number in seen)]
        return _EXIT in seen and all(map(is_idle, rest))

    def _reach(
        self, own: int, rest: range, ends: Iterable[int], edges: Mapping[int, set[int]], edge: int
    ) -> Reach:
        certain = [at for at in ends if self._is_certain(at)]
        if any(at in rest for at in certain):
            return Reach(set(rest), is_open=False)
        last = set(map(self._around, certain))
        seen = closure(edges.get(own, ()), lambda number: () if number in last else edges.get(number, ()))
        return Reach(set(rest).union(*(self._blocks[number] for number in seen)), edge in seen)

    def _around(self, at: int) -> int:
        return max(bisect_right(self._starts, at) - 1, _ENTRY)

    def _is_certain(self, at: int) -> bool:
        """Whether it runs whenever its block does."""
        return _CHOICES.isdisjoint(self._words[self._blocks[self._around(at)].start : at])


class _Builder:
    """Reads statements by their shape. `_open` holds the blocks that lead to whatever is read next."""

    def __init__(self, words: list[str], mates: Mapping[int, int]) -> None:
        self.blocks = [range(0), range(0)]
        self.edges: dict[int, set[int]] = defaultdict(set)
        self.loops: list[range] = []
        self._words, self._mates = words, mates
        self._open = [_ENTRY]
        self._breaks: list[list[int]] = [[]]
        self._continues: list[list[int]] = [[]]
        self._switches: list[list[int]] = [[]]  # the test, and then each `default`
        self._labels: dict[str, int] = {}
        self._depth = 0
        self._statements(0, len(words))
        self._lead_to(_EXIT)
        self._add_jumps()

    def _word(self, at: int) -> str:
        return self._words[at] if at < len(self._words) else ""

    def _past(self, at: int) -> int:
        """A word, or a pair of brackets."""
        return max(self._mates.get(at, at), at) + 1

    def _find(self, at: int, stop: int, wanted: Container[str]) -> int:
        while at < stop and self._word(at) not in wanted:
            at = self._past(at)
        return min(at, stop)

    def _lead_to(self, number: int) -> None:
        for source in self._open:
            self.edges[source].add(number)
        self._open = []

    def _add(self, start: int, stop: int) -> int:
        number = len(self.blocks)
        self.blocks.append(range(start, min(stop, len(self._words))))
        self._lead_to(number)
        self._open = [number]
        return number

    def _add_jumps(self) -> None:
        """`asm goto` only names its labels, and `goto *p` may go to any."""
        for number, block in enumerate(self.blocks if self._labels else ()):
            words = self._words[block.start : block.stop]
            if words[:1] in (["goto"], ["asm"]):
                names = self._labels if words[1:2] == ["*"] else self._labels.keys() & words
                self.edges[number].update(self._labels[name] for name in names)

    def _statements(self, at: int, stop: int) -> None:
        while at < stop:
            at = self._statement(at, stop)

    def _statement(self, at: int, stop: int) -> int:
        """Returns the place past it."""
        if self._depth >= MAX_DEPTH:
            number = self._add(at, stop)
            self.edges[number].add(number)
            return stop
        self._depth += 1
        at = self._past_labels(at, stop)
        end = self._reader(at)(at, stop) if at < stop else stop
        self._depth -= 1
        return end

    def _reader(self, at: int) -> Callable[[int, int], int]:
        word = self._word(at)
        if word in _HEADS and self._word(at + 1) in ("(", "constexpr"):
            return {"if": self._if, "switch": self._switch}.get(word, self._loop)
        return {"{": self._compound, "do": self._do}.get(word, self._simple)

    def _past_labels(self, at: int, stop: int) -> int:
        while at < stop and ((word := self._word(at)) == "case" or self._word(at + 1) == ":"):
            if word in ("case", "default"):
                self._open += self._switches[-1][:1]
            number = self._labels[word] = self._add(at, at)
            self._switches[-1] += [number] * (word == "default")
            at = self._find(at, stop, ":") + 1
        return at

    def _compound(self, at: int, stop: int) -> int:
        end = self._past(at)
        self._statements(at + 1, end - 1)
        return end

    def _test(self, at: int, stop: int) -> int:
        start = self._find(at, stop, "(")
        self._expression(start, end := self._past(start))
        return end

    def _if(self, at: int, stop: int) -> int:
        done: list[int] = []
        while self._word(at) == "if" and at < stop:
            at = self._test(at, stop)
            skipping = list(self._open)
            at = self._statement(at, stop)
            done, self._open = done + self._open, skipping
            if self._word(at) != "else":
                break
            at += 1
        else:
            at = self._statement(at, stop)
        self._open += done
        return at

    def _switch(self, at: int, stop: int) -> int:
        at = self._test(at, stop)
        self._switches.append([self._add(at, at)])
        self._breaks.append([])
        self._open = []
        at = self._statement(at, stop)
        test, *defaults = self._switches.pop()
        self._open += self._breaks.pop() + [test] * (not defaults)
        return at

    def _loop(self, at: int, stop: int) -> int:
        end = self._past(at + 1)
        first = self._find(at + 2, end, ";")
        second = self._find(first + 1, end, ";")
        if second == end:  # `while`, or C++'s `for` over a range
            first = at + 1
        self._add(at + 1, first)
        test, step = self._add(first, second), self._add(second, end)
        self.edges[test].remove(step)
        self.edges[step].add(test)
        self._open = [test]
        end, breaks = self._body(end, stop)
        self._lead_to(step)
        self.loops.append(range(at, end))
        is_endless = "".join(self._words[first:second]) in (";", "(1)", "(true)")
        self._open = breaks + [test] * (not is_endless)
        return end

    def _do(self, at: int, stop: int) -> int:
        start = self._add(at, at)
        at, breaks = self._body(at + 1, stop)
        if self._words[at + 1 : at + 4] in (["(", "0", ")"], ["(", "false", ")"]):
            end = at + 4
        else:
            end = self._test(at, stop) if self._word(at) == "while" else at
            self.edges[len(self.blocks) - 1].add(start)
            self.loops.append(range(self.blocks[start].start, end))
        self._open += breaks
        return end + (self._word(end) == ";")

    def _body(self, at: int, stop: int) -> tuple[int, list[int]]:
        self._breaks.append([])
        self._continues.append([])
        at = self._statement(at, stop)
        self._open += self._continues.pop()
        return at, self._breaks.pop()

    def _simple(self, at: int, stop: int) -> int:
        """An undefined macro may lack its `;`, or be the head of a loop."""
        end = self._find(self._past(at), stop, {";", "{", *_HEADS, *_STARTS}) if self._word(at) != ";" else at
        while self._word(end) == "{" and not self._is_compound(end) and end < stop:
            end = self._find(self._past(end), stop, {";", "{"})
        end += self._word(end) == ";"
        self._expression(at, end)
        if self._word(end) == "{" and self._word(end - 1) != ";":
            head = len(self.blocks) - 1
            end, breaks = self._body(end, stop)
            self._lead_to(head)
            self._breaks[-1] += breaks
            self._open = [head, *breaks]
        else:
            self._leave(self._word(at))
        return end

    def _is_compound(self, at: int) -> bool:
        """And no initialiser."""
        return ";" in self._words[at : self._past(at)] or self._word(at - 1) == ")"

    def _leave(self, keyword: str) -> None:
        if keyword == "return":
            self._lead_to(_EXIT)
        elif keyword in ("break", "continue", "goto"):
            {"break": self._breaks[-1], "continue": self._continues[-1]}.get(keyword, []).extend(self._open)
            self._open = []

    def _expression(self, start: int, stop: int) -> None:
        """With the statements that `({ })` or a lambda puts inside it."""
        at = first = start
        while at < stop:
            if self._word(at) == "{" and self._is_compound(at):
                is_certain = self._word(at - 1) == "(" and _CHOICES.isdisjoint(self._words[first:at])
                head = self._add(start, at)
                start = at = self._statement(at, stop)
                self._open += [head] * (not is_certain)
            else:
                at += 1
        self._add(start, stop)
