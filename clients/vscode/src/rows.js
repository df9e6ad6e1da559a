/** @import { FoldInfo, Node, SessionInfo } from "strata-client/protocol" */

import * as vscode from "vscode";
import { details, gauge, inert, oneLine, span, title, tokens } from "./text.js";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
/** @type {Record<string, string>} */
const ICONS = { fold: "layers", card: "note", user: "account", assistant: "comment", tool: "tools", system: "gear" };

export class SessionRow extends vscode.TreeItem {
  /** @param {SessionInfo} session @param {boolean} isCurrent */
  constructor(session, isCurrent) {
    super(title(session), isCurrent ? Expanded : Collapsed);
    this.session = session;
    this.id = JSON.stringify([session.sessionId]);
    this.description = gauge(session);
    this.tooltip = inert(details(session));
    this.iconPath = new vscode.ThemeIcon(isCurrent ? "target" : "history");
    this.contextValue = "session";
  }
}

/** A row that stands for some messages. */
export class RefRow extends vscode.TreeItem {
  /** @param {string} sessionId @param {Node | FoldInfo} subject @param {string} words @param {string} facts */
  constructor(sessionId, subject, words, facts) {
    super(subject.id, None);
    this.sessionId = sessionId;
    this.ref = subject.id;
    this.range = subject.range;
    /** What to restore for it. */
    this.source = subject.id;
    this.id = JSON.stringify([sessionId, subject.id]);
    this.description = oneLine(words);
    this.tooltip = inert(`${this.description}\n${facts}`);
    this.command = { command: "strata.show", title: "Show Original", arguments: [this] };
  }
}

/** A fold, a card or a message. */
export class NodeRow extends RefRow {
  /** @param {string} sessionId @param {Node} node @param {number} position Among its siblings. */
  constructor(sessionId, node, position) {
    const isFold = node.kind === "fold";
    const what = isFold ? `Tier ${node.tier} fold of ${span(node.range)}` : `The ${node.role}'s message`;
    const facts = [what, tokens(node.tokens), node.kind === "card" && "shown as a card", node.pinned && "pinned"];
    super(sessionId, node, node.title, facts.filter(Boolean).join(", "));
    this.node = node;
    this.position = position;
    const icon = node.pinned ? "pinned" : (ICONS[node.kind] ?? ICONS[node.role ?? ""] ?? "comment");
    this.iconPath = new vscode.ThemeIcon(icon, node.shown == null ? undefined : new vscode.ThemeColor("charts.blue"));
    this.contextValue = `${isFold ? "fold" : node.pinned ? "pinned" : "loose"}${node.shown == null ? "" : " shown"}`;
    if (isFold) {
      this.label = `${node.id} (${span(node.range)})`;
      this.collapsibleState = Collapsed;
    }
  }
}

export class PendingRow extends RefRow {
  /** @param {string} sessionId @param {FoldInfo} fold */
  constructor(sessionId, fold) {
    super(sessionId, fold, `waiting: ${fold.topic}`, `Not folded yet: ${fold.waiting}`);
    this.id += " pending";
    this.label = `${fold.id} (${span(fold.range)})`;
    this.source = span(fold.range);
    this.iconPath = new vscode.ThemeIcon("clock");
    this.contextValue = "pending";
  }
}

/** Holds the next page of an outline. */
export class MoreRow extends vscode.TreeItem {
  /** @param {{sessionId: string, fold?: string, offset: number}} page */
  constructor(page) {
    super("More", Collapsed);
    this.page = page;
    this.id = JSON.stringify(page);
  }
}
