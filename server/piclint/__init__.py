"""piclint finds position-independent code faults in assembly and ELF files."""

__version__ = "0.1.0"
