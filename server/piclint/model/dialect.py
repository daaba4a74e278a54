"""What the rules ask of a statement's language."""

from collections.abc import Sequence

from piclint.model.assembly import Refusal
from piclint.model.references import Reference


class Dialect:
    """Answers for one statement in one build. The rules are written for C, whose answers these are."""

    is_translated = False  # the template is not the user's text, so it is neither quoted nor edited
    adds_plt = True  # gas's own choice of relocation for a plain branch holds
    gets_constants = False  # the build may well define its numbers, by flags
    switches: Sequence[str] = ()  # macros such as PIC, which it mentions and nothing defines
    refusals: Sequence[Refusal] | None = None  # in place of what gas would refuse

    def has_rule(self, rule: str) -> bool:
        return True

    def direct_call(self, reference: Reference) -> Reference | None:
        """Without `adds_plt`: a plain branch, with the relocation that it really gets."""
        return None

    def message(self, rule: str, reference: Reference | None) -> str | None:
        """None where the rule's own words serve, as for `advice`."""
        return None

    def advice(self, rule: str, reference: Reference | None) -> str | None:
        return None

    def conditions(self, rule: str, reference: Reference | None, given: tuple[str, ...]) -> tuple[str, ...]:
        """What a fault depends on, where the rule has `given` these."""
        return given

    def doubts(self, pic_only: bool) -> tuple[str, ...]:
        """What all of the statement's faults depend on."""
        return ()
