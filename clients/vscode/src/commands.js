/** @import { RefRange } from "strata-client/protocol" */
/** @import { Connection } from "./connection.js" */
/** @import { Documents } from "./documents.js" */
/** @import { Sessions } from "./sessions.js" */

import * as vscode from "vscode";
import { NodeRow, RefRow, SessionRow } from "./rows.js";
import { pickHit } from "./search.js";
import { gauge, inert, lastUsed, oneLine, span, title, tokens } from "./text.js";

const RANGE = /^\s*([\w.]+)\s*-\s*([\w.]+)\s*$/;

/**
 * Each command acts on the tree's row that it is given, or else asks, about the current session.
 * @param {Connection} connection @param {Sessions} sessions @param {Documents} documents
 * @returns {Record<string, (row?: unknown, selection?: unknown[]) => Promise<unknown>>}
 */
export function commands(connection, sessions, documents) {
  /** @param {unknown} row */
  const sessionOf = async (row) => (row instanceof RefRow ? row.sessionId : sessions.required());

  /** @param {string} sessionId */
  const statusOf = async (sessionId) => (await connection.request("strata_status", { sessionId })).status;

  /** Shows the first line of the sidecar's answer. The rest is for a model. @param {{text: string}} result */
  async function report({ text }) {
    void vscode.window.showInformationMessage(inert(text.split("\n", 1)[0]));
    await sessions.refresh();
  }

  /** @param {unknown} row @param {boolean} pinned */
  async function pin(row, pinned) {
    const sessionId = await sessionOf(row);
    const ref = row instanceof RefRow ? row.ref : await ask(`The message to ${pinned ? "pin" : "unpin"}, such as m12`);
    if (ref) await report(await connection.request("strata/pin", { sessionId, ref, pinned }));
  }

  /** @param {string} sessionId */
  async function pickRange(sessionId) {
    const offered = ((await statusOf(sessionId))?.foldable ?? []).map((one) => ({
      label: span(one.range),
      description: tokens(one.tokens),
      detail: inert(oneLine(`${one.firstWords} … ${one.lastWords}`)),
      range: /** @type {RefRange | undefined} */ (one.range),
    }));
    if (!offered.length) return typeRange("");
    const other = { label: "Another range…", range: undefined };
    const picked = await pick("The range to fold", [...offered, other]);
    return picked && (picked.range ?? typeRange(""));
  }

  /** @param {string} sessionId */
  async function pickFold(sessionId) {
    const status = await statusOf(sessionId);
    const rows = [...(status?.folds ?? []), ...(status?.pending ?? [])].map((fold) => ({
      label: fold.id,
      description: `${span(fold.range)}, ${tokens(fold.originalTokens)}${fold.waiting ? ", waiting" : ""}`,
      detail: inert(oneLine(fold.topic)),
    }));
    if (!rows.length) throw new Error("Nothing is folded in this session.");
    return (await pick("The fold to unfold", rows))?.label;
  }

  return {
    async search() {
      const sessionId = await sessions.required();
      const target = await pickHit(connection, sessionId);
      if (target) await documents.showOriginal(sessionId, target.ref, target.place);
    },

    async show(row) {
      const sessionId = await sessionOf(row);
      const ref = row instanceof RefRow ? row.source : await ask("What to show, such as m12, m3-m9 or f2");
      if (ref) await documents.showOriginal(sessionId, ref);
    },

    async showSummary(row) {
      if (row instanceof NodeRow) await documents.showSummary(row.sessionId, row.ref, row.node.shown ?? "");
    },

    async fold(row, selection) {
      const sessionId = await sessionOf(row);
      const range = await (row instanceof NodeRow ? rangeOf(row, selection) : pickRange(sessionId));
      const summary =
        range && (await ask(`A summary to stand for ${span(range)}: what was done, decided and left open`));
      if (!summary) return;
      const ranges = [{ ...range, summary }];
      await report(await connection.request("compress", { sessionId, arguments: { ranges }, force: true }));
    },

    async unfold(row) {
      const sessionId = await sessionOf(row);
      const fold = row instanceof RefRow ? row.ref : await pickFold(sessionId);
      if (fold) await report(await connection.request("strata/unfold", { sessionId, fold }));
    },

    pin: (row) => pin(row, true),

    unpin: (row) => pin(row, false),

    async chooseSession(row) {
      if (row instanceof SessionRow) return sessions.choose(row.session.sessionId);
      const rows = (await connection.request("strata/sessions", {})).sessions.map((session) => ({
        label: inert(title(session)),
        description: gauge(session),
        detail: inert(oneLine(`${lastUsed(session)} · ${session.workspace ?? "no workspace"}`)),
        sessionId: session.sessionId,
      }));
      const newest = { label: "The newest of this workspace", sessionId: undefined };
      const picked = await pick("The session to follow", [newest, ...rows]);
      if (picked) await sessions.choose(picked.sessionId);
    },
  };
}

/**
 * It stays open without the focus, which the tree can take as it is redrawn.
 * @template {vscode.QuickPickItem} T @param {string} placeHolder @param {T[]} rows
 */
const pick = (placeHolder, rows) =>
  vscode.window.showQuickPick(rows, { placeHolder, matchOnDetail: true, ignoreFocusOut: true });

/** @param {string} prompt */
const ask = async (prompt) => (await vscode.window.showInputBox({ prompt, ignoreFocusOut: true }))?.trim();

/** From the first selected row to the last. With only one, it asks for the end. @param {NodeRow} row @param {unknown[]} selection */
function rangeOf(row, selection = []) {
  const rows = selection
    .filter((one) => one instanceof NodeRow)
    .filter((one) => one.sessionId === row.sessionId)
    .sort((a, b) => a.position - b.position);
  return rows.length > 1
    ? { start: rows[0].range.start, end: rows[rows.length - 1].range.end }
    : typeRange(`${row.range.start}-`);
}

/** @param {string} value @returns {Promise<RefRange | undefined>} */
async function typeRange(value) {
  const typed = await vscode.window.showInputBox({
    prompt: "The range to fold, such as m3-m40",
    value,
    ignoreFocusOut: true,
    valueSelection: [value.length, value.length],
    validateInput: (text) => (RANGE.test(text) ? undefined : "Give the first and last ref, such as m3-m40."),
  });
  const found = typed?.match(RANGE);
  return found ? { start: found[1], end: found[2] } : undefined;
}
