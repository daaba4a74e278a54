"""piclint's own reading of NASM, with nasm as its judge."""

import re
from random import Random

import pytest

from piclint.analysis.nasm import Assembled
from piclint.languages.nasm.reader import Inputs, read_nasm
from piclint.languages.nasm.tokens import CannotFollowError, tokens_in
from piclint.languages.nasm.values import evaluate
from piclint.model.build import Build
from piclint.model.source import SourceFile
from piclint.model.symbols import Linkage
from support.nasm import FORMATS, HEAD, routine
from support.tools import need, run

I386 = "--target i386 --link shared"


@pytest.fixture
def no_nasm(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_findings_lie_at_the_character(expect, no_nasm):
    report = expect(
        """
        %define GAIN [gain]
        //            ^^^^ error absolute-address
        %define SYM(name) _ %+ name
        %macro LOAD 1-2 4
            mov eax, [%1_slot + %2]
        //            ^^^^^^^ error absolute-address
        %endmacro
        %imacro each 1-*
          %rep %0
            inc dword [%1]
            %rotate 1
          %endrep
        %endmacro
        struc point
          .x: resd 1
          .y: resd 1
        endstruc
        SIZE equ last - gain
        section .data
        gain: dd a_slot
        a_slot: dd 0
        _b dd 0
        last:
        section .text
            LOAD a
            add eax, GAIN
            EACH esi, {gain + 4}, edi + point.y, ebx + SIZE
        //             ^^^^ error absolute-address
            push SYM(b)
        //       ^^^^^^ error absolute-address
            mov ecx, (last - gain) / 4 + point_size
            mov eax, [ebx + gain wrt ..gotoff]
            mov eax, [ebx + gain - $$]
            mov eax, 'gain'
        """,
        I386,
        name="a.asm",
    )
    assert [each["symbol"] for each in report["findings"]] == ["gain", "a_slot", "gain", "_b"]


def test_names_are_pasted_as_nasm_does_it(expect, no_nasm):
    expect(
        """
        %define NOTHING
        %macro MAKE 2
            %push make
            %xdefine %$stem %1
            %macro %$stem%2 2
                mov %1, %2
            %endmacro
            %pop
        %endmacro
        MAKE fetch, 32
        x: fetch32 eax %+ NOTHING, [x]
        //                          ^ error absolute-address
        """,
        I386,
        name="a.asm",
    )


def test_a_byte_order_mark_changes_nothing(piclint, write, no_nasm):
    write("a.asm", "\ufeffx: inc dword [x]\r\n")
    assert [each["column"] for each in piclint("check", "--format=json", *I386.split()).json["findings"]] == [
        15
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("%use smartalign", "`%use` is not read; nasm is not installed"),
        ("%ifdef A\nfrobnicate eax\n%endif", "a.asm:2: `frobnicate eax` is not understood"),
        ("mov eax, [missing]", "`missing` is not defined"),
        ("%if 1", "never closed"),
        (
            "%define A(x) A(x) B(x) B(x)\n%define B(x) x x x x x x x x\npush B(B(B(B(B(B(B(B(1))))))))",
            "limit",
        ),
        ("%rep 1000000000\n%endrep", "limit"),
        ("push " + "(" * 5000, "limit"),
    ],
    ids=lambda each: each[:20],
)
def test_what_is_not_followed_is_not_clean(piclint, write, no_nasm, text, reason):
    write("a.asm", text + "\n")
    [entry] = piclint("check", "--format=json", *I386.split()).json["unchecked"]
    assert reason in entry["reason"]


def test_confirming_asks_nasm(piclint, write, monkeypatch, tmp_path):
    need("nasm")
    write("a.asm", "%macro M 1\ninc dword [%1_b]\n%endmacro\nM a\na_b:\n")

    def confirmations():
        findings = piclint("check", "--confirm", "--format=json", *I386.split()).json["findings"]
        return [each["confirmation"] for each in findings]

    assert confirmations() == ["confirmed"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert confirmations() == ["not-built"]


def read(text, target):
    reading = read_nasm(Inputs(SourceFile("/a.asm", text), {}, (), FORMATS[target], ()))
    return Assembled(reading, Build(target), lambda name: Linkage())


SPELLINGS = {
    "i386": """mov eax, [own]|mov eax, [outer + ecx*4]|push own|call helper|jmp helper|call helper wrt ..plt
        |mov eax, [ebx + outer wrt ..got]|lea eax, [ebx + own wrt ..gotoff]|dd own|dd own - $|dw own
        |movq mm0, [es:own]|fld qword [own]|fadd st0, st1|call [own]|rep movsd|mov eax, [ebx + own - $$]""",
    "x86-64": """default abs|mov eax, [own]|mov eax, [rel own]|mov eax, [rel outer]|mov rax, own|mov eax, own
        |push own|call helper|jz helper|call helper wrt ..plt|mov rax, [rel outer wrt ..got]|dq own|dd own
        |lea rax, [own + rdi]|dd own - $|default rel|mov eax, [own]|mov eax, [abs own]|mov eax, [fs:own]
        |mov eax, [own + rax]|vaddps zmm0{k1}{z}, zmm1, [own]{1to16}|mov qword [rax], own|default abs""",
}


@pytest.mark.parametrize("target", FORMATS)
def test_relocations_are_those_of_nasm(write, tmp_path, target):
    random = Random(1)
    text = (
        HEAD + "global own\nsection .data\nown: dd 1\nsection .text\n" + SPELLINGS[target].replace("|", "\n")
    )
    text += "\n" + "".join(routine(random, number) for number in range(30 * (target == "i386")))
    run(need("nasm"), f"-f{FORMATS[target]}", write("a.asm", text), "-o", tmp_path / "a.o")
    real = re.findall(r"R_\w+", run(need("readelf"), "-rW", tmp_path / "a.o").stdout)
    references = read(text, target).site.references
    # A branch within the section needs none.
    ours = [each.relocation.name for each in references if ".l" not in each.symbol.name]
    assert [name.replace("GOT32X", "GOT32") for name in ours] == real


SIGNS = "+ - * | & ^ == != < >= && || ^^ << >> / // % %%"


def expression(random, depth):
    if not depth:
        return random.choice(
            ["7", "0x1F", "0FFh", "$0a", "101b", "17q", "1_000", "'a'", "0b11", "3", "0", "1bh"]
        )
    sign = random.choice(SIGNS.split())
    right = expression(random, depth - 1)
    if sign in ("<<", ">>", "/", "//", "%", "%%"):
        return f"({expression(random, depth - 1)} {sign} {random.randint(1, 9)})"
    return random.choice(["{} {} {}", "({} {} {})", "-{} {} ~{}", "!{} {} {}"]).format(
        expression(random, depth - 1), sign, right
    )


def test_expressions_come_to_what_nasm_makes_of_them(write, tmp_path):
    random = Random(2)
    texts = [expression(random, random.randint(0, 3)) for _ in range(400)]
    run(
        need("nasm"),
        "-w-all",
        write("a.asm", "".join(f"dq ({each})\n" for each in texts)),
        "-o",
        tmp_path / "a.bin",
    )
    data = (tmp_path / "a.bin").read_bytes()
    for at, text in enumerate(texts):
        value = evaluate(tokens_in(text), lambda name: pytest.fail(name))
        assert value.number % 2**64 == int.from_bytes(data[8 * at : 8 * at + 8], "little"), text


def test_damaged_text_is_read_or_refused():
    random = Random(3)
    words = re.findall(r"\w+|\s+|.", HEAD + "".join(routine(random, number) for number in range(2)))
    noise = [
        *"%[](){},:'\"\\$\n\0",
        "%1",
        "%%",
        "%+",
        "%[",
        "%$x",
        "%if ",
        "%endif",
        " wrt ",
        " equ ",
        "times ",
    ]
    for _ in range(200):
        damaged = list(words)
        for _ in range(random.randint(1, 2)):
            damaged[random.randrange(len(damaged))] = random.choice([*noise, "", random.choice(words)])
        try:
            assert isinstance(read("".join(damaged), "i386").faults, list)
        except CannotFollowError:
            continue
