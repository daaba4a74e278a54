"""The extensions of an instruction set, as flags switch them on and off."""

from collections.abc import Mapping


class Features:
    """Each is on, off, or None for not known."""

    def __init__(self, needs: Mapping[str, str]) -> None:
        """`needs` has what each brings with it. A `?` marks one that only some compilers bring."""
        self._needs = needs
        self.state: dict[str, bool | None] = dict.fromkeys(needs, False)

    def enable(self, names: str) -> None:
        for name in names.split():
            self.state |= {each: self.state[each] or None for each in self._closure(name, "?")}
            self.state |= dict.fromkeys(self._closure(name, ""), True)

    def disable(self, name: str) -> None:
        """Whatever needs it goes too."""
        for each, is_on in self.state.items():
            if name in self._closure(each, ""):
                self.state[each] = False
            elif is_on and name in self._closure(each, "?"):
                self.state[each] = None

    def doubt_the_rest(self) -> None:
        """For a flag or a processor that may bring anything."""
        self.state = {name: is_on or None for name, is_on in self.state.items()}

    def _closure(self, name: str, followed: str) -> set[str]:
        name = name.lstrip(followed)
        if name not in self._needs:
            return set()
        return {name}.union(*(self._closure(each, followed) for each in self._needs[name].split()))
