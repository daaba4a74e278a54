// Finds a Python that can run the bundled server.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** Keeps the working folder, PYTHONPATH and site-packages off Python's path. */
export const ISOLATED = ["-I", "-S"];

const USUAL_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const WHERE_IF_RECENT =
  "import json, sys; assert sys.version_info >= (3, 11); print(json.dumps(sys.executable))";
const TIME_LIMIT_MS = 20_000;

/** Throws an error whose message tells the user what to do. */
export async function findPython(cwd: string): Promise<string> {
  // In Restricted Mode, VS Code leaves the workspace's value out of this setting.
  const chosen = vscode.workspace.getConfiguration("piclint").get("interpreter", "");
  const candidates = chosen ? [[resolved(chosen)]] : [...USUAL_NAMES.map((name) => [name]), ["py", "-3"]];
  for (const command of candidates) {
    const found = await executableOf(command, cwd);
    if (found) {
      return found;
    }
  }
  const last = chosen ? undefined : await executableOf(await pythonExtensionsChoice(), cwd);
  if (last) {
    return last;
  }
  throw new Error(
    chosen
      ? "piclint needs Python 3.11 or later, and the setting piclint.interpreter does not name one. Correct or clear it."
      : "piclint needs Python 3.11 or later, and found none on PATH. Install it, or set piclint.interpreter.",
  );
}

/** Nothing if it is missing or too old. A launcher such as `py` tells which Python it runs. */
async function executableOf([command, ...args]: string[], cwd: string): Promise<string | undefined> {
  const words = [...args, ...ISOLATED, "-c", WHERE_IF_RECENT];
  try {
    return (
      command &&
      JSON.parse((await promisify(execFile)(command, words, { cwd, timeout: TIME_LIMIT_MS })).stdout)
    );
  } catch {
    return undefined;
  }
}

/** It may lie in the workspace, so it takes trust. */
async function pythonExtensionsChoice(): Promise<string[]> {
  const extension = vscode.workspace.isTrusted
    ? vscode.extensions.getExtension("ms-python.python")
    : undefined;
  const choice = (await extension?.activate())?.environments?.getActiveEnvironmentPath()?.path;
  return choice ? [choice] : [];
}

/** Only in a trusted workspace does a relative path lead into it. */
function resolved(command: string): string {
  const expanded = command.replace(/^~(?=[\\/])/, homedir());
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  if (!vscode.workspace.isTrusted || !folder || path.basename(expanded) === expanded) {
    return expanded;
  }
  return path.resolve(folder, expanded.replace(/^\$\{workspaceFolder\}/, "."));
}
