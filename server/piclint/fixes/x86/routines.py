"""The routines of code that no compiler allocates registers for: who enters them, and what is live."""

import re
from collections.abc import Container
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile

from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import LOCAL_CALL, PUSH_PC, Exit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.paths import Paths, closure
from piclint.analysis.registers.x86.flow import TOP_OF_STACK
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.code_addresses import code_labels
from piclint.fixes.editing.holding import needed_at, routines_in
from piclint.fixes.editing.macros import behind, may_hold_code, varies
from piclint.fixes.editing.returns import may_skip_caller
from piclint.fixes.editing.source import KEPT_FILES, code_of, conditionals_in
from piclint.languages.nasm.reader import NasmFile
from piclint.model.assembly import Instruction, Item, Label, Memory, Register, names_in
from piclint.model.findings import Fact, Premise
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Form
from piclint.model.symbols import Use
from piclint.targets.x86.registers import family_of

# One that tests a macro's parameter comes out the same in every build.
_ASSEMBLER_IF = re.compile(r"\.(else)?if\w*\b(?![^\n]*\\)", re.IGNORECASE)
_DEFINES_FRAME = re.compile(r"(?i)cfi_(def_cfa(_register)?|escape)\b")
_SUBSECTION = re.compile(r"(?i)\.(subsection|text[ \t]+[1-9]|pushsection[ \t]+[\w.]+[ \t]*,[ \t]*[1-9])")


class Code:
    """All of a site's routines, and what is live in them."""

    def __init__(self, site: Site) -> None:
        assert site.registers is not None
        self.site = site
        self.registers: Registers = site.registers
        self.routines = routines_in(site)
        self._by_first: dict[int, Routine] = {}

    def routine_at(self, position: int) -> "Routine":
        members = self.routines.members[position]
        return self._by_first.get(members[0]) or self._by_first.setdefault(members[0], Routine(self, members))

    @cached_property
    def maybe_live(self) -> list[frozenset[Cell]]:
        """Whatever convention the code elsewhere follows."""
        paths = self.routines.across_calls(
            lambda at, way: self.routine_at(at).goals if self._ends_here(at, way) else (Exit.LOST,)
        )
        return self.registers.live_along(paths, trusts_calls=False)

    @cached_property
    def conventional(self) -> Paths:
        def way_out(position: int, way: int) -> tuple[int, ...]:
            routine = self.routine_at(position)
            if self._ends_here(position, way):
                return routine.goals
            return (Exit.LOST if routine.callers is None else way, *routine.goals)

        return self.routines.across_calls(way_out)

    @cached_property
    def live(self) -> list[frozenset[Cell]]:
        """If all that is elsewhere follows the calling convention."""
        return self.registers.live_along(self.conventional, trusts_calls=True)

    @cached_property
    def kept(self) -> dict[str, set[int]]:
        """Where the code counts on a register that the convention would not keep over a call, or pass."""
        convention, flow = self.registers.processor.convention, self.registers.flow
        calls = [at for at, step in enumerate(flow.steps) if step.stem == "call"]
        leaving = [*calls, *self.routines.within.predecessors.get(Exit.TAIL_CALL, ())]
        found = {each: self._passed_on(each, leaving) for each in convention.scratch - convention.arguments}
        for each in convention.scratch - convention.results if calls else ():
            found[each] = needed_at(self.site, each) | found.get(each, set())
        return found

    @cached_property
    def forwarded(self) -> dict[str, set[int]]:
        """Where a register may hold a callee's result, which the routine returns without naming it."""
        paths = self.routines.within
        calls = [at for at, step in enumerate(paths.steps) if step.stem in ("call", LOCAL_CALL)]
        returned = {each for at in calls for each in paths.successors[at] if each >= 0}

        def positions(family: str) -> set[int]:
            def spares(at: int) -> bool:
                return family not in paths.steps[at].kills and paths.steps[at].stem != "call"

            held = closure(returned, lambda at: (n for n in paths.successors[at] if n >= 0 and spares(at)))
            returns = paths.predecessors.get(Exit.RETURN, ())
            return held & closure(returns, lambda at: filter(spares, paths.predecessors.get(at, ())))

        return {family: positions(family) for family in ("rax", "rdx")}

    def _passed_on(self, family: str, calls: list[int]) -> set[int]:
        """Where it holds a value that nothing reads before a call. Under -mregparm that is an argument."""
        paths = self.routines.within

        def spares(position: int) -> bool:
            step = paths.steps[position]
            return family not in step.reads | step.writes and step.stem not in ("call", LOCAL_CALL)

        unread = closure(calls, lambda at: filter(spares, paths.predecessors.get(at, ())))
        writers = (at for each in unread for at in paths.predecessors.get(each, ()))
        starts = (
            following
            for at in writers
            if family in paths.steps[at].writes and paths.steps[at].stem != "call"
            for following in unread.intersection(paths.successors[at])
        )
        return closure(starts, lambda at: unread.intersection(paths.successors[at]) if spares(at) else ())

    def _ends_here(self, position: int, way: int) -> bool:
        return way == Exit.RETURN and self.routine_at(position).is_helper

    @cached_property
    def taken(self) -> set[Label | None]:
        """The labels whose address the code takes, other than for a jump table."""
        others = (each for each in self.site.references if each.item not in self.routines.tables)
        found = {
            self.site.listing.label(r.symbol.name, r.item) for r in others if r.field.use is not Use.CALL
        }
        return found | self._aliased

    @cached_property
    def _aliased(self) -> set[Label]:
        """The labels that a variable stands for, through which control is not followed."""
        listing = self.site.listing
        by_variable = (r for r in self.site.references if r.text.text in listing.assignments)
        return {label for r in by_variable if (label := listing.label(r.symbol.name, r.item))}

    @cached_property
    def named(self) -> frozenset[Cell]:
        """Every register that the code uses, or that its file names in any branch."""
        steps = (step for step in set(self.registers.flow.steps) if step.stem != "call")
        return _named_in(self.site.statement.origin.outermost.file).union(
            *(step.reads | step.writes for step in steps)
        )

    @cached_property
    def describes_frames(self) -> bool:
        return any(map(_DEFINES_FRAME.search, self.site.statement.texts))

    @cached_property
    def named_by_taken(self) -> frozenset[Cell]:
        """The registers of the routines that a pointer may lead to."""
        routines = {self.routine_at(self.site.listing.positions[each]) for each in self.taken if each}
        return frozenset().union(*(each.mentioned for each in routines))

    @cached_property
    def all_entries(self) -> frozenset[Premise] | None:
        """A computed jump may lead anywhere in the code, and anything in it may have led to the jump."""
        site = self.site
        labels = [item for item in site.listing.items if isinstance(item, Label) and _is_entry(site, item)]
        names = {label.name for label in labels if label.section.name.startswith(".text")}
        pointed_at = (each for each in self.taken if each and each.section.name.startswith(".text"))
        firsts = (e for e in pointed_at if site.listing.positions[e] not in self.routines.within.predecessors)
        names.update(each.name for each in firsts if names)
        names.update([site.statement.function.name] if site.statement.function else [])
        return frozenset(Premise(Fact.CALLED_FROM_C, name) for name in names) or None


code_in = once_per_site(Code)


@lru_cache(maxsize=KEPT_FILES)
def _named_in(file: SourceFile) -> frozenset[Cell]:
    return frozenset(map(family_of, set(re.findall(r"\w+", file.text.lower()))))


def routine_of(site: Site, item: Item) -> "Routine":
    return code_in(site).routine_at(site.listing.positions[item])


class Routine:
    def __init__(self, code: Code, positions: tuple[int, ...]) -> None:
        self.code = code
        self.positions = positions
        self.items = [code.site.listing.items[position] for position in positions]
        self._site = code.site
        self._registers = code.registers
        self._labels = [item for item in self.items if isinstance(item, Label)]

    @cached_property
    def mentioned(self) -> frozenset[Cell]:
        """By its own instructions, and not by the convention."""
        steps = {self._registers.step_of(item) for item in self.items}
        named = {
            family_of(word) for item in self.items for word in re.findall(r"\w+", item.text.text.lower())
        }
        return frozenset(named).union(*(step.reads | step.writes for step in steps if step.stem != "call"))

    @cached_property
    def frame_registers(self) -> set[Cell]:
        """Those that take the stack pointer, and that an unwinder may read where no instruction does."""
        found: set[Cell] = set()
        for item in (each for each in self.items if isinstance(each, Instruction)):
            step = self._registers.step_of(item)
            is_copy = step.moves and isinstance(item.arguments[0], Register)
            if (is_copy or step.stem == "lea") and "rsp" in step.reads:
                found |= step.writes
        return found if self.code.describes_frames else found & {"rbp"}

    @cached_property
    def goals(self) -> tuple[int, ...]:
        """The code whose address it takes, and so may put where a return finds it."""
        site = self._site
        takers = (
            e for e in self.items if isinstance(e, Instruction) and not self._registers.step_of(e).branch
        )
        labels = {site.listing.label(name, each) for each in takers for name in names_in(each)}
        return tuple(sorted(site.listing.positions[each] for each in code_labels(site) & labels if each))

    @cached_property
    def mentioned_by_callees(self) -> frozenset[Cell]:
        """By those in this code, and by theirs in turn."""
        routines = self.code.routines

        def callees(position: int) -> list[int]:
            return [routines.calls[each] for each in routines.members[position] if each in routines.calls]

        reached = closure(callees(self.positions[0]), callees)
        return frozenset[Cell]().union(*(self.code.routine_at(each).mentioned for each in reached))

    @cached_property
    def span(self) -> Span | None:
        """Its lines, if they are in one file."""
        first, last = (item.text.origin_at(0).outermost for item in (self.items[0], self.items[-1]))
        end = first.file.text.find("\n", last.end)
        return (
            first._replace(end=len(first.file.text) if end < 0 else end) if last.file is first.file else None
        )

    @cached_property
    def varies(self) -> bool:
        """Whether another build may have other instructions in it, or a subsection reorders them."""
        if isinstance(self._site.statement, NasmFile):
            return False  # its repairs are planned on all its configurations together
        if (
            self.span is None
            or _SUBSECTION.search(self._site.statement.template.text)
            or may_hold_code(self._site, self.span)
            or _may_branch_otherwise(self._site, self.span)
        ):
            return True
        template = self._site.statement.template.text
        return _ASSEMBLER_IF.search(template if ".macro" in template.lower() else self.span.text) is not None

    @cached_property
    def starts(self) -> list[int]:
        """Where control comes into it, other than through a global label in its middle."""
        return [each for each in self.positions if each not in self.code.routines.within.predecessors]

    @cached_property
    def entries(self) -> list[Label]:
        """Those of its labels that other code can name."""
        return [label for label in self._labels if _is_entry(self._site, label)]

    @cached_property
    def is_helper(self) -> bool:
        """Whether the calls in this code are the only way into it."""
        is_closed = (
            not self.entries
            and self.code.taken.isdisjoint(self._labels)
            and not self._site.statement.function
            and not self._jumps_by_return
            and not self.skips_caller
        )
        return (
            is_closed
            and bool(self.starts)
            and all(self._leads_to(each, self._called) for each in self.starts)
        )

    @cached_property
    def skips_caller(self) -> bool:
        return any(may_skip_caller(self._site, each) for each in self.starts)

    @cached_property
    def _called(self) -> set[Item]:
        return {self._site.listing.items[callee] for callee in self.code.routines.calls.values()}

    def _leads_to(self, start: int, labels: Container[Item]) -> bool:
        run = takewhile(lambda each: isinstance(each, Label), self.items[self.positions.index(start) :])
        return any(each in labels for each in run)

    @cached_property
    def callers(self) -> frozenset[Premise] | None:
        """What it takes for the callers elsewhere to follow the convention. None if they plainly need not."""
        function = self._site.statement.function
        is_regparm = any(flag.startswith("-mregparm") for flag in self._site.build.machine_flags)
        if is_regparm or not self.code.taken.isdisjoint(self._labels) or self._restores_scratch():
            return None
        if self._jumps_by_return:
            return None
        names = {label.name for label in self.entries}
        for start in self.starts:
            if function and start == 0:
                names.add(function.name)
            elif not self._leads_to(start, {*self.entries, *self._called}):
                return None
        return frozenset(Premise(Fact.CALLED_FROM_C, name) for name in names) or None

    @cached_property
    def callees(self) -> frozenset[Premise]:
        """The same for what it calls and jumps to elsewhere."""
        branches = (
            each
            for each in self.items
            if isinstance(each, Instruction) and self._registers.step_of(each).branch
        )
        names = (
            name for each in branches for name in names_in(each) if not self._site.listing.label(name, each)
        )
        return frozenset(Premise(Fact.WRITTEN_IN_C, name) for name in names)

    @cached_property
    def premises(self) -> frozenset[Premise]:
        """All that `Code.live` rests on here."""
        reached = map(self.code.routine_at, self.code.conventional.after(self.positions))
        return frozenset[Premise]().union(
            *((each.callers or frozenset()) | each.callees for each in set(reached))
        )

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether all that it runs is known, and it neither calls nor is called by this code."""
        steps = map(self._registers.step_of, self.items)
        return not any(step.opaque for step in steps) and self._called.isdisjoint(self._labels)

    @cached_property
    def jumps_anywhere(self) -> bool:
        return any(Exit.LOST in self.code.routines.within.successors[each] for each in self.positions)

    @cached_property
    def calls_unknown(self) -> bool:
        return any(map(self.code.routines.calls_unknown, self.positions))

    @cached_property
    def _jumps_by_return(self) -> bool:
        """As in `push target; ret`, where the target is no label of its own."""
        is_set = False
        for item in (each for each in self.items if isinstance(each, Instruction)):
            step = self._registers.step_of(item)
            if step.stem in ("ret", "retn") and is_set:
                return True
            last = item.arguments[-1] if item.arguments and step.stores else None
            is_on_top = isinstance(last, Memory) and replace(last, size=None) in TOP_OF_STACK
            if step.stem == "push" or is_on_top:
                is_set = not any(
                    self._site.listing.label(name, item) in code_labels(self._site) for name in names_in(item)
                )
            elif "rsp" in step.writes or step.branch:
                is_set = False
        return False

    def _restores_scratch(self) -> bool:
        """Whether it goes to the trouble of keeping what any function may destroy."""
        scratch = self._registers.processor.convention.scratch - {"rax"}
        steps = [step for step in map(self._registers.step_of, self.items) if step.stem]
        pops = (
            step
            for before, step in pairwise(steps)
            if step.stem == "pop" and before.stem not in (PUSH_PC, "call")
        )
        return any(step.stem.startswith(("popa", "iret")) for step in steps) or any(
            s.writes & scratch for s in pops
        )


def _may_branch_otherwise(site: Site, span: Span) -> bool:
    """Not where each `#if` tests only numbers, and macros that the file itself defines once."""
    if not conditionals_in(span):
        return False
    lines = re.findall(r"(?m)^[ \t]*#[ \t]*(if|el|endif)(.*)", code_of(span.file)[span.start : span.end])
    is_closed = sum(kind == "if" for kind, _ in lines) == sum(kind == "endif" for kind, _ in lines)
    words = {word for kind, rest in lines if kind != "endif" for word in re.findall(r"\b[A-Za-z_]\w*", rest)}
    tested = words - {"se", "if", "def", "ndef", "defined"}
    is_defined = all(site.text.definitions(word) for word in tested)
    is_fixed = all(
        each.path == span.file.path and not varies(site, name) for name, each in behind(site, tested)
    )
    return not (is_closed and is_defined and is_fixed)


def _is_entry(site: Site, label: Label) -> bool:
    """C can name any label of an asm statement."""
    is_named = site.statement.form is not Form.FILE and not re.match(r"\d|\.L", label.name)
    return is_named or "global" in site.listing.attributes.get(label.name, ())
