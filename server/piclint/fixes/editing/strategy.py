"""Decorators that make a rule's rewrite of a function which edits a draft and returns its title.

The function returns None where its strategy has nothing to do with the fault, and raises `CannotEdit` where
the user would want to know why it does not serve.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeAlias

from piclint.analysis.site import Fault, Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.model.assembly import Label
from piclint.model.findings import Proposal
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Form
from piclint.model.wording import listed

Rewrite: TypeAlias = Callable[[Site, Fault], Proposal | None]
_Outcomes: TypeAlias = dict[Reference, Proposal | None]
_OfReferences: TypeAlias = Callable[[Draft, list[Reference]], str | None]
_Companions: TypeAlias = Callable[[Site, Reference], list[Reference]]

MAX_NAMES_IN_TITLE = 3
# Each finding of a statement with operands repeats the edits for all of them.
MAX_FAULTS = 200


def by_hand(reason: str) -> Rewrite:
    """A rule's last rewrite: it makes no edit, and says why for the faults that the others leave."""
    return lambda site, fault: Proposal("by_hand", doubts=(reason,))


def rewrite(strategy: Callable[[Draft, Fault], str | None]) -> Rewrite:
    """For a repair of the one fault."""
    return lambda site, fault: _propose(strategy.__name__, Draft(site), lambda draft: strategy(draft, fault))


def rewrite_of_groups(companions: _Companions) -> Callable[[_OfReferences], Rewrite]:
    """As `rewrite_of_references`, for a strategy that has its own idea of which belong together."""
    return lambda strategy: rewrite_of_references(strategy, companions)


def rewrite_of_references(strategy: _OfReferences, companions: _Companions | None = None) -> Rewrite:
    """For a repair of references, by `Draft.try_each`.

    A statement with operands gets one fix for all its faulty references, since they compete for registers.
    """
    known = once_per_site(lambda site: _Outcomes())

    def propose(site: Site, fault: Fault) -> Proposal | None:
        if fault.reference is None:
            return None
        outcomes = known(site)
        if fault.reference not in outcomes:
            references = (companions or _companions)(site, fault.reference)
            draft = Draft(site)
            proposal = _propose(strategy.__name__, draft, lambda draft: strategy(draft, references))
            if proposal and site.statement.form is not Form.FILE and site.refusals:
                proposal = Proposal(strategy.__name__, doubts=("the statement has to build first",))
            outcomes |= dict.fromkeys(references, None if proposal and proposal.edits else proposal)
            outcomes |= dict.fromkeys(draft.repaired, proposal)
            outcomes |= {r: Proposal(strategy.__name__, doubts=(why,)) for r, why in draft.refused.items()}
        return outcomes[fault.reference]

    return propose


def names_of(references: Iterable[Reference]) -> str:
    """For a title."""
    names = [f"`{name}`" for name in dict.fromkeys(r.symbol.shown_name for r in references)]
    if len(names) > MAX_NAMES_IN_TITLE:
        return f"{names[0]} and {len(names) - 1} other symbols"
    return listed(names)


def _propose(name: str, draft: Draft, edit: Callable[[Draft], str | None]) -> Proposal | None:
    try:
        _check_size(draft.site)
        title = edit(draft)
        proposal = draft.proposal(name, title) if title else None
        return proposal if proposal and proposal.edits else None  # all that it would add may be there already
    except CannotEdit as error:
        return Proposal(name, doubts=(str(error),))
    except (LookupError, ValueError, AssertionError) as error:  # which must not cost the user the finding
        return Proposal(name, doubts=(f"piclint failed ({type(error).__name__}: {error}); please report it",))


def _check_size(site: Site) -> None:
    if site.takes_operands and _most_faults(site) > MAX_FAULTS:
        raise CannotEdit(f"the statement is past the limit of {MAX_FAULTS} faulty references or named labels")


@once_per_site
def _most_faults(site: Site) -> int:
    named = sum(isinstance(item, Label) and not item.name.isdigit() for item in site.listing.items)
    return max(named, len(site.verdicts))


def _companions(site: Site, reference: Reference) -> list[Reference]:
    """The references to repair along with one."""
    if not site.takes_operands:
        return _by_spelling(site)[reference.text.origin.span]
    refused = [each for each, _ in site.verdicts]
    if reference in refused:
        return refused
    return [r for r in site.references if (r.symbol, r.modifier) == (reference.symbol, reference.modifier)]


@once_per_site
def _by_spelling(site: Site) -> dict[Span, list[Reference]]:
    groups = defaultdict(list)
    for reference in site.references:
        groups[reference.text.origin.span].append(reference)
    return groups
