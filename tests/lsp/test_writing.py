"""Help while a statement is written: completion, hints, rename and refactorings. `‸` is the cursor."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from support.editing import links_without_text_relocations
from support.tools import compiler, run

pytestmark = pytest.mark.asyncio(loop_scope="module")

HEAD = "int counter;\nstatic const int table[4] = {1, 2, 3, 4};\nint f(int x, int *p) {\n    "
OPERANDS = ': "+r"(x), [out] "=m"(*p) : "r"(p[1] + 2));\n    return x;\n}\n'


async def opened(editor, marked, name="a.c"):
    editor.open(name, marked.replace("‸", ""))
    await editor.diagnostics(name)
    return editor.document(name), editor.position(name, marked.find("‸"))


async def offered(editor, marked, name="a.c"):
    params = types.CompletionParams(*await opened(editor, marked, name))
    found = await editor.client.text_document_completion_async(params)
    return {each.label: each for each in sorted(found.items, key=lambda i: i.sort_text)} if found else {}


def edited(editor, edits, name="a.c"):
    text = editor.text(name)
    for edit in reversed(sorted(edits, key=lambda edit: edit.range.start)):  # noqa: C413 (ties keep their order)
        start, end = editor.offset(name, edit.range.start), editor.offset(name, edit.range.end)
        text = text[:start] + edit.new_text + text[end:]
    return text


@pytest.mark.parametrize(
    ("statement", "label", "detail"),
    [
        (f'asm("addl %‸" {OPERANDS}', "2", '"r"(p[1] + 2)'),
        (f'asm("addl %[‸" {OPERANDS}', "[out]", '"=m"(*p)'),
        (f'asm("addl %‸" {OPERANDS}', "k", "prints an operand"),
        (f'asm("addl %%e‸" {OPERANDS}', "eax", ""),
        (f'asm("nop\\n\\tcmpx‸" {OPERANDS}', "cmpxchg", ""),
        (f'asm("call g@‸" {OPERANDS}', "PLT", ""),
        ('asm("incl %0" : "‸', "+", "read"),
        ('asm("incl %0" : "+r"(x) : "‸', "a", "ax"),
        ('asm("incl %‸\n    : "+r"(x)', "0", '"+r"(x)'),
    ],
)
async def test_what_is_offered(editor, statement, label, detail):
    assert detail in ((await offered(editor, HEAD + statement))[label].detail or "")


@pytest.mark.parametrize(
    "text",
    [
        'printf("%‸',
        'asm("nop"); puts("mo‸");',
        "x = co‸",
        'asm("" : "+r"(x) : "r"(strlen("a‸")));',
        '/* asm("mo‸ */',
        'asm("movl $1‸',
    ],
)
async def test_it_is_quiet_elsewhere(editor, text):
    assert not await offered(editor, HEAD + text)


async def test_clobbers_that_the_template_changes_come_first(editor):
    statement = 'asm("movl %0, %%edi; xorl %%ecx, %%ecx" :: "r"(x) : "ecx", "‸"); }'
    labels = list(await offered(editor, HEAD + statement))
    assert labels[:2] == ["edi", "memory"]
    assert "ecx" not in labels


async def test_changed_registers_come_first_on_other_targets_too(editor):
    editor.client.set_configuration(["aarch64"], section="piclint.targets", scope_uri=editor.uri("a.c"))
    assert next(iter(await offered(editor, HEAD + 'asm("mov w9, %w0" :: "r"(x) : "‸"); }'))) == "x9"


@pytest.mark.parametrize(
    ("target", "template", "label"),
    [
        ("aarch64", "adrp x0, :go‸", "got"),
        ("riscv64", "auipc a0, %%pcrel‸", "pcrel_hi"),
        ("arm", "ldrex‸", "ldrex"),
    ],
)
async def test_each_target_has_its_words(editor, target, template, label):
    editor.client.set_configuration([target], section="piclint.targets", scope_uri=editor.uri("a.c"))
    assert label in await offered(editor, f'{HEAD}asm("{template}" {OPERANDS}')


@pytest.mark.parametrize(
    ("statement", "name", "result"),
    [
        ('asm("addl cou‸, %0" : "+r"(x));', "counter", 12),
        ('asm("addl ta‸, %0" : "+r"(x) :: "cc");', "table", 6),
        ('asm volatile("incl cou‸"); x = counter;', "counter", 8),
        ('asm("movl %0, cou‸" :: "r"(x)); x += counter;', "counter", 10),
    ],
)
async def test_a_completed_symbol_links_and_runs(editor, statement, name, result):
    item = (await offered(editor, f"{HEAD}{statement}\n    return x;\n}}\n"))[name]
    editor.write("a.c", edited(editor, [item.text_edit, *item.additional_text_edits]))
    editor.write(
        "main.c", "extern int counter; int f(int, int *); int main(void) { counter = 7; return f(5, 0); }"
    )
    assert links_without_text_relocations(editor.root / "a.c")
    run(*compiler("gcc", "x86-64"), "-O2", "-fPIC", "a.c", "main.c", cwd=editor.root)
    assert run(editor.root / "a.out", check=False).returncode == result


async def test_an_assembly_file_gets_registers_and_suffixes(editor):
    assert "GOTOFF" in await offered(editor, "f: movl g@GOT‸", "a.S")
    assert not await offered(editor, "/* mov‸", "b.S")


async def test_hints_name_each_operand_at_both_ends(editor):
    document, _ = await opened(editor, f'{HEAD}asm("addl %2, %k0; movl %0, %[out]" {OPERANDS}')
    whole = types.Range(types.Position(0, 0), types.Position(99, 0))
    hints = await editor.client.text_document_inlay_hint_async(types.InlayHintParams(document, whole))
    edits = [types.TextEdit(types.Range(each.position, each.position), f"«{each.label}»") for each in hints]
    assert (
        '"addl %2«p[1] + 2», %k0«x»; movl %0«x», %[out]«*p»" : «%0»"+r"(x), «%1»[out] "=m"(*p) : «%2»"r"(p'
    ) in edited(editor, edits)


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        ('"incl %[o‸ut]; incl %k[out]" : [out] "+r"(out)', "n", '"incl %[n]; incl %k[n]" : [n] "+r"(out)'),
        (
            '"incl %‸0; addl %1, %k0" : "+r"(x) : "r"(p)',
            "n",
            '"incl %[n]; addl %1, %k[n]" : [n] "+r"(x) : "r"(p)',
        ),
        ('"‸1: decl %0; jnz 1b; addl $1, %0" : "+r"(x)', "7", '"7: decl %0; jnz 7b; addl $1, %0" : "+r"(x)'),
        ('"to‸p%=: decl %0; jnz top%=" : "+r"(x)', "again", '"again%=: decl %0; jnz again%=" : "+r"(x)'),
    ],
)
async def test_rename_keeps_to_its_statement(editor, before, name, after):
    other = 'asm("1: incl %0; jmp 1b" : "+r"(x));'
    document, position = await opened(editor, f"{HEAD}asm({before}); {other} }}")
    made = await editor.client.text_document_rename_async(types.RenameParams(document, position, name))
    assert edited(editor, made.changes[document.uri]) == f"{HEAD}asm({after}); {other} }}"


async def test_a_name_that_is_taken_is_refused(editor):
    document, position = await opened(editor, f'{HEAD}asm("addl %2, %‸0" {OPERANDS}')
    with pytest.raises(JsonRpcInvalidParams, match="taken"):
        await editor.client.text_document_rename_async(types.RenameParams(document, position, "out"))
    params = types.DocumentHighlightParams(document, position)
    marked = await editor.client.text_document_document_highlight_async(params)
    assert [editor.covered("a.c", each.range) for each in marked] == ["+r", "0"]


@pytest.mark.parametrize(
    ("statement", "title", "shown"),
    [
        (
            f'asm("addl %2, %k0; movl %0, %1" {OPERANDS}',
            "Name the operands",
            "addl %[p], %k[x]; movl %[x], %[out]",
        ),
        ('asm("xchgl %eax, %eax");\n    return x;\n}\n', "Convert to extended asm", '%%eax" : : : "memory"'),
    ],
)
async def test_a_refactoring_leaves_the_code_as_it_was(editor, statement, title, shown):
    def compiled():
        editor.write("a.c", editor.text("a.c"))
        return run(*compiler("gcc", "x86-64"), "-O2", "-S", "-o-", "a.c", cwd=editor.root).stdout

    await opened(editor, HEAD + statement)
    before = compiled()
    [action] = await editor.actions("a.c", "asm", only=["refactor"])
    editor.apply(action)
    assert action.title == title
    assert shown in editor.text("a.c")
    assert compiled() == before
