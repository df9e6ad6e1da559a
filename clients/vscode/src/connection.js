/** @import { Methods } from "strata-client/protocol" */

import { homedir } from "node:os";
import { findCommand, Sidecar, Unavailable } from "strata-client";
import * as vscode from "vscode";

/** This editor's own sidecar. */
export class Connection {
  #landed = new vscode.EventEmitter();
  onFoldLanded = this.#landed.event;
  #command = command();
  #sidecar = this.#start();
  /** The process that has been asked for notifications. @type {number | undefined} */
  #subscribed;

  /**
   * Rejects with a sentence for the user, also when the sidecar refuses.
   * @template {keyof Methods} M
   * @param {M} method @param {Methods[M]["params"]} params @returns {Promise<Methods[M]["result"]>}
   */
  async request(method, params) {
    const result = await this.#sidecar.request(method, params).catch((error) => {
      if (!(error instanceof Unavailable)) throw error;
      throw new Error(
        error.message.includes("ENOENT")
          ? `"${this.#command[0]}" was not found. Install Strata, or give its path in the setting strata.command.`
          : `Strata is unavailable: ${error.message}.`,
      );
    });
    if (result && "isError" in result && result.isError) throw new Error(result.text);
    return result;
  }

  /** Does nothing unless the process is new. */
  async subscribe() {
    if (this.#subscribed && this.#subscribed === this.#sidecar.pid) return;
    await this.request("strata/subscribe", {});
    this.#subscribed = this.#sidecar.pid;
  }

  async restart() {
    const old = this.#sidecar;
    this.#command = command();
    this.#sidecar = this.#start();
    await old.close();
  }

  dispose() {
    void this.#sidecar.close();
  }

  #start() {
    const sidecar = new Sidecar({ command: this.#command, warn: () => {} }); // Each failure rejects a request too.
    return sidecar.on("strata/fold-landed", (fold) => this.#landed.fire(fold));
  }
}

function command() {
  const path = vscode.workspace.getConfiguration("strata").get("command", "").trim();
  return path ? [path.replace(/^~(?=[/\\])/, homedir), "serve"] : findCommand();
}
