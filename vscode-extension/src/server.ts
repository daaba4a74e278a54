// Starts and stops the language server.

import * as vscode from "vscode";
import { CompletionRequest, ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import { findPython, ISOLATED } from "./python";
import type { StatusBar } from "./status";

// VS Code has no language of its own for most of these.
const SUFFIXES = "S,s,sx,asm,ASM,nasm,nas,NAS,inc,pas,PAS,pp,lpr,dpr";
export const DOCUMENTS = [
  ...["c", "cpp"].flatMap((language) => ["file", "untitled"].map((scheme) => ({ scheme, language }))),
  { scheme: "file", pattern: `**/*.{${SUFFIXES}}` },
];

export class Server {
  private client: Promise<LanguageClient | undefined> | undefined;
  private complaints = 0; // those that the user has not closed

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly output: vscode.LogOutputChannel,
    private readonly status: StatusBar,
  ) {}

  /** Starts it the first time. Gives nothing if it could not start. */
  need(): Promise<LanguageClient | undefined> {
    this.client ??= this.start();
    return this.client;
  }

  get wasNeeded(): boolean {
    return this.client !== undefined;
  }

  async restart(): Promise<void> {
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client?.dispose().catch((error) => this.output.warn(`The server did not stop cleanly: ${error}`));
  }

  async run(command: string, ...values: string[]): Promise<void> {
    // If it has failed before, another try either works or tells the user why not.
    if (this.client && !(await this.client)?.isRunning()) {
      await this.restart();
    }
    await (await this.need())?.sendRequest(ExecuteCommandRequest.type, { command, arguments: values });
  }

  async completes(document: vscode.TextDocument, position: vscode.Position): Promise<boolean> {
    const client = await this.client;
    const params = client?.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    return Boolean(
      params && client?.isRunning() && (await client.sendRequest(CompletionRequest.type, params)),
    );
  }

  private async start(): Promise<LanguageClient | undefined> {
    this.status.reset(false);
    try {
      const client = this.makeClient(await findPython(this.context.extensionPath));
      await client.start();
      if (this.complaints > 0) {
        // An extension cannot close its own message, so this says that it no longer holds.
        await vscode.commands.executeCommand("notifications.hideToasts");
        void vscode.window.showInformationMessage("piclint is running now.");
      }
      return client;
    } catch (error) {
      this.status.reset(true);
      void this.complain(error instanceof Error ? error.message : String(error));
      return undefined;
    }
  }

  private makeClient(python: string): LanguageClient {
    const args = [...ISOLATED, this.context.asAbsolutePath("bundled/serve.py")];
    this.output.info(`Starting ${python} ${args.join(" ")}`);
    const client = new LanguageClient(
      "piclint",
      { command: python, args, options: { cwd: this.context.extensionPath } },
      {
        documentSelector: DOCUMENTS,
        outputChannel: this.output,
        initializationOptions: { trusted: vscode.workspace.isTrusted, status: true },
        diagnosticPullOptions: { onChange: true, onSave: true },
      },
    );
    client.onNotification("piclint/status", (status) => this.status.take(status));
    client.onDidChangeState(({ newState }) => this.status.reset(newState === State.Stopped));
    return client;
  }

  private async complain(message: string): Promise<void> {
    this.output.error(message);
    this.complaints++;
    const choice = await vscode.window.showErrorMessage(message, "Open Settings", "Try Again");
    this.complaints--;
    if (choice === "Open Settings") {
      // In a remote window, the user's own page leaves out the settings of a machine.
      const page = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
      await vscode.commands.executeCommand(`workbench.action.${page}`, { query: "piclint.interpreter" });
    } else if (choice === "Try Again") {
      await this.restart();
    }
  }
}
