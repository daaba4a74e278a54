"""From the names in a module's asm blocks to the symbols that the linker will see."""

from collections.abc import Callable, Mapping
from functools import cached_property

from piclint.languages.pascal.parser import Parser
from piclint.languages.pascal.scopes import SYSTEM, VALUE, Entity, Sort
from piclint.languages.unit import KnownSymbols
from piclint.model.build import Build, Link
from piclint.model.symbols import Binding, Symbol


class Names(KnownSymbols):
    def __init__(self, module: Parser, build: Build, read_unit: Callable[[str], Parser | None]) -> None:
        super().__init__()
        self.imported: set[str] = set()
        self._module = module
        self._build = build
        self._read_unit = read_unit
        self._spellings: dict[Entity, str] = {}
        self._undeclared: dict[str, Entity] = {}

    def symbol(self, name: str) -> Symbol:
        """A name that was never entered is reported as unchecked, so it must give no finding."""
        return self.symbols.get(name) or Symbol(name, Binding.CONSTANT)

    @cached_property
    def _units(self) -> list[Parser | None]:
        return [self._read_unit(name) for name in self._module.used_units]

    @cached_property
    def all_units_found(self) -> bool:
        return None not in self._units

    @cached_property
    def _outside(self) -> dict[str, Entity]:
        """What a name means where the module declares none. Each entry hides those before it."""
        units = list(filter(None, self._units))
        fields = {name: VALUE for each in (self._module, *units) for name in each.fields}
        return fields | SYSTEM | {name: entity for unit in units for name, entity in unit.globals.items()}

    def find(self, name: str, scope: Mapping[str, Entity]) -> Entity | None:
        return scope.get(name) or self._outside.get(name)

    def label(self, name: str) -> Entity:
        """All blocks share these, since one local label binds like another."""
        return self._undeclared.setdefault(name, Entity(Sort.LABEL))

    def presumed_variable(self, name: str) -> Entity:
        """For a name from a unit that was not found, where only a variable makes sense."""
        return self._undeclared.setdefault(name, Entity(Sort.VARIABLE, external=True))

    def enter(self, entity: Entity, written: str) -> str:
        """The one spelling by which the entity goes."""
        if entity not in self._spellings:
            name = (entity.declaration.text if entity.declaration else written).removeprefix("&")
            name += f".{len(self.symbols)}" * (name in self.symbols)  # two routines' own constants
            self._spellings[entity] = name
            self.symbols[name] = self._symbol(entity, name)
            self.imported.update([name] * entity.library)
        return self._spellings[entity]

    def _symbol(self, entity: Entity, name: str) -> Symbol:
        defined = not entity.external or entity.link_name in self._module.public_names
        is_routine = entity.sort is Sort.ROUTINE
        # fpc hides all that a library does not list under `exports`, and exports a routine through a stub.
        if not defined:
            binding = Binding.EXTERN
        elif is_routine or not (entity.exported or entity.in_interface):
            binding = Binding.LOCAL
        elif entity.exported or self._build.link is not Link.SHARED:
            binding = Binding.EXPORTED
        else:
            binding = Binding.LOCAL if self._module.kind == "library" else Binding.EXTERN
        return Symbol(
            name,
            binding,
            defined,
            function=is_routine,
            thread_local=entity.sort is Sort.THREAD_VARIABLE,
            declaration=entity.declaration,
            link_name="" if entity.library or not entity.declaration else entity.link_name,
        )
