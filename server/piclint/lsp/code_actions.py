"""`textDocument/codeAction`: each rewrite, adding and removing suppressions, fix-all and confirming."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsprotocol import types

from piclint.check.fixing.rounds import fix_in_memory
from piclint.lsp.commands import CONFIRM, CONFIRM_TITLE
from piclint.lsp.completion import target_of
from piclint.lsp.diagnostics import diagnostic, shown_in
from piclint.lsp.documents import Document, Fixes, encodable
from piclint.lsp.locator import Locator, edit_for_fix, edit_for_text, workspace_edit
from piclint.lsp.operands import c_document, text_edits
from piclint.lsp.refactorings import refactorings
from piclint.lsp.server import Server
from piclint.lsp.session import Checked
from piclint.lsp.sketches import sketch_at
from piclint.model.findings import Finding, Fix, Report
from piclint.model.wording import listed
from piclint.project.files import DiskFiles
from piclint.project.suppressions import removal_fix, suppression_fix
from piclint.rules.unused_suppression import RULE as UNUSED_SUPPRESSION

QUICK_FIX = types.CodeActionKind.QuickFix.value
REFACTOR = types.CodeActionKind.RefactorRewrite.value
FIX_ALL = "source.fixAll.piclint"


def register(server: Server) -> None:
    options = types.CodeActionOptions(code_action_kinds=[QUICK_FIX, REFACTOR, FIX_ALL], resolve_provider=True)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
        document = server.documents.get(params.text_document.uri)
        checked = await server.checks.current(document) if document else None
        if document is None or checked is None:
            return []
        only, findings = params.context.only, _findings_in(params.range, checked, Locator(server.documents))
        actions: list[types.CodeAction | types.Command] = []
        # Editors ask whenever the cursor moves, so fixes are worked out only on a finding.
        if findings and _is_wanted(QUICK_FIX, only):
            is_unbidden = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
            fixes = await server.rewrites.of(document, after_pause=is_unbidden)
            if fixes is None:
                return []
            _note_hopeless(document, checked, fixes)
            findings = [replace(finding, fixes=fixes.get(finding.identity, ())) for finding in findings]
            actions += _quick_fixes(server, findings, checked.path)
        actions += _refactorings(server, document, params.range) if _is_wanted(REFACTOR, only) else []
        fix_all = types.CodeAction("Fix all that piclint safely can", FIX_ALL, data=document.uri)
        if only and _is_wanted(FIX_ALL, only) and await _may_have_fixes(server, document, checked):
            fix_all.edit = await _fix_all(server, document)
            actions += [fix_all] if fix_all.edit else []
        elif not only and any(_is_safe_within(checked.path, fix) for f in findings for fix in f.fixes):
            if not server.options.supports("text_document.code_action.resolve_support"):
                fix_all.edit = await _fix_all(server, document)
            actions.append(fix_all)
        # Never for a request by kind, which an editor may carry out on save.
        if findings and not only and server.options.trusted:
            actions.append(types.Command(CONFIRM_TITLE, CONFIRM, arguments=[document.uri]))
        return actions

    @server.feature(types.CODE_ACTION_RESOLVE)
    async def resolve(action: types.CodeAction) -> types.CodeAction:
        document = server.documents.get(str(action.data))
        if action.edit is None and document is not None:
            action.edit = await _fix_all(server, document)
        return action


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(f"{kind}.".startswith(wanted + ".") or wanted == "" for wanted in only)


def _refactorings(server: Server, document: Document, wanted: types.Range) -> Iterator[types.CodeAction]:
    offset = server.documents.positions.offset(document.file, wanted.start)
    sketch = sketch_at(document.file.text, offset) if c_document(server, document.uri) else None
    for title, edits in refactorings(sketch, target_of(document).has_dialects) if sketch else ():
        changes = {document.path: text_edits(server, document, edits)}
        yield types.CodeAction(
            title, REFACTOR, edit=workspace_edit(changes, Locator(server.documents), server.options)
        )


def _by_line(document: Document, checked: Checked) -> dict[object, Finding]:
    """The findings in its own text, by what stays the same while other lines are typed."""
    own = (each for each in checked.report.findings if each.place and each.place.path == document.path)
    return {(f.rule, f.symbol, document.file.line(f.place.line or 0)): f for f in own if f.place}


def _note_hopeless(document: Document, checked: Checked, fixes: Fixes) -> None:
    found = _by_line(document, checked).items()
    document.hopeless = frozenset(
        key
        for key, each in found
        if not any(_is_safe_within(document.path, f) for f in fixes.get(each.identity, ()))
    )


async def _may_have_fixes(server: Server, document: Document, checked: Checked) -> bool:
    """Editors ask at each save, and working out the fixes can take seconds."""
    if _by_line(document, checked).keys() <= (document.hopeless or set()):
        return False
    if (fixes := await server.rewrites.of(document, after_pause=False)) is None:
        return False
    _note_hopeless(document, checked, fixes)
    return not _by_line(document, checked).keys() <= (document.hopeless or set())


def _is_safe_within(path: str, fix: Fix) -> bool:
    return fix.safe and all(edit.path == path for edit in fix.edits)


def _findings_in(wanted: types.Range, checked: Checked, locator: Locator) -> list[Finding]:
    ranges = ((finding, locator.range(place)) for finding, place in shown_in(checked.path, checked.report))
    return [finding for finding, shown in ranges if shown.start <= wanted.end and wanted.start <= shown.end]


def _quick_fixes(server: Server, findings: list[Finding], path: str) -> list[types.CodeAction]:
    """The rewrites first. One fix may serve several findings, and is offered once."""
    locator, files = Locator(server.documents), DiskFiles(server.documents.buffers())
    rewrites: dict[Fix, list[types.Diagnostic]] = {}
    comments: dict[Fix, list[types.Diagnostic]] = {}
    best: set[Fix] = set()
    for finding, place in shown_in(path, Report(findings)):
        shown = diagnostic(finding, place, locator)
        best.update(fix for fix in finding.fixes[:1] if fix.safe)
        for fix in finding.fixes:
            rewrites.setdefault(fix, []).append(shown)
        for fix in _comment_fixes(replace(finding, place=place), files):
            comments.setdefault(fix, []).append(shown)
    return [
        types.CodeAction(
            encodable(_title(fix, path)),
            QUICK_FIX,
            served,
            is_preferred=fix in best,
            edit=edit_for_fix(fix, path, locator, files, server.options),
        )
        for fix, served in (rewrites | comments).items()
    ]


def _title(fix: Fix, path: str) -> str:
    others = sorted({os.path.basename(edit.path) for edit in fix.edits if edit.path != path})
    title = f"{fix.title}, in {listed(others)}" if others else fix.title
    return title if fix.safe else f"{title} (unsafe: {fix.doubt})"


def _comment_fixes(finding: Finding, files: DiskFiles) -> Iterator[Fix]:
    if finding.rule == UNUSED_SUPPRESSION.name:
        yield from filter(None, [removal_fix(finding, files)])
    else:
        yield from filter(None, (suppression_fix(finding, files, whole) for whole in (False, True)))


async def _fix_all(server: Server, document: Document) -> types.WorkspaceEdit | None:
    """Edits this document alone, since editors run it on save."""
    file, buffers = document.file, server.documents.buffers()
    flags = await server.options.flags(document.uri, file.path)
    fixed = await asyncio.to_thread(
        fix_in_memory, [file.path], flags, buffers, only={file.path}, runs_nasm=False
    )
    if document.file is not file or file.path not in fixed.texts:
        return None
    return edit_for_text(file.path, fixed.texts[file.path], Locator(server.documents), server.options)
