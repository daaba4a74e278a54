"""Reads a unit in one variant after another, until its goals are met or shown to be impossible."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain

from piclint.index.doubts import Doubts, Effort
from piclint.index.goals import Goal, Goals, around
from piclint.index.history import Branch
from piclint.index.solver import Solution, UndecidedError, is_possible, solve
from piclint.index.unreal import STOPS_AT_ERROR, unreal_arms
from piclint.model.build import Assumptions
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.preprocessor.parts import Arm
from piclint.preprocessor.tokens import spelling
from piclint.preprocessor.walk import Walk

MAX_VARIANTS = 64  # of one unit on one target
MAX_REPAIRS = 3  # further walks to get one variant past `#error`
MAX_TRIES = 3  # to meet one goal
MAX_QUOTED_LENGTH = 80

_SETTLE = "settle some with -D, -U or a compile database"
PAST_LIMIT = (
    f"this branch is past the limit of {MAX_VARIANTS} variants of one unit's unknown macros; {_SETTLE}"
)
_UNDECIDED = f"piclint found no values of the unknown macros that lead into this branch; {_SETTLE}"


class _Unchanged(Enum):
    VALUE = auto()  # that which a macro has in the first variant


@dataclass
class _Attempt:
    needs: dict[str, int | _Unchanged | None] = field(default_factory=dict)
    # The other values of the variant that it was planned from. Some goal may rest on them, unseen.
    inherited: dict[str, int | None] = field(default_factory=dict)
    goal: Goal | None = None
    parts: list["_Attempt"] = field(default_factory=list)  # the attempts for one goal each that it stands for
    repairs: int = 0
    is_alone: bool = False

    @property
    def goals(self) -> list[Goal]:
        return [part.goal for part in self.parts if part.goal]

    @property
    def assumptions(self) -> Assumptions:
        values = sorted((self.inherited | self.needs).items())
        return tuple((name, value) for name, value in values if not isinstance(value, _Unchanged))

    def takes_in(self, other: "_Attempt") -> bool:
        """One walk serves as many goals as agree."""
        if any(self.needs.get(name, value) != value for name, value in other.needs.items()):
            return False
        self.needs |= other.needs
        self.inherited = other.inherited | self.inherited
        self.parts.append(other)
        return True


class Variants:
    """Of one unit on one target."""

    def __init__(self, walk: Callable[[Assumptions], Walk], scope: Set[str] | None) -> None:
        self.omissions: set[Omission] = set()  # some may be read after all, on this target or another
        self.is_rejected = False  # every variant stops at `#error`
        self.ruled_out: list[tuple[Doubts, Branch]] = []  # arms with asm that no variant takes
        self._walk = walk
        self._scope = scope
        self._queue = deque([_Attempt()])
        self._done: set[object] = set()
        self._barred: set[object] = set()  # by one route to their file
        self._put_off: set[object] = set()  # until a walk comes to their conditionals
        self._waiting: set[object] = set()
        self._tries: Counter[object] = Counter()
        self._forgone: Set[Arm] = frozenset()
        self._unavoidable: set[Arm | None] = set()

    def __iter__(self) -> Iterator[Goals]:
        """Goals that are added meanwhile lead to further variants."""
        read: set[Assumptions] = set()
        effort = Effort()
        for _ in range(MAX_VARIANTS * MAX_REPAIRS):
            if len(read) == MAX_VARIANTS or (attempt := self._next_attempt()) is None:
                break
            assumptions = attempt.assumptions
            doubts = Doubts(self._walk(assumptions), effort)
            if not self._is_real(attempt, doubts):
                continue
            goals = Goals(doubts, self._scope)
            self._waiting.difference_update(goal.key for goal in attempt.goals)
            self._retry_lost(attempt, doubts)
            self.add(
                chain(filter(None, (_moved(goal, doubts) for goal in attempt.goals)), goals.sites()), doubts
            )
            if assumptions not in read:
                read.add(assumptions)
                yield goals
        for goal in (goal for attempt in self._queue for goal in attempt.goals if goal.key not in self._done):
            self._omit(goal, Unchecked, PAST_LIMIT)

    def add(self, goals: Iterable[Goal], doubts: Doubts) -> None:
        unmet: dict[object, Goal] = {}
        for goal in goals:
            if goal.is_met:
                self._done.add(goal.key)
            else:
                unmet.setdefault(goal.key_by_route, goal)
        for route, goal in unmet.items():
            is_tried = route in self._barred or (route in self._put_off and not goal.enter[0].is_within_reach)
            if not (is_tried or goal.key in self._done or goal.key in self._waiting):
                self._plan(goal, doubts)

    def forgo(self, arms: Set[Arm]) -> None:
        """Drop the goals for arms that another target has read, where this one is plainly the wrong one."""
        self._forgone = arms

    def _next_attempt(self) -> _Attempt | None:
        while self._queue:
            attempt = self._queue.popleft()
            wanted = (
                goal.key not in self._done and goal.enter[0].arm not in self._forgone
                for goal in attempt.goals
            )
            if not attempt.goals or any(wanted):
                return attempt
        return None

    def _plan(self, goal: Goal, doubts: Doubts) -> None:
        key = goal.key
        if refusal := next(filter(None, (doubts.refusal(arm) for _, arm in goal.enter[0].chain())), None):
            self._done.add(key)
            self._omit(goal, Unchecked, refusal)
            return
        try:
            is_hopeless = not all(is_possible(doubts, branch) for branch in goal.enter) or doubts.is_settled
            solution = None if is_hopeless else solve(doubts, goal.enter, goal.leave)
            if solution is not None and self._tries[key] == MAX_TRIES:
                raise UndecidedError
        except UndecidedError:
            self._done.add(key)
            self._omit(goal, Unchecked, _UNDECIDED)
            return
        if solution is None:
            self._rule_out(goal, doubts)
            return
        self._tries[key] += 1
        self._waiting.add(key)
        single, is_alone = _attempt(doubts, solution), self._tries[key] == MAX_TRIES
        single.goal = goal
        if is_alone or not any(not each.is_alone and each.takes_in(single) for each in self._queue):
            self._queue.append(_Attempt(is_alone=is_alone))
            self._queue[-1].takes_in(single)

    def _rule_out(self, goal: Goal, doubts: Doubts) -> None:
        """Within an arm that was not taken, the solver is not sure: the arm's own macros are not defined."""
        branch = goal.enter[0]
        if not branch.is_within_reach:
            self._put_off.add(goal.key_by_route)
            return
        self._barred.add(goal.key_by_route)
        self.add(around(branch, doubts) if goal.is_site else (), doubts)
        if len(goal.enter) == 1 and branch.arm:
            self.ruled_out.append((doubts, branch))
            self._omit(goal, Skipped, why_left_out(branch.arm))

    def _is_real(self, attempt: _Attempt, doubts: Doubts) -> bool:
        """If it is not, another attempt takes its place."""
        unreal = [branch for branch in _unreal_branches(doubts) if branch.arm not in self._unavoidable]
        if not unreal or attempt.repairs == MAX_REPAIRS:
            return True
        goals = [moved for goal in attempt.goals if (moved := _moved(goal, doubts)) and moved.is_met]
        try:
            entered = [branch for goal in goals for branch in goal.enter]
            left = [*(branch for goal in goals for branch in goal.leave), *unreal]
            solution = None if doubts.is_settled else solve(doubts, entered, left)
        except UndecidedError:
            return True
        if solution is not None:
            self._queue.appendleft(repaired := _attempt(doubts, solution))
            repaired.parts, repaired.repairs = attempt.parts, attempt.repairs + 1
        elif not attempt.goals:
            self._unavoidable.update(branch.arm for branch in unreal)
            self.is_rejected = any(doubts.walk.errors())
            return True
        elif attempt.goals[1:]:
            self._split(attempt.parts)
        else:
            self._done.add(attempt.goals[0].key)
            self._omit(attempt.goals[0], Skipped, STOPS_AT_ERROR)
        return False

    def _retry_lost(self, attempt: _Attempt, doubts: Doubts) -> None:
        """One goal's values may keep the walk from the file that holds another."""
        alike: dict[object, _Attempt] = {}
        for part in attempt.parts:
            alike.setdefault(frozenset(part.needs.items()), _Attempt(is_alone=True)).takes_in(part)
        for each in alike.values() if len(alike) > 1 else ():
            if not all(_moved(goal, doubts) for goal in each.goals):
                self._waiting.update(goal.key for goal in each.goals)
                self._queue.append(each)

    def _split(self, parts: list[_Attempt]) -> None:
        """Some goal among them runs into `#error`. Halving finds which."""
        for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]):
            joined = _Attempt()
            for part in half:
                joined.takes_in(part)
            joined.is_alone = True
            self._queue.append(joined)

    def _omit(self, goal: Goal, kind: type[Omission], reason: str) -> None:
        if (arm := goal.enter[0].arm) and (goal.is_site or kind is Unchecked):
            self.omissions.add(omission(arm, kind, reason))


def omission(arm: Arm, kind: type[Omission], reason: str) -> Omission:
    return kind(arm.file.path, arm.line, reason, arm.last_line)


def why_left_out(arm: Arm) -> str:
    if reason := unreal_arms(arm.file).get(arm):
        return reason
    shown = arm.earlier[-1] if arm.kind == "else" and arm.earlier else arm
    condition = spelling(shown.tokens)
    quoted = f"`#{shown.kind} {condition[:MAX_QUOTED_LENGTH]}{'...' * (len(condition) > MAX_QUOTED_LENGTH)}`"
    if shown is arm and condition == "0":
        return f"it is dead under {quoted}"
    return f"no build that is checked takes {'' if shown is arm else 'the `#else` of '}{quoted}"


def _attempt(doubts: Doubts, solution: Solution) -> _Attempt:
    needs: dict[str, int | _Unchanged | None] = {
        name: doubts.assumed.get(name, _Unchanged.VALUE) for name in solution.kept
    }
    for name, value in solution.changed.items():
        needs[name] = _Unchanged.VALUE if value is None and doubts.starts_undefined(name) else value
    return _Attempt(needs, doubts.assumed)


def _unreal_branches(doubts: Doubts) -> list[Branch]:
    walk = doubts.walk
    branches = [Branch.of(route) for route in walk.errors()]
    for inclusion in walk.own_inclusions if not doubts.is_settled else ():
        twins = (Branch(inclusion, arm) for arm in unreal_arms(inclusion.file) if arm in inclusion.taken)
        branches += [
            branch for branch in twins if branch not in branches and is_possible(doubts, branch, False)
        ]
    return branches


def _moved(goal: Goal, doubts: Doubts) -> Goal | None:
    """The same goal in another walk. None if that does not come to one of its files."""

    def moved(branches: tuple[Branch, ...]) -> tuple[Branch, ...]:
        found = ((doubts.by_order.get(inclusion.order), inclusion.file, arm) for inclusion, arm in branches)
        return tuple(
            Branch(inclusion, arm) for inclusion, file, arm in found if inclusion and inclusion.file is file
        )

    enter = moved(goal.enter)
    return goal._replace(enter=enter, leave=moved(goal.leave)) if len(enter) == len(goal.enter) else None
