"""The rules, one file each: its explanation, its examples, its check and the rewrites that it offers."""

from importlib import import_module

from piclint.rules.base import Rule

_MODULES = (
    "absolute_address",
    "preemptible_reference",
    "call_without_plt",
    "read_only_pointer",
    "got_misuse",
    "tls_model",
    "symbolic_immediate",
    "pic_register",
    "dropped_static",
    "invalid_asm",
    "undeclared_clobber",
    "undeclared_vector_clobber",
    "undeclared_memory",
    "undeclared_input",
    "uninitialized_output",
    "operand_overwritten",
    "shifted_stack_operand",
    "red_zone",
    "duplicate_label",
    "register_shortage",
    "out_of_reach",
    "text_relocation",
    "unused_suppression",
)
_RULES = (import_module(f"{__name__}.{name}").RULE for name in _MODULES)
RULES: dict[str, Rule] = {rule.name: rule for rule in _RULES}
