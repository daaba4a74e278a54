"""Where code came from. Apart from `lines`, so that files without DWARF do not wait for pyelftools."""

from piclint.binary.elf.debug_sections import Origin, has_line_table
from piclint.binary.elf.image import Image


class Origins:
    """Line numbers are a help and no part of the verdict, so damaged DWARF only leaves a `complaint`."""

    def __init__(self, image: Image, shared: Image | None = None) -> None:
        self.complaint: str | None = None
        self._table = None
        if has_line_table(image):
            from piclint.binary.elf.lines import LineTable

            try:
                self._table = LineTable(image, shared)
            except Exception as error:  # pyelftools raises whatever the damage leads to
                self._give_up(error)

    @property
    def has_lines(self) -> bool:
        return self._table is not None

    def at(self, address: int, *, in_object: bool = False) -> Origin:
        if self._table is not None:
            try:
                origin = self._table.origin(address)
                return Origin(None, self._table.only_unit) if in_object and not origin.unit else origin
            except Exception as error:
                self._give_up(error)
        return Origin(None, None)

    def _give_up(self, error: Exception) -> None:
        self._table = None
        self.complaint = f"its debug information could not be read ({str(error) or type(error).__name__})"
