import pytest

from support.suppressions import MARK, c_file
from support.tools import need

OPTIONS = "--target i386 --link shared --select absolute-address,unused-suppression"


@pytest.fixture
def verdict(write, check):
    """The rules that were reported, and the number of findings that comments set aside."""

    def judge(text, name="a.c", options=OPTIONS):
        write(name, text)
        report = check(options)
        assert not report["unchecked"]
        return [f["rule"] for f in report["findings"]], sum(
            f["by"] == "comment" for f in report["suppressed"]
        )

    return judge


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("ASM // MARK reason", ""),
        ("/* MARK */ ASM", ""),
        ("ASM // piclint:\xa0ignore[absolute-address]", ""),
        # As clang-format wraps them.
        ("ASM // piclint:\n    // ignore[absolute-address] reason", ""),
        ("// piclint: ignore[red-zone,\n// absolute-address]\nASM", ""),
        ("/* piclint: ignore[red-zone,\n * absolute-address] reason */\nASM", ""),
        ("// MARK\n\n// more about it\nASM", ""),
        ("/* Old code.\n * MARK\n */\nASM", ""),
        ("// piclint: ignore[red-zone, absolute-address]\nASM", ""),
        ('// MARK\nasm(\n"nop\\n"\n"imull gain, %0"\n: "+r"(x));', ""),
        ('asm(\n"nop\\n"\n"imull gain, %0" // MARK\n: "+r"(x));', ""),
        ('asm(\n"nop\\n"\n// MARK\n"imull gain, %0"\n: "+r"(x));', ""),
        ('asm(\n"imull gain, %0"\n: "+r"(x)\n); // MARK', ""),
        ("SCALE; // MARK", "#define SCALE ASM"),
        ("// MARK\nOUTER(\nx);", "#define SCALE ASM\n#define OUTER(y) SCALE"),
        ("SCALE;", "// MARK\n#define SCALE \\\n  x++; \\\n  ASM"),
        ("SCALE;", "#define SCALE \\\n  /* MARK */ \\\n  ASM"),
        ('asm(LOAD : "+r"(x));', '#define LOAD "imull gain, %0" // MARK'),
        ('// MARK\nasm("nop\\n"\nLOAD : "+r"(x));', '#define LOAD "imull gain, %0"'),
        ("ASM", "// piclint: ignore-file[absolute-address] never in a library"),
        ("x += '\"'; ASM // MARK \"", ""),
        (
            'asm("add "OTHER"(%0), %0" : "+r"(x));\nASM // MARK\nasm("add (%0)" ",%0" : "+r"(x));',
            '#define OTHER "4"',
        ),
    ],
)
def test_a_comment_suppresses(verdict, body, top, ending):
    assert verdict(c_file(body, top).replace("\n", ending)) == ([], 1)


@pytest.mark.parametrize(
    "body",
    [
        "ASM // piclint: ignore[red-zone]",
        'const char *s = "// MARK"; ASM',
        "ASM // piclint ignores nothing here (see piclint.toml), and piclint: fine",
        "ASM // piclint:\nx++; // ignore[absolute-address]",
        "ASM\n#if 0\nASM // MARK\n#endif",
    ],
)
def test_other_text_does_not(verdict, body):
    assert verdict(c_file(body)) == (["absolute-address"], 0)


def test_a_comment_ends_with_its_statement(verdict):
    assert verdict(c_file("ASM // MARK\nASM")) == (["absolute-address"], 1)
    assert verdict(c_file("// MARK\nASM\nASM")) == (["absolute-address"], 1)


def test_a_macro_s_finding_stays_for_the_use_that_has_no_comment(write, check):
    write("a.c", c_file("SCALE; // MARK\nSCALE;", "#define SCALE ASM"))
    (finding,) = check(OPTIONS)["findings"]
    assert finding["related"][0]["line"] == 5


@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("CLEAN // MARK", ""),
        ("// MARK\nx++;", ""),
        ("SQUARE; // MARK", "#define SQUARE CLEAN"),
        ("CLEAN", "// piclint: ignore-file[absolute-address]"),
        ("CLEAN // piclint: ignore", ""),
        ("CLEAN // piclint: ignore[]", ""),
        ("CLEAN // piclint: IGNORE[absolute-address]", ""),
        ("CLEAN // piclint ignore[absolute-address]", ""),
        ("CLEAN // piclint: ingore[absolute-address]", ""),
        ("CLEAN // piclint: disable=absolute-address", ""),
        ("CLEAN // piclint: ignore[absolute-adress]", ""),
    ],
)
def test_a_useless_comment_is_reported(verdict, body, top):
    assert verdict(c_file(body, top)) == (["unused-suppression"], 0)


@pytest.mark.parametrize(
    ("body", "top", "options"),
    [
        ("ASM // MARK", "", "--target i386 --ignore absolute-address"),
        ("ASM // MARK", "", "--target i386 --link exe"),
        ("CLEAN // MARK", "", "--target i386 --ignore unused-suppression"),
        ("#ifdef __arm__\nASM // MARK\n#endif", "", OPTIONS),
        ('// MARK\nasm("nop\\n"\n#ifdef __arm__\n"imull gain, %0"\n#endif\n: "+r"(x));', "", OPTIONS),
        ("SCALE; // MARK", "#ifdef __arm__\n#define SCALE ASM\n#else\n#define SCALE x++\n#endif", OPTIONS),
        ("CLEAN\n#ifdef __arm__\nASM\n#endif", "// piclint: ignore-file[absolute-address]", OPTIONS),
        ("CLEAN // piclint: ignore[absolute-address, unused-suppression]", "", OPTIONS),
    ],
)
def test_a_comment_that_was_not_put_to_the_test_is_left_alone(verdict, body, top, options):
    assert verdict(c_file(body, top), options=options)[0] == []


@pytest.mark.parametrize("comment", ["# MARK", "#MARK", "#old, MARK", "// MARK", "/* MARK */"])
def test_assembly_files(verdict, comment):
    comment = comment.replace("MARK", MARK)
    text = f"f:\n movl gain, %eax {comment}\n {comment}\n movl gain, %ecx\n movl gain, %edx\n ret {comment}\n"
    assert verdict(text, "a.s") == (["absolute-address", "unused-suppression"], 2)


def test_a_quote_as_a_character_opens_no_string(verdict):
    assert verdict(f'movb $\'"\', gain # {MARK} see "notes"\n', "a.s") == ([], 1)


@pytest.mark.parametrize("mark", ["@ ", "@old, "])
def test_arm_comments(verdict, mark):
    text = f"f:\n movw r0, #:lower16:gain {mark}{MARK}\n bx lr\n"
    assert verdict(text, "a.s", OPTIONS.replace("i386", "arm")) == ([], 1)


def test_assembler_macros(verdict):
    macro = ".macro load\n nop\n movl gain, %eax\n.endm\n"
    assert verdict(f"{macro} load # {MARK}\n", "a.S") == ([], 1)
    assert verdict(f"{macro} load # {MARK}\n load\n", "a.S") == (["absolute-address"], 0)
    assert verdict(f"/* {MARK} */\n{macro} load\n load\n", "a.S") == ([], 1)


def test_nasm(verdict):
    need("nasm")
    text = "bits 32\nextern gain\nsection .text\n"
    text += f"mov eax, [gain] ; {MARK}\n; {MARK}\nmov ecx, [gain]\nmov edx, [gain]\n"
    assert verdict(text, "a.asm") == (["absolute-address"], 2)
    assert verdict(f"bits 32\nsection .text\nnop ; {MARK}\n", "a.asm") == (["unused-suppression"], 0)
    assert verdict(f"bits 32\nsection .text\n%if 0\nnop ; {MARK}\n%endif\n", "a.asm") == ([], 0)


@pytest.mark.parametrize("comment", ["{ MARK }", "(* MARK *)", "// MARK"])
@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("asm\n mov eax, Gain MARK\n mov ecx, Gain\nend;", (["absolute-address"], 1)),
        ("asm\n MARK\n mov eax, Gain\nend;", ([], 1)),
        ("MARK\nasm\n mov eax, Gain\n mov ecx, Gain\nend;", ([], 2)),
        ("asm\n nop MARK\nend;", (["unused-suppression"], 0)),
        ("asm\n{$if 1 = 0}\n mov eax, Gain MARK\n{$endif}\nend;", ([], 0)),
    ],
)
def test_pascal(verdict, comment, block, expected):
    top = "unit a; {$mode delphi}\ninterface\nimplementation\nvar Gain: Integer;\nprocedure Load;\n"
    assert (
        verdict(top + block.replace("MARK", comment).replace("MARK", MARK) + "\nend.\n", "a.pas") == expected
    )


def test_what_only_the_compiler_shows_can_be_set_aside_too(write, piclint, check):
    need("i686-linux-gnu-gcc")
    source = 'void f(void) { asm(".byte 0xa1\\n.reloc ., R_386_32, gain\\n.long 0"); } '
    write("a.c", source + "\n")
    options = "a.c --confirm --target i386 --link shared --ignore unused-suppression"
    (finding,) = check(options)["findings"]
    assert finding["confirmation_reason"] == "found only in the object"
    piclint("check", *options.split(), "--write-baseline", "known.json")
    assert check(options + " --baseline known.json")["findings"] == []
    write("a.c", f"{source} // piclint: ignore[{finding['rule']}]\n")
    assert check(options)["findings"] == []
