// Finds a Python that can run the bundled server.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** Keeps the working folder, PYTHONPATH and site-packages off Python's path. */
export const ISOLATED = ["-I", "-S"];

const USUAL_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const IS_RECENT = "import sys; sys.exit(sys.version_info < (3, 11))";
const TIME_LIMIT_MS = 20_000;

/** Throws an error whose message tells the user what to do. */
export async function findPython(cwd: string): Promise<string> {
  // In Restricted Mode, VS Code leaves the workspace's value out of this setting.
  const chosen = vscode.workspace.getConfiguration("piclint").get("interpreter", "");
  for (const command of chosen ? [resolved(chosen)] : USUAL_NAMES) {
    try {
      await promisify(execFile)(command, [...ISOLATED, "-c", IS_RECENT], { cwd, timeout: TIME_LIMIT_MS });
      return command;
    } catch {
      // It is missing or too old.
    }
  }
  throw new Error(
    chosen
      ? "piclint needs Python 3.11 or later, and the setting piclint.interpreter does not name one. Correct or clear it."
      : "piclint needs Python 3.11 or later, and found none on PATH. Install it, or set piclint.interpreter.",
  );
}

/** Only in a trusted workspace does a relative path lead into it. */
function resolved(command: string): string {
  const expanded = command.replace(/^~(?=\/)/, homedir());
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  if (!vscode.workspace.isTrusted || !folder || path.basename(expanded) === expanded) {
    return expanded;
  }
  return path.resolve(folder, expanded.replace(/^\$\{workspaceFolder\}/, "."));
}
