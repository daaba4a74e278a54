// The command that chooses the target.

import * as vscode from "vscode";

export async function chooseTarget(context: vscode.ExtensionContext): Promise<void> {
  const declared = context.extension.packageJSON.contributes.configuration.properties["piclint.targets"];
  const names: string[] = declared.items.enum;
  const settings = vscode.workspace.getConfiguration("piclint", vscode.window.activeTextEditor?.document);
  const choice = await vscode.window.showQuickPick(
    [
      ...names.map((name) => ({ label: name, targets: [name] })),
      { label: "Automatic", description: "from piclint.toml, the compile database or the code", targets: [] },
    ],
    { placeHolder: "The machine to check for" },
  );
  if (choice) {
    const scope = narrowestScope();
    await settings.update("targets", choice.targets.length ? choice.targets : undefined, scope);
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
