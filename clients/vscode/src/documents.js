/** @import { Connection } from "./connection.js" */

import * as vscode from "vscode";

const SCHEME = "strata";

/**
 * Archived text as read-only documents. Their names end in .txt, so that no language's extension acts on them.
 * @implements {vscode.TextDocumentContentProvider}
 */
export class Documents {
  #changed = new vscode.EventEmitter();
  onDidChange = this.#changed.event;
  #connection;
  #registration;
  /** The text being opened, which need not be fetched again. @type {Map<string, string>} */
  #opening = new Map();

  /** @param {Connection} connection */
  constructor(connection) {
    this.#connection = connection;
    this.#registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  /** VS Code also asks for the tabs that it reopens. @param {vscode.Uri} uri @param {vscode.CancellationToken} token */
  provideTextDocumentContent(uri, token) {
    const [sessionId, ref] = JSON.parse(uri.query);
    return (
      this.#opening.get(uri.toString()) ?? (ref ? this.#fetch(sessionId, ref, token) : "Open it from the tree again.")
    );
  }

  /** @param {string} sessionId @param {string} ref @param {{line: number, text: string}} [place] What to select. */
  async showOriginal(sessionId, ref, place) {
    const progress = { location: vscode.ProgressLocation.Window, title: "Restoring the original" };
    const content = await vscode.window.withProgress(progress, () => this.#fetch(sessionId, ref));
    await this.#show(ref, [sessionId, ref], content, place && locate(content, place));
  }

  /** @param {string} sessionId @param {string} ref @param {string} shown The text that stands for it in the view. */
  showSummary(sessionId, ref, shown) {
    return this.#show(`${ref} as shown`, [sessionId], shown);
  }

  dispose() {
    this.#registration.dispose();
  }

  /** @param {string} name @param {string[]} source @param {string} content @param {vscode.Range} [selection] */
  async #show(name, source, content, selection) {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}.txt`, query: JSON.stringify(source) });
    this.#opening.set(uri.toString(), content);
    try {
      this.#changed.fire(uri); // A summary, or a range that has grown, may be open with its older text.
      await vscode.window.showTextDocument(uri, { selection, preview: true });
    } finally {
      this.#opening.delete(uri.toString());
    }
  }

  /** @param {string} sessionId @param {string} id @param {vscode.CancellationToken} [token] */
  async #fetch(sessionId, id, token) {
    let content = "";
    for (let offset = /** @type {number | null | undefined} */ (0); offset != null;) {
      if (token?.isCancellationRequested) throw new vscode.CancellationError();
      const page = await this.#connection.request("decompress", { sessionId, arguments: { id, full: true, offset } });
      content += page.content ?? "";
      offset = page.nextOffset;
    }
    return content;
  }
}

/**
 * The sidecar counts only line feeds, where VS Code also ends a line at a lone carriage return. And it counts the lines
 * of a tool call as decoded, where the original is JSON.
 * @param {string} content @param {{line: number, text: string}} place
 */
function locate(content, { line, text }) {
  const lineStart = content.split("\n", line - 1).reduce((sum, one) => sum + one.length + 1, 0);
  const escaped = JSON.stringify(text).slice(1, -1);
  const [at, length] = [
    [content.indexOf(text, lineStart), text.length],
    [content.indexOf(escaped), escaped.length],
  ].find(([found]) => found >= 0) ?? [lineStart, 0];
  const position = (/** @type {number} */ offset) => {
    const lines = content.slice(0, offset).split(/\r\n|\r|\n/);
    return new vscode.Position(lines.length - 1, lines[lines.length - 1].length);
  };
  return new vscode.Range(position(at), position(at + length));
}
