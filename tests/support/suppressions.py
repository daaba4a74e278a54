"""C files with a suppression comment."""

MARK = "piclint: ignore[absolute-address]"
ASM = 'asm("imull gain, %0" : "+r"(x));'
CLEAN = 'asm("imull %0, %0" : "+r"(x));'


def c_file(body, top=""):
    text = f"extern int gain, bias;\n{top}\nint f(int x) {{\n{body}\nreturn x;\n}}\n"
    return text.replace("MARK", MARK).replace("ASM", ASM).replace("CLEAN", CLEAN)
