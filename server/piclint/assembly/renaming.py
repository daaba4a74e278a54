"""Gives a name in an item another spelling, as when an assembler variable takes a new value."""

from dataclasses import replace

from piclint.model.assembly import (
    Argument,
    Binary,
    Data,
    Direct,
    Expression,
    Immediate,
    Instruction,
    Item,
    Memory,
    Modified,
    Name,
    Unary,
)


def _renamed(value: Expression, old: str, new: str) -> Expression:
    """The name keeps its place in the text."""
    if isinstance(value, Name):
        return value._replace(text=new) if value.text == old else value
    if isinstance(value, Unary | Modified):
        return value._replace(value=_renamed(value.value, old, new))
    if isinstance(value, Binary):
        return Binary(value.operator, _renamed(value.left, old, new), _renamed(value.right, old, new))
    return value


def renamed_in(item: Item, old: str, new: str) -> Item:
    if isinstance(item, Data) and old in item.text.text:
        return replace(item, values=tuple(_renamed(each, old, new) for each in item.values))
    if isinstance(item, Instruction) and old in item.text.text:
        return replace(item, arguments=tuple(_in_argument(each, old, new) for each in item.arguments))
    return item


def _in_argument(argument: Argument, old: str, new: str) -> Argument:
    if isinstance(argument, Memory) and argument.displacement:
        return replace(argument, displacement=_renamed(argument.displacement, old, new))
    if isinstance(argument, Immediate | Direct):
        return replace(argument, value=_renamed(argument.value, old, new))
    return argument
