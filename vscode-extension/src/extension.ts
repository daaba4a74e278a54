import * as vscode from "vscode";
import { DOCUMENTS, Server } from "./server";
import { StatusBar } from "./status";
import { suggestInStrings } from "./suggestions";
import { chooseTarget } from "./targets";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const output = vscode.window.createOutputChannel("piclint", { log: true });
  const status = new StatusBar(context.subscriptions);
  const server = new Server(context, output, status);
  running = server;

  const startFor = (document: vscode.TextDocument) =>
    vscode.languages.match(DOCUMENTS, document) && server.need();
  const renew = () => server.wasNeeded && server.restart();
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("piclint.workspace", () => server.run("piclint.checkWorkspace")),
    vscode.commands.registerCommand("piclint.confirm", () => confirm(server)),
    vscode.commands.registerCommand("piclint.chooseTarget", () => chooseTarget(context, status.current)),
    vscode.commands.registerCommand("piclint.restart", () => server.restart()),
    vscode.commands.registerCommand("piclint.showOutput", () => output.show()),
    vscode.workspace.onDidChangeTextDocument((event) => suggestInStrings(event, server)),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidGrantWorkspaceTrust(renew),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration("piclint.interpreter") && renew(),
    ),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function confirm(server: Server): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (document && (!document.isDirty || (await document.save()))) {
    await server.run("piclint.confirmFile", document.uri.toString());
  }
}
