/** @import { BudgetResult } from "strata-client/protocol" */
/** @import { Conversation } from "./conversation.js" */

import { estimateTokens } from "@earendil-works/pi-coding-agent";

/**
 * The budget service. Without an answer from the sidecar, an extension is allowed what it wants.
 * @param {() => Conversation | undefined} current
 */
export function budgetService(current) {
  /** @param {object} question @returns {Promise<BudgetResult | undefined>} */
  const ask = async (question) => current()?.tool("budget", question);
  return {
    /** As of the last sync, or undefined before it. */
    pressure: () => current()?.session.pressure,
    /** @param {string} name @param {number} wanted */
    allowance: async (name, wanted) => (await ask({ name, wanted }))?.allowance ?? wanted,
    /** @param {string} text */
    countTokens: async (text) =>
      (await ask({ text }))?.tokens ?? estimateTokens({ role: "user", content: text, timestamp: 0 }),
  };
}
