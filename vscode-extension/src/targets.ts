// The command that chooses the target.

import * as vscode from "vscode";
import { type Status, target } from "./status";

export async function chooseTarget(context: vscode.ExtensionContext, status?: Status): Promise<void> {
  const declared = context.extension.packageJSON.contributes.configuration.properties["piclint.targets"];
  const names: string[] = declared.items.examples;
  const settings = vscode.workspace.getConfiguration("piclint", vscode.window.activeTextEditor?.document);
  const chosen = settings.get<string[]>("targets", []);
  const automatic = `${chosen.length ? "" : "chosen: "}from piclint.toml, the compile database or the code`;
  const choice = await vscode.window.showQuickPick(
    [
      ...names.map((name) => ({ label: name, description: chosen.includes(name) ? "chosen" : "", name })),
      { label: "Automatic", description: automatic, name: "" },
    ],
    { placeHolder: status ? `Now: ${target(status)}` : "The machine to check for" },
  );
  if (choice) {
    // An empty list hides a choice in a wider scope, where removing the setting would bring that back.
    const scopes = settings.inspect<string[]>("targets");
    const wider = [scopes?.globalValue, vscode.workspace.workspaceFile && scopes?.workspaceValue];
    const none = wider.some((each) => each?.length) ? [] : undefined;
    await settings.update("targets", choice.name ? [choice.name] : none, narrowestScope());
  }
}

function narrowestScope(): vscode.ConfigurationTarget {
  const uri = vscode.window.activeTextEditor?.document.uri;
  if (uri && vscode.workspace.getWorkspaceFolder(uri)) {
    return vscode.ConfigurationTarget.WorkspaceFolder;
  }
  return vscode.workspace.workspaceFolders
    ? vscode.ConfigurationTarget.Workspace
    : vscode.ConfigurationTarget.Global;
}
