"""The relocation types of 64-bit RISC-V."""

from piclint.model.symbols import Kind, Use
from piclint.targets.relocations import Field, Operation, RelocationTable

RISCV64 = RelocationTable(
    "R_RISCV_",
    (Kind.ABSOLUTE, None, "64=2"),
    (Kind.ABSOLUTE_NARROW, None, "32=1 HI20=26 LO12_I=27 LO12_S=28 RVC_LUI=46"),
    (Kind.PC_RELATIVE, None, "PCREL_HI20=23 32_PCREL=57"),
    (Kind.PC_RELATIVE, Use.CALL, "BRANCH=16 JAL=17 RVC_BRANCH=44 RVC_JUMP=45"),
    (Kind.GOT_SLOT, None, "GOT_HI20=20 GOT32_PCREL=41"),
    (Kind.PLT, Use.CALL, "CALL=18 CALL_PLT=19 PLT32=59"),
    (Kind.TLS_LOCAL_EXEC, None, "TPREL_HI20=29 TPREL_LO12_I=30 TPREL_LO12_S=31"),
    (Kind.TLS_INITIAL_EXEC, None, "TLS_GOT_HI20=21"),
    (Kind.TLS_DYNAMIC, None, "TLS_DTPREL32=8 TLS_DTPREL64=9 TLS_GD_HI20=22 TLSDESC_HI20=62"),
    (Kind.TLS_DYNAMIC, None, "TLSDESC_LOAD_LO12=63 TLSDESC_ADD_LO12=64 TLSDESC_CALL=65"),
    # These name the `auipc` that they complete, which carries any fault.
    (Kind.CONSTANT, None, "PCREL_LO12_I=24 PCREL_LO12_S=25"),
    # Marks for the linker, and the distances between labels that its relaxation may change.
    (Kind.CONSTANT, None, "NONE=0 TPREL_ADD=32 ALIGN=43 RELAX=51 ADD8=33 ADD16=34 ADD32=35 ADD64=36"),
    (Kind.CONSTANT, None, "SUB8=37 SUB16=38 SUB32=39 SUB64=40 SUB6=52 SET6=53 SET8=54 SET16=55 SET32=56"),
    (Kind.CONSTANT, None, "SET_ULEB128=60 SUB_ULEB128=61"),
    (None, None, "RELATIVE=3 COPY=4 JUMP_SLOT=5 TLS_DTPMOD32=6 TLS_DTPMOD64=7 TLS_TPREL32=10"),
    (None, None, "TLS_TPREL64=11 TLSDESC=12 IRELATIVE=58"),
    fields={
        1: Field(32),
        2: Field(64),
        **{33 + step: Field(8 << step, Operation.ADD) for step in range(4)},
        **{37 + step: Field(8 << step, Operation.SUBTRACT) for step in range(4)},
        52: Field(6, Operation.SUBTRACT),
        53: Field(6),
        **{54 + step: Field(8 << step) for step in range(3)},
        60: Field(None),
        61: Field(None, Operation.SUBTRACT),
    },
)
