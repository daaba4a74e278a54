"""An editor, played by pytest-lsp's client, in front of the real server process."""

import asyncio
import re
import shutil
import sys
from collections import defaultdict
from contextlib import suppress

import pytest
import pytest_asyncio
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidRequest
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

PATIENCE_SECONDS = 60
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    def __init__(self, root):
        self.root = root
        self.texts, self.versions = {}, {}
        self.published = defaultdict(list)
        self.statuses, self.registered = {}, []
        self.encoding = "utf-16"
        self.client = None

    def _make_client(self):
        client = pytest_lsp.LanguageClient()
        own = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self.published[params.uri].append(params),
            types.CLIENT_REGISTER_CAPABILITY: lambda params: self.registered.extend(params.registrations),
            "piclint/status": lambda params: self.statuses.update({params.uri: params}),
        }
        register_lsp_features(client, DEFAULT_CLIENT_FEATURES | own)
        return client

    async def start(
        self, encoding="utf-16", folders=("",), pulls=False, watches=True, resolves=False, **options
    ):
        command = [sys.executable, "-m", "piclint", "server"]
        self.client = await pytest_lsp.ClientServerConfig(command, self._make_client).start()
        self.encoding = encoding
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            window=types.WindowClientCapabilities(work_done_progress=True),
            text_document=types.TextDocumentClientCapabilities(
                diagnostic=types.DiagnosticClientCapabilities() if pulls else None,
                code_action=types.CodeActionClientCapabilities(
                    resolve_support=types.ClientCodeActionResolveOptions(["edit"]) if resolves else None
                ),
            ),
            workspace=types.WorkspaceClientCapabilities(
                configuration=True,
                workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True),
                did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(watches),
                diagnostics=types.DiagnosticWorkspaceClientCapabilities(refresh_support=pulls),
            ),
        )
        options = {"status": True, "settings": {"targets": ["i386"], "link": "shared"}} | options
        roots = [types.WorkspaceFolder(self.uri(name), name) for name in folders]
        params = types.InitializeParams(capabilities, initialization_options=options, workspace_folders=roots)
        return await self.client.initialize_session(params)

    def uri(self, name):
        return name if name.startswith("untitled:") else (self.root / name).as_uri()

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def write(self, name, text):
        path = self.root / name
        kind = types.FileChangeType.Changed if path.exists() else types.FileChangeType.Created
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return types.FileEvent(self.uri(name), kind)

    def remove(self, name):
        shutil.rmtree(self.root / name)
        return types.FileEvent(self.uri(name), types.FileChangeType.Deleted)

    def report(self, *events):
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(events))

    def open(self, name, text=None):
        self.texts[name] = (self.root / name).read_bytes().decode() if text is None else text
        self.versions[name] = 1
        item = types.TextDocumentItem(self.uri(name), "c", 1, self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def replace(self, name, old, new):
        """As an incremental change."""
        start = self.texts[name].index(old)
        extent = types.Range(self.position(name, start), self.position(name, start + len(old)))
        self.texts[name] = self.texts[name].replace(old, new, 1)
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        change = types.TextDocumentContentChangePartial(extent, new)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, name):
        self.write(name, self.texts[name])
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.document(name)))

    def close(self, name):
        del self.texts[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document(name)))

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.root / name).read_bytes().decode("utf-8-sig")

    def position(self, name, offset):
        *above, line = re.split("\r\n|\r|\n", self.text(name)[:offset])
        codec, width = CODECS[self.encoding]
        return types.Position(len(above), len(line.encode(codec)) // width)

    def offset(self, name, position):
        text = self.text(name)
        start = [0, *(end.end() for end in re.finditer("\r\n|\r|\n", text))][position.line]
        codec, width = CODECS[self.encoding]
        return start + len(text[start:].encode(codec)[: position.character * width].decode(codec))

    def covered(self, name, extent):
        return self.text(name)[self.offset(name, extent.start) : self.offset(name, extent.end)]

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not (value := condition()):
                await asyncio.sleep(0.01)
        return value

    async def diagnostics(self, name):
        """Those of the current version."""
        sent = self.published[self.uri(name)]
        await self.until(lambda: sent and sent[-1].version == self.versions[name])
        return list(sent[-1].diagnostics)

    async def faults(self, name):
        return [(each.code, self.covered(name, each.range)) for each in await self.diagnostics(name)]

    async def comes_to(self, name, *codes):
        sent = self.published[self.uri(name)]
        try:
            await self.until(lambda: sent and tuple(each.code for each in sent[-1].diagnostics) == codes)
        except TimeoutError:
            pytest.fail(f"{name} never had {codes}, but {sent[-1:]}")
        return sent[-1].diagnostics

    def listed(self):
        """The files that have diagnostics."""
        return {self.name(uri) for uri, sent in self.published.items() if sent and sent[-1].diagnostics}

    def cursor(self, name, word):
        return self.document(name), self.position(name, self.text(name).index(word))

    async def hover(self, name, word):
        """At the first character of `word`."""
        found = await self.client.text_document_hover_async(types.HoverParams(*self.cursor(name, word)))
        return found and found.contents.value

    async def definition(self, name, word):
        found = await self.client.text_document_definition_async(
            types.DefinitionParams(*self.cursor(name, word))
        )
        return [
            (self.name(each.uri), each.range.start.line, self.covered(self.name(each.uri), each.range))
            for each in found or ()
        ]

    def name(self, uri):
        return uri.removeprefix(self.root.as_uri() + "/")

    async def actions(self, name, word, only=None, trigger=None):
        document, position = self.cursor(name, word)
        params = types.CodeActionParams(
            document, types.Range(position, position), types.CodeActionContext([], only, trigger)
        )
        return await self.client.text_document_code_action_async(params)

    def apply(self, action):
        for change in action.edit.document_changes:
            name = self.name(change.text_document.uri)
            assert change.text_document.version == self.versions.get(name)
            text = self.text(name)
            for edit in sorted(change.edits, key=lambda edit: edit.range.start, reverse=True):
                start, end = self.offset(name, edit.range.start), self.offset(name, edit.range.end)
                text = text[:start] + edit.new_text + text[end:]
            if name in self.texts:
                self.replace(name, self.texts[name], text)
            else:
                self.report(self.write(name, text))

    async def command(self, command, *arguments):
        """Gives the message that it ends with."""
        await self.client.workspace_execute_command_async(
            types.ExecuteCommandParams(command, list(arguments))
        )
        return self.client.messages[-1].message

    async def stop(self):
        with suppress(JsonRpcInvalidRequest):  # the test has shut it down
            await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()


@pytest_asyncio.fixture
async def idle_editor(tmp_path):
    """For a test that starts a server with options of its own."""
    editor = Editor(tmp_path.resolve())
    yield editor
    await editor.stop()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def _shared_editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("workspace"))
    await editor.start()
    yield editor
    await editor.stop()


@pytest.fixture
def editor(_shared_editor, tmp_path):
    """One server for a whole module, since it takes a second to start. Each test has a new folder."""
    _shared_editor.root = tmp_path.resolve()
    _shared_editor.texts, _shared_editor.versions = {}, {}
    return _shared_editor
