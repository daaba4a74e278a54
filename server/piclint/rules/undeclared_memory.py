import re
from collections.abc import Iterator

from piclint.analysis.registers.operands import Home, Slot
from piclint.analysis.registers.usage import Touch, Usage
from piclint.analysis.registers.values import ALIGNED, DOUBT, State, Sum, Value, origins
from piclint.analysis.site import Fault, Site
from piclint.fixes.declaring import add_memory_clobber
from piclint.model.statement import Form
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check, is_thrown_away

_CONDITION = "the compiler sees the code that uses this memory, as it may after inlining"
_AGGREGATE = re.compile(r"struct|union|\(\*\)\[")
_ADDRESS = re.compile(r"\(\s*(\([^()]*\)\s*)*\(*\s*&")
_ADDRESSED = re.compile(_ADDRESS.pattern + r"[\s(]*(?P<name>\w+)[\s)]*(?P<step>\[|->)?")


def find(site: Site, usage: Usage) -> Iterator[Fault]:
    # gcc takes basic asm to read and write memory.
    if site.statement.form is Form.BASIC or "memory" in usage.operands.clobbers:
        return
    judged: set[object] = set()
    found: dict[bool, Fault] = {}
    for touch in sorted(usage.touches(), key=lambda touch: not touch.stores):
        is_new = (
            key := (touch.stores, origins(touch.address), touch.slot, touch.symbols, touch.offset)
        ) not in judged
        judged.add(key)
        if is_new and (fault := _of_touch(site, usage, touch)):
            found.setdefault(fault.formal, fault)
        if False in found:
            break
    yield from found.values()
    for position, step, state in usage.reached() if False not in found else ():
        if step.enters_kernel:
            yield from _of_kernel(site, usage, position, state)


def _of_touch(site: Site, usage: Usage, touch: Touch) -> Fault | None:
    if touch.stores and touch.position not in usage.flow.returning:
        return None
    if touch.slot and touch.offset and _may_go_past(site, usage, touch.slot, touch.offset):
        return _past_operand(site, touch, touch.slot, touch.offset)
    if touch.slot is not None:
        is_fine = not touch.stores or touch.slot.output or _is_declared(usage, touch.slot.names, True)
        return None if is_fine else _to_input(site, touch, touch.slot)
    if touch.address is DOUBT or _on_stack(usage, touch.address) or not _is_the_compilers(site, touch):
        return None
    pointers = _pointers(usage, touch.address)
    names = {name for slot in pointers for name in slot.names}
    names |= set(touch.symbols) - site.listing.assignments.keys()
    if _is_declared(usage, names, touch.stores) or (not touch.stores and _is_constant(site, names)):
        return None
    if touch.stores:
        message = 'this stores to memory, but the statement has no "memory" clobber and no output for it'
        advice = 'add "memory" to the clobbers, or name what is written in a "+m" operand'
    else:
        message = 'this reads memory, but the statement has no "memory" clobber and no input for it'
        advice = 'add "memory" to the clobbers, or name what is read in an "m" operand'
    hidden = site.surroundings.locals.intersection(touch.symbols)  # the template means the global
    formal = touch.is_raw or not _is_in_sight(site, names - hidden, pointers, touch.stores)
    step = usage.flow.steps[touch.position]
    formal |= step.moves and bool(step.kills) and not touch.stores and is_thrown_away(usage, touch.position)
    return Fault(site.listing.items[touch.position], message, advice, (_CONDITION,), formal=formal)


def _may_go_past(site: Site, usage: Usage, slot: Slot, offset: Slot) -> bool:
    """Not if the operand is a whole array or structure, or the bit's number is cut down first."""
    variable = site.statement.variables.get(slot.operand.bare)
    if _AGGREGATE.search(slot.source) or (variable and variable.array):
        return False
    types = re.findall(r"(\w+)\s*\*\s*\)", slot.operand.expression.text)
    if any(each.before.rstrip().endswith("}") for name in types for each in site.text.live_passages(name)):
        return False
    if any(each.in_memory and each.number not in usage.named_in_memory for each in usage.operands.slots):
        return False
    number = site.surroundings.number_in(offset)
    return number >= usage.word * 8 if number is not None else not site.surroundings.is_cut_down(offset)


def _past_operand(site: Site, touch: Touch, slot: Slot, offset: Slot) -> Fault:
    # Only the caller knows how high the number goes, but a lone variable has no more bits to offer.
    is_pointer = site.usage.home(slot)[0] is Home.POINTER
    return Fault(
        site.listing.items[touch.position],
        f"bit number `{offset.spelling}` may lie past the one word that `{slot.spelling}` declares",
        'add "memory" to the clobbers, or pass the word that holds the bit',
        ("the number is that of a bit in another word", _CONDITION),
        formal=not (is_pointer and _is_in_sight(site, slot.names, [slot], touch.stores)),
    )


def _of_kernel(site: Site, usage: Usage, position: int, state: State) -> Iterator[Fault]:
    kernel = usage.processor.kernel
    if usage.flow.call_number(position) in (*kernel.mapping_calls, *kernel.last_calls):
        return
    for slot in (slot for family in kernel.arguments for slot in _pointers(usage, state[family])):
        names = site.surroundings.pointers_behind(slot)
        if (names or _ADDRESS.match(slot.operand.expression.text)) and not _is_declared(usage, names, False):
            yield Fault(
                site.listing.items[position],
                f"the kernel may read or write the memory behind `{slot.spelling}`, but the statement has no "
                '"memory" clobber and no operand for it',
                'add "memory" to the clobbers',
                (_CONDITION,),
                related=((slot.operand.constraint, "this passes only the address"),),
                formal=not _is_in_sight(site, names | slot.names, [slot], stores=True),
            )
            return


def _pointers(usage: Usage, address: Value) -> list[Slot]:
    """The operands that bring in what an address was made from."""
    slots = (slot for slot in usage.operands.slots if slot.brings_value)
    return [slot for slot in slots if origins(address).intersection(slot.cells)]


def _is_the_compilers(site: Site, touch: Touch) -> bool:
    """Not a variable that only assembly defines."""
    item = site.listing.items[touch.position]
    labels = (name for name in touch.symbols if site.listing.label(name, item) or site.symbols.label(name))
    return all(site.symbols.resolve(name).source_name for name in labels)


def _on_stack(usage: Usage, address: Value) -> bool:
    aligned = isinstance(address, Sum) and any(atom.kind == ALIGNED for atom in address.atoms)
    return aligned or usage.processor.stack_pointer in origins(address)


def _is_constant(site: Site, names: set[str]) -> bool:
    """Whether a constant table is what is read. Any other name is then an index."""
    variables = site.statement.variables
    local = [variables[name] for name in names if name in variables]
    tables = (each for each in local if each.storage == "static" and (each.array or "*" not in each.type))
    if any("const" in each.type or "constexpr" in each.type for each in tables):
        return True
    if any(each.is_pointer for each in local):
        return False
    symbols = filter(None, map(site.symbols.by_source_name, sorted(names - variables.keys())))
    return any(symbol.const or symbol.function for symbol in symbols)


def _is_declared(usage: Usage, names: set[str], stores: bool) -> bool:
    """Whether some memory operand may stand for the place that is found through these C names."""
    slots = [slot for slot in usage.operands.slots if slot.in_memory and (slot.output or not stores)]
    # An operand that the template never names is there only to declare an access.
    unnamed = any(slot.number not in usage.named_in_memory for slot in slots)
    return unnamed or any(slot.names & names or (stores and not names) for slot in slots)


def _is_in_sight(site: Site, names: set[str], pointers: list[Slot], stores: bool) -> bool:
    """Whether the compiler sees C code that uses the memory, and may reorder or drop."""
    around = site.surroundings
    if stores and around.never_returns:
        return False
    is_volatile = site.statement.is_volatile
    if is_volatile and pointers and all(map(around.is_volatile_member, pointers)):
        return False
    if is_volatile and any(map(around.is_volatile, sorted(names))):
        return False
    if any(map(around.uses_local, filter(None, (_local_behind(site, slot) for slot in pointers)))):
        return True
    return around.touches(names, not stores) or around.is_touched_by_callers(names, not stores)


def _local_behind(site: Site, slot: Slot) -> str | None:
    """The one whose address an operand takes. `&p[i]` takes neither a pointer's nor its index's."""
    found = _ADDRESSED.match(slot.operand.expression.text)
    if found is None or found["name"] not in site.surroundings.locals:
        return None
    variable = site.statement.variables[found["name"]]
    return None if found["step"] and variable.is_pointer and not variable.array else found["name"]


def _to_input(site: Site, touch: Touch, slot: Slot) -> Fault:
    around, name = site.surroundings, slot.operand.bare
    is_plain = name in around.locals and "volatile" not in site.statement.variables[name].type
    in_sight = around.is_used_later(name) if is_plain else _is_in_sight(site, slot.names, [slot], True)
    return Fault(
        site.listing.items[touch.position],
        f"this stores to `{slot.spelling}`, which is only an input",
        'make it an output, with "+m" or "=m"; or add "memory" to the clobbers',
        (_CONDITION,),
        related=((slot.operand.constraint, "it is declared as an input here"),),
        operand=slot.operand,
        formal=not in_sight,
    )


RULE = Rule(
    name="undeclared-memory",
    summary="A store or a load that the compiler is not told about",
    explanation="""
        Passing a pointer in a register does not tell the compiler that the memory behind it is used, and nor
        does `volatile`. After a store it may go on using values that it loaded earlier. Before a load it may
        put off its own stores, or drop them. The same holds for a symbol that the template names, for a store
        to an "m" input, for a pointer that a system call hands to the kernel, and for x86's `bts` and its
        kin, which reach past their operand.

        The rule accepts a "memory" clobber, any memory operand that may cover the place, and a load from a
        constant. The fault is only formal if the function does not use that memory in C, and nor does a
        caller in the unit; if a call of another unit's function lies between that use and a volatile
        statement; or if the address is a number.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            int clear(int *p) { *p = 1; __asm__ volatile("movl $0, (%0)" : : "r"(p)); return *p; }
        """,
        correct="""
            int clear(int *p) { *p = 1; __asm__ volatile("movl $0, %0" : "=m"(*p)); return *p; }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_memory_clobber,),
    once=True,
    pic_only=False,
)
