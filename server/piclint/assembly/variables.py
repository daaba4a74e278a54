"""The values that `.set` and its kin give to names, which may change as the assembler reads on."""

from collections.abc import Mapping

from piclint.assembly.arithmetic import evaluate, replace_names
from piclint.assembly.budget import Budget
from piclint.assembly.renaming import renamed_in
from piclint.model.assembly import Expression, Item, Number, leaves, names_in_value


class Variables:
    """`items` is the listing so far, which is edited so that each item keeps the value that it meant."""

    def __init__(
        self, values: Mapping[str, Expression], formulas: frozenset[str], items: list[Item], budget: Budget
    ) -> None:
        self.values: dict[str, Expression] = {}
        self.formulas = formulas
        self.unsure: set[str] = set()  # assigned under an `.if` that could not be decided
        self.changed: dict[str, int] = {}  # each with the first item that means its present value
        self._dependents: dict[str, set[str]] = {}  # by name, those whose values may mention it
        self._items = items
        self._budget = budget
        for name, value in values.items():
            self._store(name, value)

    def number(self, value: Expression) -> int | None:
        return None if self.unsure and self._is_unsure(value) else evaluate(value, self.values)

    def assign(self, name: str, value: Expression, is_sure: bool) -> None:
        (self.unsure.discard if is_sure and not self._is_unsure(value) else self.unsure.add)(name)
        number = evaluate(value, {} if name in self.formulas else self.values)
        if number is not None:
            value = Number(number)
        elif name in self.values and name in names_in_value(value):
            value = self._with_present(value, name)
        if name in self.values:
            self._retire(name)
        self._store(name, value)

    def _is_unsure(self, value: Expression) -> bool:
        return not self.unsure.isdisjoint(names_in_value(value))

    def _store(self, name: str, value: Expression) -> None:
        self.values[name] = value
        for each in names_in_value(value):
            self._dependents.setdefault(each, set()).add(name)

    def _retire(self, name: str) -> None:
        """What was made of a name keeps its old value. Only a formula follows it, and so changes too."""
        changing = [name]
        for each in changing:  # which grows
            changing += sorted((self._dependents.get(each, set()) & self.formulas).difference(changing))
        for each in reversed(changing):
            self._keep_old_value(each)
            self.changed[each] = len(self._items)
            dependents = self._dependents.get(each, set())
            for other in dependents - self.formulas - {each}:
                self._store(other, self._with_present(self.values[other], each))
            dependents &= self.formulas

    def _with_present(self, value: Expression, name: str) -> Expression:
        """With what a name now stands for in its place."""
        self._budget.spend(len(list(leaves(self.values[name]))) * names_in_value(value).count(name), 0)
        return replace_names(value, {name: self.values[name]})

    def _keep_old_value(self, name: str) -> None:
        """Under a name that no text can spell."""
        start, old = self.changed.get(name, 0), f"{name} {len(self.values)}"
        if any(name in item.text.text for item in self._items[start:]):
            self._store(old, self.values[name])
            self._items[start:] = (renamed_in(item, name, old) for item in self._items[start:])
