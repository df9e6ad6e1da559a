/** @import { RefRange, Savings, SessionInfo } from "strata-client/protocol" */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/**
 * For labels and notifications, where VS Code would make an icon of `$(name)` and a link of `[words](command:id)`.
 * A space of no width keeps both as text.
 * @param {string} text
 */
export const inert = (text) => text.replace(/([$\]])\(/g, "$1\u200b(");

/** @param {string} text */
export const oneLine = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

/** @param {number} count */
export const tokens = (count) => `${COMPACT.format(count)} tokens`;

/** @param {number} ratio */
export const percent = (ratio) => `${Math.round(100 * ratio)}%`;

/** @param {RefRange} range */
export const span = (range) => `${range.start}-${range.end}`;

/** @param {SessionInfo} session */
export const title = (session) => oneLine(session.title || session.sessionId);

/** @param {SessionInfo} session */
export const lastUsed = (session) =>
  new Date(1000 * session.lastUsed).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {Savings} savings */
function saving({ billed, unmanaged }) {
  const share = unmanaged ? 1 - billed / unmanaged : 0;
  return share > -0.005 ? `saved ${percent(share)}` : `cost ${percent(-share)} more`;
}

/** @param {SessionInfo} session */
export const gauge = (session) => `${percent(session.pressure.ratio)} · ${saving(session.savings)}`;

/** @param {SessionInfo} session */
export function details(session) {
  const { pressure, savings } = session;
  return [
    title(session),
    `Context: ${COMPACT.format(pressure.totalTokens)} of ${tokens(pressure.window)} (${pressure.stage})`,
    `Input billed: ${tokens(savings.billed)}, against ${COMPACT.format(savings.unmanaged)} without Strata`,
    `Messages: ${session.messages.toLocaleString("en")}, last used ${lastUsed(session)}`,
  ].join("\n");
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
