"""Every request, at every position, in a file of every suffix: whole, and cut off at random places."""

import asyncio
import random

import pytest
from lsprotocol import types

from piclint.languages import GAS, LANGUAGES, NASM, PASCAL, C, language_of

pytestmark = pytest.mark.asyncio(loop_scope="module")

SAMPLES = {
    C: 'int g;\nvoid f(int x){asm("1:addl g,%[a];jz 1b":[a]"+r"(x):"m"(g):"cc");}\n',
    GAS: ".macro m a\nincl \\a\n.endm\nf: m g\ncall h@PLT\n.data\ng: .long f\n",
    NASM: "%macro m 1\ninc dword [%1]\n%endmacro\nsection .text\nf: m g\ng: dd f\n",
    PASCAL: "unit u;interface implementation var g:longint;begin asm mov eax,g end end.\n",
}
AT_A_POSITION = {
    types.TEXT_DOCUMENT_HOVER: types.HoverParams,
    types.TEXT_DOCUMENT_DEFINITION: types.DefinitionParams,
    types.TEXT_DOCUMENT_COMPLETION: types.CompletionParams,
    types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: types.DocumentHighlightParams,
    types.TEXT_DOCUMENT_PREPARE_RENAME: types.PrepareRenameParams,
    types.TEXT_DOCUMENT_RENAME: lambda d, p: types.RenameParams(d, p, "n"),
    types.TEXT_DOCUMENT_REFERENCES: lambda d, p: types.ReferenceParams(types.ReferenceContext(True), d, p),
    types.TEXT_DOCUMENT_INLAY_HINT: lambda d, p: types.InlayHintParams(
        d, types.Range(types.Position(0, 0), p)
    ),
    types.TEXT_DOCUMENT_CODE_ACTION: lambda d, p: types.CodeActionParams(
        d, types.Range(p, p), types.CodeActionContext([])
    ),
}


@pytest.mark.parametrize("suffix", [suffix for each in LANGUAGES for suffix in each.units + each.fragments])
async def test_no_request_fails(editor, suffix):
    text, send = SAMPLES[language_of(f"a{suffix}")], editor.client.protocol.send_request_async
    for length in (len(text), random.Random(suffix).randrange(len(text))):
        name = f"cut{length}{suffix}"
        editor.open(name, text[:length])
        document = editor.document(name)
        asked = [
            send(method, params(document, editor.position(name, offset)))
            for offset in range(length + 1)
            for method, params in AT_A_POSITION.items()
        ]
        asked.append(send(types.TEXT_DOCUMENT_DIAGNOSTIC, types.DocumentDiagnosticParams(document)))
        answers = await asyncio.gather(*asked, return_exceptions=True)
        editor.close(name)
        assert [
            each for each in answers if isinstance(each, Exception) and "That name" not in str(each)
        ] == []
    # What was not expected goes to the log, and gets an empty answer.
    assert [each.message for each in editor.client.log_messages if each.type == types.MessageType.Error] == []
