"""The rewrites that rules offer. Each is imported when a fault first needs it, which most runs never do."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import TypeAlias

from piclint.analysis.site import Fault, Site
from piclint.model.findings import Proposal
from piclint.targets.load_store import LoadStoreTarget

Rewrite: TypeAlias = Callable[[Site, Fault], Proposal | None]


def by_hand(reason: str) -> Rewrite:
    """A rule's last rewrite: it makes no edit, and says why for the faults that the others leave."""
    return lambda site, fault: Proposal("by_hand", doubts=(reason,))


class Deferred:
    def __init__(self, module: str, name: str) -> None:
        self.module = module
        self.name = name

    @cached_property
    def rewrite(self) -> Rewrite:
        found: Rewrite = getattr(import_module(f"piclint.rewrites.{self.module}"), self.name)
        return found

    def __call__(self, site: Site, fault: Fault) -> Proposal | None:
        if self.module.startswith("load_store.") and not isinstance(site.target, LoadStoreTarget):
            return None
        return self.rewrite(site, fault)


hide_symbol = Deferred("attributes", "hide_symbol")
mark_used = Deferred("attributes", "mark_used")
make_label_unique = Deferred("labels", "make_label_unique")
address_as_operand = Deferred("load_store.operands", "address_as_operand")
as_call = Deferred("load_store.sequences", "as_call")
pic_sequence = Deferred("load_store.sequences", "pic_sequence")
add_memory_clobber = Deferred("memory_clobber", "add_memory_clobber")
mend_percents = Deferred("percent", "mend_percents")
to_relro = Deferred("relro", "to_relro")
add_clobbers = Deferred("x86.constraints", "add_clobbers")
add_early_clobber = Deferred("x86.constraints", "add_early_clobber")
give_up_input = Deferred("x86.constraints", "give_up_input")
off_the_stack = Deferred("x86.constraints", "off_the_stack")
pin_output = Deferred("x86.constraints", "pin_output")
exchange_ebx = Deferred("x86.exchange", "exchange_ebx")
as_copies = Deferred("x86.frame", "as_copies")
as_table = Deferred("x86.frame", "as_table")
through_got = Deferred("x86.got", "through_got")
in_register = Deferred("x86.immediates", "in_register")
as_operands = Deferred("x86.operands", "as_operands")
step_over_red_zone = Deferred("x86.red_zone", "step_over_red_zone")
rip_relative = Deferred("x86.rip_relative", "rip_relative")
widen_slot_load = Deferred("x86.suffix", "widen_slot_load")
