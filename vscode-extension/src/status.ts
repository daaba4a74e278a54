// The status bar item: the build that is assumed for the active file, and how much of it is unchecked.

import * as vscode from "vscode";

/** The server's `piclint/status` notification. */
export interface Status {
  uri: string;
  targets: string[];
  targetFrom: string;
  links: string[];
  assumed: string[];
  configured: boolean;
  statements: number;
  unchecked: string[];
}

const MAX_TARGETS_NAMED = 2;
const MAX_REASONS = 10;

export class StatusBar {
  private readonly item = vscode.window.createStatusBarItem("build", vscode.StatusBarAlignment.Right, 100);
  private readonly statuses = new Map<string, Status>();
  private stopped = false;

  constructor(subscriptions: vscode.Disposable[]) {
    this.item.name = "piclint";
    subscriptions.push(
      this.item,
      vscode.window.onDidChangeActiveTextEditor(() => this.show()),
      vscode.workspace.onDidCloseTextDocument((document) => this.statuses.delete(document.uri.toString())),
    );
  }

  take(status: Status): void {
    this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
    this.show();
  }

  reset(stopped: boolean): void {
    this.stopped = stopped;
    this.statuses.clear();
    this.show();
  }

  /** That of the active file. */
  get current(): Status | undefined {
    return this.statuses.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
  }

  private show(): void {
    const status = this.current;
    if (this.stopped) {
      this.display("$(error) piclint", "The server is not running. Click to start it.", "piclint.restart");
    } else if (status) {
      this.display(summary(status), details(status), "piclint.chooseTarget");
    } else {
      this.item.hide();
    }
  }

  private display(text: string, tooltip: string, command: string): void {
    Object.assign(this.item, { text, tooltip, command });
    this.item.show();
  }
}

function summary(status: Status): string {
  const { targets, links, unchecked } = status;
  const mark = (part: string) => (status.assumed.includes(part) ? "?" : "");
  const named = targets.length > MAX_TARGETS_NAMED ? `${targets.length} targets` : targets.join(", ");
  const build = targets.length ? [named + mark("target"), links.join(", ") + mark("link")] : [];
  const gaps = unchecked.length ? [`$(warning) ${unchecked.length} unchecked`] : [];
  return `piclint: ${[...build, ...gaps].join(" · ") || "excluded"}`;
}

export function target(status: Status): string {
  const origin = `${status.assumed.includes("target") ? "guessed " : ""}from ${status.targetFrom}`;
  return status.targets.length ? `${status.targets.join(", ")} (${origin})` : "none";
}

/** Plain text, since the reasons quote the user's code. */
function details(status: Status): string {
  const guessed = (part: string) => (status.assumed.includes(part) ? " (guessed)" : "");
  return [
    `Target: ${target(status)}`,
    `Link: ${status.links.join(", ") || "none"}${guessed("link")}`,
    status.configured ? "Flags: from the compile database" : "Flags: no compile database",
    `Asm statements checked: ${status.statements}`,
    ...status.unchecked.slice(0, MAX_REASONS).map((reason) => `Not checked: ${reason}`),
    "Click to choose the target.",
  ].join("\n");
}
