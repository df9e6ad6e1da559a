/** @import { Hit } from "strata-client/protocol" */
/** @import { Connection } from "./connection.js" */

import * as vscode from "vscode";
import { inert, oneLine, reason } from "./text.js";

const MOST_HITS = 50;
const TYPING_MS = 200;

/** @typedef {{ref: string, place?: {line: number, text: string}}} Target */

/**
 * Searches as the user types, and resolves with what they pick.
 * @param {Connection} connection @param {string} sessionId @returns {Promise<Target | undefined>}
 */
export function pickHit(connection, sessionId) {
  /** @type {vscode.QuickPick<vscode.QuickPickItem & {target?: Target}>} */
  const pick = vscode.window.createQuickPick();
  pick.ignoreFocusOut = true;
  pick.placeholder = 'Search the conversation, hidden parts too: words, a name or a "phrase"';
  /** @type {NodeJS.Timeout | undefined} */
  let timer;

  /** @param {string} query */
  async function rowsFor(query) {
    if (!query.trim()) return [];
    const result = await connection.request("search_context", { sessionId, arguments: { query, limit: MOST_HITS } });
    return result.hits?.length ? result.hits.map((hit) => row(hit)) : [note(result.text)];
  }

  pick.onDidChangeValue((query) => {
    clearTimeout(timer);
    pick.busy = true;
    timer = setTimeout(async () => {
      const rows = await rowsFor(query).catch((error) => [note(reason(error))]);
      if (query !== pick.value) return;
      pick.items = rows;
      pick.busy = false;
    }, TYPING_MS);
  });
  return new Promise((resolve) => {
    pick.onDidAccept(() => {
      const target = pick.selectedItems[0]?.target;
      if (!target) return;
      resolve(target);
      pick.hide();
    });
    pick.onDidHide(() => {
      clearTimeout(timer);
      resolve(undefined);
      pick.dispose();
    });
    pick.show();
  });
}

/** @param {string} text */
const note = (text) => ({ label: inert(oneLine(text)), alwaysShow: true });

/** The label is only the ref, or VS Code would sort the hits by how well it matches. @param {Hit} hit */
function row(hit) {
  const { line = 1, matchLine = line } = hit;
  const text = (hit.snippet.split("\n")[matchLine - line] ?? "").trim();
  const ref = hit.part ?? hit.ref;
  // A fold's hit is in its summary, but it opens as its originals.
  const place = hit.ref.startsWith("f") ? undefined : { line: matchLine, text };
  const facts = [hit.source, place && `line ${place.line}`, hit.path.length > 1 && `in ${hit.path[0]}`];
  return {
    label: ref,
    description: inert(facts.filter(Boolean).join(", ")),
    detail: inert(oneLine(text)),
    alwaysShow: true,
    target: { ref, place },
  };
}
