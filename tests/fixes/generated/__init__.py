"""Seeded programs, composed from independent axes, that are run before and after `piclint check --fix`.

    cd tests && python -m fixes.generated --seed 7 --count 2000 --keep /tmp/broken

In the order the data flows:

    machines, sketch              the targets, and the choices made for one program
    symbols, references, body     its data and its instructions
    statements, routines          the operands of extended asm, or else the registers and their callers
    spelling, hosts, programs     its files and its builds
    building, judging             what it gives before and after the fix
"""
