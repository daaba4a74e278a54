"""Which section the assembler is writing to."""

import re
from dataclasses import dataclass, replace
from itertools import product

from piclint.model.symbols import Section

TEXT = Section(".text")
SECTION_DIRECTIVES = {
    ".text",
    ".data",
    ".bss",
    ".section",
    ".pushsection",
    ".popsection",
    ".previous",
    ".subsection",
}

_ARGUMENTS = re.compile(r'\s*(?:"([^"]*)"|([^\s,]+))(?:\s*,\s*\d+)?(?:\s*,\s*"([^"]*)")?')
# The assembler knows the flags of these by name.
_WRITABLE = re.compile(r"\.(l?data1?|l?bss|t(data|bss)|s(data|bss)|(pre)?init_array|fini_array|got)(\..*)?")
_READ_ONLY = re.compile(r"\.(text|l?rodata1?|init|fini|plt)(\..*)?")
# The compiler or linker makes these writable, whatever one statement says.
_LINKED_WRITABLE = re.compile(r"\.([cd]tors)(\..*)?")


@dataclass(frozen=True)
class Sections:
    current: Section = TEXT
    previous: Section = TEXT
    stack: tuple[tuple[Section, Section], ...] = ()
    declared: frozenset[Section] = frozenset()  # a section keeps the flags that it was first given

    def after(self, directive: str, argument: str, named: Section | None = None) -> "Sections":
        """`named` is the section, if the platform has said which it is."""
        if directive == ".popsection":
            return Sections(*self.stack[-1], self.stack[:-1], self.declared) if self.stack else self
        if directive == ".previous":
            return replace(self, current=self.previous, previous=self.current)
        if directive == ".subsection":
            return replace(self, previous=self.current)
        section = named or self._named(argument if directive.endswith("section") else directive)
        stack = (*self.stack, (self.current, self.previous)) if directive == ".pushsection" else self.stack
        declared = self.declared if section in self.declared else self.declared | {section}
        return Sections(section, self.current, stack, declared)

    def _named(self, argument: str) -> Section:
        match = _ARGUMENTS.match(argument)
        name, flags = (match[1] or match[2] or "", match[3] or "") if match else ("", "")
        for loaded, writable in product((True, False), repeat=2):
            if (section := Section(name, loaded, writable)) in self.declared:
                return section
        if _WRITABLE.fullmatch(name) or _LINKED_WRITABLE.fullmatch(name):
            return Section(name, writable=True)
        return Section(name, "a" in flags or bool(_READ_ONLY.fullmatch(name)), "w" in flags)
