from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.labels import UNIQUE_MARK, make_labels_unique
from piclint.model.assembly import UNIQUE_NUMBER, Label, readable
from piclint.model.statement import Form, Function
from piclint.rules.base import Example, Rule

_NEVER_COPIED = {"noinline", "noipa"}


def check(site: Site) -> Iterator[Fault]:
    if site.statement.form is Form.FILE:  # nothing copies it, and other assemblers scope their labels
        return
    labels = [item for item in site.listing.items if isinstance(item, Label) and _is_fixed(site, item)]
    first: dict[str, Label] = {}
    for label in labels:
        if first.setdefault(label.name, label) is not label:
            yield _defined_twice(label, first[label.name])
            return
    function = site.statement.function
    if function is None or not site.takes_operands or site.statement.holes:
        return
    if not function.name and site.statement.form is Form.BASIC:  # an unused macro may be meant for file scope
        return
    around = f"`{function.name}`" if function.name else "the function"
    for label in first.values():
        if UNIQUE_NUMBER not in label.name and not _is_entry_point(site, function, label):
            unique = "" if site.statement.form is Form.BASIC else f", or write `{label.name}{UNIQUE_MARK}%=`"
            yield Fault(
                label,
                f"the label `{label.name}` is defined again in each copy of this statement, "
                "and the assembler refuses the second",
                f"use a number, as in `1:` with `1b` or `1f`{unique}",
                (f"the compiler inlines or clones {around}, or unrolls a loop around this",),
                formal=not _may_be_copied(site, label),
            )


def _may_be_copied(site: Site, label: Label) -> bool:
    """A macro that is used twice spells the label twice in one place."""
    last = site.symbols.label(label.name)
    if last is not None and last is not label and not site.statement.may_be_dropped:
        return True
    return bool(site.statement.repeats) or site.surroundings.may_be_copied


def _is_fixed(site: Site, label: Label) -> bool:
    """Numbers may be defined again, and so may a name that `.set` gives or `.ifndef` guards."""
    assigned = label.text.text.strip('"') != label.name
    guarded = label.conditional or "tested" in site.listing.attributes.get(label.name, ())
    return not (label.name.isdigit() or assigned or guarded)


def _is_entry_point(site: Site, function: Function, label: Label) -> bool:
    """Other code refers to it, so it cannot be renamed, and its author sees to it that there is one copy."""
    if function.inline or "always_inline" in function.attributes:
        return False
    exported = "global" in site.listing.attributes.get(label.name, ())
    if exported and not _NEVER_COPIED.isdisjoint(function.attributes):
        return True
    return site.symbols.symbol(label.name) is not None


def _defined_twice(label: Label, first: Label) -> Fault:
    return Fault(
        label,
        f"the label `{readable(label.name)}` is defined twice, so this does not build",
        "use a number, as in `1:` with `1b` or `1f`",
        related=((first.text, "it is first defined here"),),
    )


RULE = Rule(
    name="duplicate-label",
    summary="A named label that breaks when the statement is inlined or unrolled",
    explanation="""
        The compiler copies a statement's text wherever it inlines the function, clones it or unrolls a loop,
        and the assembler then stops with "symbol is already defined". Recipes that fetch the PC with `call
        here; here: pop %ebx` are a common source. Numeric labels may be defined any number of times, and `%=`
        gives a number that is unique to each copy.

        Where nothing in the unit can copy the statement, the fault is only formal.
    """,
    example=Example(
        target="i386",
        faulty="""
            static inline void *pc(void) { void *p; __asm__("call here; here: popl %0" : "=r"(p)); return p; }
            void *where(void) { return pc(); }
            void *again(void) { return pc(); }
        """,
        correct="""
            static inline void *pc(void) { void *p; __asm__("call 1f; 1: popl %0" : "=r"(p)); return p; }
            void *where(void) { return pc(); }
            void *again(void) { return pc(); }
        """,
    ),
    check=check,
    rewrites=(make_labels_unique,),
    once=True,
    pic_only=False,
)
