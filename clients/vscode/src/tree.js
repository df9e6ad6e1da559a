/** @import { Connection } from "./connection.js" */
/** @import { Sessions } from "./sessions.js" */

import * as vscode from "vscode";
import { MoreRow, NodeRow, PendingRow, SessionRow } from "./rows.js";
import { inert } from "./text.js";

/** @implements {vscode.TreeDataProvider<vscode.TreeItem>} */
export class Tree {
  #changed = new vscode.EventEmitter();
  onDidChangeTreeData = this.#changed.event;
  #connection;
  #sessions;
  #view;

  /** @param {Connection} connection @param {Sessions} sessions */
  constructor(connection, sessions) {
    this.#connection = connection;
    this.#sessions = sessions;
    this.#view = vscode.window.createTreeView("strata.sessions", {
      treeDataProvider: this,
      canSelectMany: true,
      showCollapseAll: true,
    });
    sessions.onChange(() => this.#changed.fire(undefined));
  }

  /** @param {vscode.TreeItem} row */
  getTreeItem(row) {
    return row;
  }

  /** @param {vscode.TreeItem} [row] */
  async getChildren(row) {
    if (row instanceof MoreRow) return this.#page(row.page);
    if (row instanceof NodeRow) return this.#page({ sessionId: row.sessionId, fold: row.ref, offset: 0 });
    if (row instanceof SessionRow) {
      const { sessionId } = row.session;
      const { status } = await this.#connection.request("strata_status", { sessionId });
      const pending = status?.pending.map((fold) => new PendingRow(sessionId, fold)) ?? [];
      return [...pending, ...(await this.#page({ sessionId, offset: 0 }))];
    }
    const { listed, current, absence } = this.#sessions;
    this.#view.message = listed.length ? "" : inert(absence);
    return listed.map((session) => new SessionRow(session, session === current));
  }

  dispose() {
    this.#view.dispose();
  }

  /** @param {MoreRow["page"]} page */
  async #page(page) {
    const { nodes, nextOffset } = await this.#connection.request("strata/outline", page);
    const rows = nodes.map((node, at) => new NodeRow(page.sessionId, node, page.offset + at));
    return nextOffset == null ? rows : [...rows, new MoreRow({ ...page, offset: nextOffset })];
  }
}
