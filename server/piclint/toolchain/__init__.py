"""Runs a compiler and reads its messages. Nothing else in piclint starts a process."""
