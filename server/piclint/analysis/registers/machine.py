"""What stays the same while one statement runs."""

from piclint.analysis.registers.flow import Flow
from piclint.analysis.registers.operands import Cell, Operands
from piclint.analysis.registers.values import CODE, Sum, single
from piclint.model.assembly import Listing
from piclint.targets.x86.registers import general_families


class Machine:
    """A trace may set `aliases` and `callees_pop`, to try out what the text does not say."""

    def __init__(self, listing: Listing, flow: Flow, operands: Operands, word: int) -> None:
        self.listing = listing
        self.flow = flow
        self.operands = operands
        self.word = word
        self.general = frozenset({*general_families(word), "rsp"})
        # Vector registers and flags are left out, so that most of a long SIMD routine costs nothing.
        self.followed = self.general | operands.inputs | operands.outputs
        self.aliases: dict[Cell, Cell] = {}
        self.callees_pop = False  # their arguments, as with stdcall

    def code_address(self, position: int) -> Sum:
        landing = self.flow.past_labels(position)
        return single(CODE, landing if landing >= 0 else len(self.listing.items))
