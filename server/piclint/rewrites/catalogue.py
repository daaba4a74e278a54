"""The rewrites that rules offer. Each is imported when a fault first needs it, which most runs never do."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TypeAlias

from piclint.analysis.site import Fault, Site
from piclint.model.findings import Proposal

Rewrite: TypeAlias = Callable[[Site, Fault], Proposal | None]


def by_hand(reason: str) -> Rewrite:
    """A rule's last rewrite: it makes no edit, and says why for the faults that the others leave."""
    return lambda site, fault: Proposal("by_hand", doubts=(reason,))


def _in(module: str, name: str) -> Rewrite:
    load: Callable[[], Rewrite] = cache(lambda: getattr(import_module(f"piclint.rewrites.{module}"), name))
    return lambda site, fault: load()(site, fault)


hide_symbol = _in("attributes", "hide_symbol")
mark_used = _in("attributes", "mark_used")
make_label_unique = _in("labels", "make_label_unique")
address_as_operand = _in("load_store.operands", "address_as_operand")
as_call = _in("load_store.sequences", "as_call")
pic_sequence = _in("load_store.sequences", "pic_sequence")
add_memory_clobber = _in("memory_clobber", "add_memory_clobber")
mend_percents = _in("percent", "mend_percents")
to_relro = _in("relro", "to_relro")
add_clobbers = _in("x86.constraints", "add_clobbers")
add_early_clobber = _in("x86.constraints", "add_early_clobber")
give_up_input = _in("x86.constraints", "give_up_input")
off_the_stack = _in("x86.constraints", "off_the_stack")
pin_output = _in("x86.constraints", "pin_output")
exchange_ebx = _in("x86.exchange", "exchange_ebx")
as_copies = _in("x86.frame", "as_copies")
as_table = _in("x86.frame", "as_table")
through_got = _in("x86.got", "through_got")
in_register = _in("x86.immediates", "in_register")
as_operands = _in("x86.operands", "as_operands")
step_over_red_zone = _in("x86.red_zone", "step_over_red_zone")
rip_relative = _in("x86.rip_relative", "rip_relative")
widen_slot_load = _in("x86.suffix", "widen_slot_load")
