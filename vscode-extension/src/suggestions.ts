// VS Code offers no completion by itself inside a string, and its setting for that would apply to all strings.

import * as vscode from "vscode";
import type { Server } from "./server";

/** Opens the list at the first letter of a word, if the server has something for that place. */
export async function suggestInStrings(event: vscode.TextDocumentChangeEvent, server: Server): Promise<void> {
  const { document, contentChanges } = event;
  const [change] = contentChanges;
  const isTyped = !event.reason && document === vscode.window.activeTextEditor?.document;
  if (!isTyped || !change || !/^[a-z_]$/i.test(change.text) || !["c", "cpp"].includes(document.languageId)) {
    return;
  }
  const before = document.lineAt(change.range.start).text.slice(0, change.range.start.character);
  const startsWord = /".*(\W|\\[nt])$|"$/.test(before);
  if (
    startsWord &&
    wantsSuggestions(document) &&
    (await server.completes(document, change.range.start.translate(0, 1)))
  ) {
    await vscode.commands.executeCommand("editor.action.triggerSuggest", { auto: true });
  }
}

function wantsSuggestions(document: vscode.TextDocument): boolean {
  const wish = vscode.workspace
    .getConfiguration("editor", document)
    .get<{ other?: unknown }>("quickSuggestions");
  return Boolean(wish) && wish?.other !== false && wish?.other !== "off";
}
