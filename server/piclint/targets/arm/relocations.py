"""The relocation types of 32-bit ARM, with Thumb."""

from piclint.model.symbols import Kind, Use
from piclint.targets.relocations import Field, RelocationTable, relocation_types

ARM = RelocationTable(
    relocation_types(
        "R_ARM_",
        (Kind.ABSOLUTE, None, "ABS32=2 TARGET1=38 ABS32_NOI=55"),
        (Kind.ABSOLUTE_NARROW, None, "ABS16=5 ABS12=6 THM_ABS5=7 ABS8=8 MOVW_ABS_NC=43 MOVT_ABS=44"),
        (Kind.ABSOLUTE_NARROW, None, "THM_MOVW_ABS_NC=47 THM_MOVT_ABS=48 THM_ALU_ABS_G0_NC=132"),
        (Kind.ABSOLUTE_NARROW, None, "THM_ALU_ABS_G1_NC=133 THM_ALU_ABS_G2_NC=134 THM_ALU_ABS_G3=135"),
        (Kind.PC_RELATIVE, None, "REL32=3 LDR_PC_G0=4 THM_PC8=11 MOVW_PREL_NC=45 MOVT_PREL=46"),
        (Kind.PC_RELATIVE, None, "THM_MOVW_PREL_NC=49 THM_MOVT_PREL=50 THM_ALU_PREL_11_0=53 THM_PC12=54"),
        (Kind.PC_RELATIVE, None, "REL32_NOI=56 ALU_PC_G0_NC=57 ALU_PC_G0=58 ALU_PC_G1_NC=59 ALU_PC_G1=60"),
        (Kind.PC_RELATIVE, None, "ALU_PC_G2=61 LDR_PC_G1=62 LDR_PC_G2=63 LDRS_PC_G0=64 LDRS_PC_G1=65"),
        (Kind.PC_RELATIVE, None, "LDRS_PC_G2=66 LDC_PC_G0=67 LDC_PC_G1=68 LDC_PC_G2=69"),
        (Kind.PC_RELATIVE, Use.CALL, "THM_JUMP6=52 THM_JUMP11=102 THM_JUMP8=103"),
        (Kind.GOT_RELATIVE, None, "GOTOFF32=24 GOTOFF12=98"),
        (Kind.GOT_SLOT, None, "GOT_BREL=26 TARGET2=41 GOT_PREL=96 GOT_BREL12=97 THM_GOT_BREL12=131"),
        (Kind.GOT_SLOT_ABSOLUTE, None, "GOT_ABS=95"),
        (Kind.GOT_BASE, None, "BASE_PREL=25"),
        (Kind.PLT, Use.CALL, "PC24=1 THM_CALL=10 PLT32=27 CALL=28 JUMP24=29 THM_JUMP24=30 THM_JUMP19=51"),
        # Unwind tables name their personality routine so, and reach it through the PLT.
        (Kind.PLT, None, "PREL31=42"),
        (Kind.TLS_LOCAL_EXEC, None, "TLS_LE32=108 TLS_LE12=110"),
        (Kind.TLS_INITIAL_EXEC, None, "TLS_IE32=107 TLS_IE12GP=111"),
        (Kind.TLS_DYNAMIC, None, "TLS_GOTDESC=90 TLS_CALL=91 TLS_DESCSEQ=92 THM_TLS_CALL=93 TLS_GD32=104"),
        (Kind.TLS_DYNAMIC, None, "TLS_LDM32=105 TLS_LDO32=106 TLS_LDO12=109 THM_TLS_DESCSEQ16=129"),
        (Kind.TLS_DYNAMIC, None, "THM_TLS_DESCSEQ32=130"),
        (Kind.CONSTANT, None, "NONE=0 V4BX=40 GNU_VTENTRY=100 GNU_VTINHERIT=101"),
        (None, None, "TLS_DESC=13 TLS_DTPMOD32=17 TLS_DTPOFF32=18 TLS_TPOFF32=19 COPY=20 GLOB_DAT=21"),
        (None, None, "JUMP_SLOT=22 RELATIVE=23 IRELATIVE=160"),
    ),
    fields={2: Field(32), 5: Field(16), 8: Field(8), 38: Field(32)},
    refinements={},
)
