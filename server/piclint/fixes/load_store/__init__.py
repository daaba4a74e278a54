"""Rewrites for AArch64, ARM and RISC-V."""
