"""What one statement came to in one variant. The listing is not kept, since that of a file may be huge."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from piclint.analysis.fit import Fit, refusals, suits_a_sibling
from piclint.analysis.fit import fit as fit_on
from piclint.check.jobs import Job
from piclint.check.occurrences import Whereabouts, occurrences_of
from piclint.check.readings import Outcome, Reading, known
from piclint.check.views import View
from piclint.fixes.agreement import Footprint, Reader
from piclint.index.goals import Goals, Reach
from piclint.index.history import Branch, tested_for
from piclint.languages.pascal.dialect import PascalBlock
from piclint.model.assembly import Listing, Opaque
from piclint.model.build import Assumptions, Build
from piclint.model.findings import Skipped
from piclint.model.source import Place, Span
from piclint.model.statement import Form, Statement
from piclint.model.traced import Traced
from piclint.preprocessor.parts import Arm, ScannedFile
from piclint.preprocessor.walk import Inclusion
from piclint.project.suppressions import Lines
from piclint.targets import TARGETS
from piclint.targets.base import Evidence

MANY_INSTRUCTIONS = 20

_IDLE = "the assembler passes over it: it stands under a false `.if`, or in a macro that nothing uses"
_UNCOMBINED = "its branches and macros combine in too many ways to read them all"
_NOTHING = Outcome([], [], frozenset(), frozenset())


class Verdict:
    def __init__(
        self,
        job: Job,
        view: View,
        key: int,
        assumptions: Assumptions,
        goals: Goals | None,
        inclusion: Inclusion | None,
    ) -> None:
        """There are `goals` and an `inclusion` where the C preprocessor ran."""
        statement, reading = view.statements[key]
        listing, target = reading.listing, reading.target
        self.key = key
        self.build: Build = view.build
        self.assumptions = assumptions
        self.goals = goals
        self.fit = fit = reading.fit
        self.not_for = _ruled_out(statement, reading) if "target" in view.build.assumed else set()
        self.is_file = statement.form is Form.FILE and not isinstance(statement, PascalBlock)
        is_open = "target" in view.build.assumed and statement.form is not Form.FILE
        self.lookalike = target.lookalike(listing.instructions) if is_open else None
        self.has_say = True  # in the fixes of the text that it reads
        self.is_unused = statement.unused
        self.place: Place = statement.keyword.origin.outermost.place
        self.keywords: list[Span] = [] if self.is_file else statement.keyword.origin.spans
        self.ends = statement.keyword, (statement.punctuation or (statement.keyword,))[-1]
        self.repeats = statement.repeats
        self.text = hash(statement.template.text)
        self.footprint: Footprint = known(statement).footprint
        self.terms = tuple(sorted(statement.when)) if isinstance(statement, PascalBlock) else ()
        self.holes = {hole.text for hole in statement.holes}
        self.macros = {
            *(n for n in statement.macros - self.holes if _is_macro(n, goals)),
            *reading.after.macros,
        }
        self.is_read_in_full = _is_read_in_full(listing)
        self.refusals = len(refusals(statement, listing, target)) if fit is Fit.REFUSED else 0
        self.suits_a_sibling = fit is Fit.REFUSED and suits_a_sibling(statement, listing, target)
        self.suits_32_bits = not view.build.is_elf and not refusals(statement, listing, TARGETS["i386"])
        is_anothers = fit is Fit.FOREIGN or self.suits_a_sibling
        self.may_be_dropped = (
            is_anothers and "target" not in view.build.assumed and _may_not_be_assembled(statement, view)
        )
        self.reach = _reach(statement, inclusion) if inclusion else None
        self.can_run = job.witness_on is not None and view.can_run(key)
        self.code = view.code(key) if self.can_run and not job.proposes_fixes else ()
        is_judged = fit >= Fit.REFUSED if job.witness_on is None else self.can_run
        is_doubted = job.witness_on is None and bool(
            goals and self.reach and goals.doubts.terms(self.reach.branch)
        )
        self.outcome = view.outcome(key, job.rules, job.proposes_fixes, is_doubted) if is_judged else _NOTHING
        # Those of every finding, though fewer may be reported.
        self._proposals = tuple(dict.fromkeys(p for each in self.outcome.findings for p in each.proposals))
        if self.reach and not self.is_file:
            self.reach = self.reach._replace(symbols=self.outcome.symbols, declaring=self.outcome.declaring)
        is_plain = not (self.outcome.findings or self.outcome.gaps or self.outcome.symbols)
        self.every_use_matters = not (
            is_plain or statement.operands or statement.keyword.origin.span.file.path == job.path
        )
        self.may_go_unassembled = statement.may_be_dropped or bool(
            statement.function and statement.function.inline
        )
        self.idle = [_idle(first, last) for first, last in listing.idle]
        self.lines = list(_unpreprocessed_lines(statement, goals is not None))
        self.whereabouts = Whereabouts(occurrences_of(statement, self.outcome.findings))
        self.whereabouts.add_statement(statement, listing, True, bool(self.outcome.gaps))

    def as_reader(self, elsewhere: str | None = None) -> Reader:
        proposals = self._proposals
        if elsewhere and self.is_uncombined:
            proposals = tuple(replace(each, doubts=(*each.doubts, _UNCOMBINED)) for each in proposals)
        return Reader(self.key, self.build.target, self.footprint, proposals, elsewhere)

    @property
    def is_uncombined(self) -> bool:
        """Whether its choices are too many to be tried together."""
        return self.goals is not None and self.reach in self.goals.uncombined

    @cached_property
    def is_speculative(self) -> bool:
        """Whether nothing says that the code is meant for this build."""
        if self.goals is None or self.reach is None:
            return bool(self.assumptions or self.terms)
        doubts, branch = self.goals.doubts, self.reach.branch
        tested = self.reach.inclusion.file.tested if self.is_file else tested_for(branch)
        return bool(self.assumptions or doubts.terms(branch)) or not tested.isdisjoint(doubts.walk.supposed)

    @cached_property
    def stretches(self) -> set[tuple[str, Arm | None]]:
        """For a file, the arms with text that it is made of."""
        if self.goals is None:
            return {(self.place.path, None)}
        texts = ((each, text) for each in self.goals.doubts.walk.own_inclusions for text in each.file.texts)
        return {(each.file.path, text.arm) for each, text in texts if Branch(each, text.arm).is_taken}


def _unpreprocessed_lines(statement: Statement, is_preprocessed: bool) -> Iterator[Lines]:
    """Those of an assembly file or a Pascal block that the C preprocessor knows nothing of."""
    own = [statement.template] if statement.form is Form.FILE and not is_preprocessed else []
    for text in (*own, *(statement.includes or {}).values()):
        first, last = (text.origin_at(index).span.place for index in (0, max(len(text.text) - 1, 0)))
        yield Lines(
            first.path, first.line or 1, (last.line or 1) if last.path == first.path else first.line or 1
        )


def _ruled_out(statement: Statement, reading: Reading) -> set[str]:
    """The targets that need not read it, since it is plainly written for this one."""
    own, listing = reading.target, reading.listing
    if reading.fit < Fit.REFUSED or not any(
        own.evidence(each) is Evidence.OWN for each in listing.instructions
    ):
        return set()
    names = {name for name, target in TARGETS.items() if target.words.isdisjoint(own.words)}
    if (
        statement.form is Form.FILE
        and reading.fit is Fit.FITS
        and len(listing.instructions) >= MANY_INSTRUCTIONS
    ):
        for sibling in (each for each in TARGETS.values() if each is not own and each.name not in names):
            reads_alike = sibling.grammar(frozenset()) == own.grammar(frozenset())
            if fit_on(statement, listing, sibling) < Fit.FITS if reads_alike else _is_read_in_full(listing):
                names.add(sibling.name)
    return names


def _is_read_in_full(listing: Listing) -> bool:
    return not any(isinstance(item, Opaque) and item.reason for item in listing.items)


def _idle(first: Traced, last: Traced) -> Skipped:
    start, end = (text.origin_at(0).outermost.place for text in (first, last))
    return Skipped(start.path, start.line, _IDLE, end.line if end.path == start.path else None)


def _is_macro(name: str, goals: Goals | None) -> bool:
    return goals is not None and goals.doubts.walk.macros.get(name) is not None


def _reach(statement: Statement, inclusion: Inclusion) -> Reach:
    if statement.form is Form.FILE:
        return Reach(inclusion, 0, 0, statement.macros, is_file=True)
    first, last = statement.keyword.origin.outermost, statement.punctuation[-1].origin.outermost
    start = offset_in(inclusion.file, first.place)
    end = offset_in(inclusion.file, last.place) if last.file is first.file else start
    return Reach(inclusion, start, end, statement.macros)


def offset_in(file: ScannedFile, place: Place) -> int:
    """By line and column, since what was read before an edit has older offsets."""
    starts = file.source.line_starts
    return starts[min(place.line or 1, len(starts)) - 1] + (place.column or 1) - 1


def _may_not_be_assembled(statement: Statement, view: View) -> bool:
    """A dropped branch, or an inline function that nothing calls, may be written for another target."""
    function = statement.function
    if statement.may_be_dropped:
        return True
    if function is None or not function.inline or not function.name:
        return False
    symbol = view.symbols.by_source_name(function.name)
    return symbol is not None and symbol.discardable
