"""64-bit RISC-V."""
