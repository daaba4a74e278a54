"""What each Pascal name stands for, as far as assembly cares."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from piclint.model.source import Span


class Sort(Enum):
    VALUE = auto()  # has no fixed address: a constant, a local, a parameter or a field
    TYPE = auto()
    VARIABLE = auto()  # typed constants too
    THREAD_VARIABLE = auto()
    ROUTINE = auto()
    LABEL = auto()
    UNIT = auto()


@dataclass(eq=False)
class Entity:
    sort: Sort
    declaration: Span | None = None
    in_interface: bool = False
    exported: bool = False
    external: bool = False
    library: bool = False  # the `external` names one
    link_name: str | None = None  # from `external name`
    public_as: tuple[str, ...] = ()  # the names that it gives the linker; an empty one stands for its own
    # A type's fields, or a routine's parameters.
    members: set[str] = field(default_factory=set)
    # The members of a type that have an address of their own: class variables and methods.
    statics: dict[str, "Entity"] = field(default_factory=dict)

    @cached_property
    def inside(self) -> dict[str, "Entity"]:
        """The names that a type's methods see."""
        return dict.fromkeys(self.members, VALUE) | self.statics


VALUE = Entity(Sort.VALUE)
_TYPES = """byte shortint smallint word integer longint cardinal longword dword int64 qword uint64 int8
    int16 int32 uint8 uint16 uint32 ptrint ptruint sizeint sizeuint nativeint nativeuint pointer boolean
    char ansichar widechar single double extended currency comp string shortstring ansistring widestring
    unicodestring pchar pbyte pword pinteger plongint pcardinal pint64 ppointer tobject tclass tmethod tguid
    tvarrec tvardata tvmt jmp_buf"""
_CONSTANTS = """true false nil maxint maxlongint maxsmallint vmtinstancesize vmtparent vmtclassname
    vmtdynamictable vmtmethodtable vmtfieldtable vmttypeinfo vmtinittable vmtautotable vmtintftable
    vmtmethodstart vmtdestroy"""
# What every unit knows from System, as far as assembly uses it.
SYSTEM = {
    **dict.fromkeys(_TYPES.split(), Entity(Sort.TYPE)),
    **dict.fromkeys(_CONSTANTS.split(), VALUE),
    "system": Entity(Sort.UNIT),
}
