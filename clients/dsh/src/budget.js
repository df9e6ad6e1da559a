/** @import { Context } from "./host.js" */
/** @import { Conversations } from "./conversations.js" */

/**
 * An agent, a session or a session's id. By default, the agent that is taking a step.
 * @typedef {{id: string} | string} Whose
 */

/**
 * The `strataBudget` service. Without an answer from the sidecar, a plugin is allowed what it wants.
 * @param {Context} ctx @param {Conversations} conversations
 */
export function budgetService(ctx, conversations) {
  /** @param {Whose | undefined} whose */
  const sessionOf = (whose = ctx.agents.currentInitiator()) =>
    (whose ? conversations.get(typeof whose === "string" ? whose : whose.id) : conversations.latest)?.session;
  return {
    /** As of the last sync, or undefined before it. @param {Whose} [whose] */
    pressure: (whose) => sessionOf(whose)?.pressure,
    /** @param {string} name @param {number} wanted @param {Whose} [whose] */
    allowance: async (name, wanted, whose) => (await sessionOf(whose)?.budget({ name, wanted }))?.allowance ?? wanted,
    /** @param {string} text @param {Whose} [whose] */
    countTokens: async (text, whose) =>
      (await sessionOf(whose)?.budget({ text }))?.tokens ??
      ctx.tokenMeter.estimateMessage({ role: "user", content: [{ type: "text", text }] }),
  };
}
