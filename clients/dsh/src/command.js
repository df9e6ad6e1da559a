// `/strata`, which shows a person what the tools show the model.

/** @import { Sidecar } from "strata-client" */
/** @import { CommandResult, Invocation } from "./host.js" */
/** @import { Conversations } from "./conversations.js" */

import { Code, isReply } from "strata-client";

const HINT = "[search WORDS | show REF]";

/** @param {Sidecar} sidecar @param {Conversations} conversations */
export const strataCommand = (sidecar, conversations) => ({
  name: "strata",
  description: "Show what Strata has folded and saved, or search its archive",
  input: { hint: HINT },
  /** @param {Invocation} invocation @returns {Promise<CommandResult>} */
  async handler({ agent: { session }, rawInput }) {
    const request = parse(rawInput);
    const refusal = conversations.whyLeftAlone(session.id);
    if (refusal || !request) return { kind: "error", text: refusal ?? `Usage: /strata ${HINT}` };
    try {
      const result = await sidecar.request(request.tool, { sessionId: session.id, arguments: request.args });
      const problem = conversations.get(session.id)?.session.problem;
      const text = problem ? `Strata's last sync failed: ${problem}\n${result.text}` : result.text;
      return { kind: result.isError ? "error" : "success", text };
    } catch (error) {
      if (isReply(error, Code.UNKNOWN_SESSION))
        return { kind: "success", text: "Strata starts with your next message." };
      return { kind: "error", text: `Strata is paused: ${/** @type {Error} */ (error).message}` };
    }
  },
});

/**
 * @param {string} input
 * @returns {{tool: "strata_status" | "search_context" | "decompress", args: object} | undefined}
 */
function parse(input) {
  const [first, ...others] = input.trim().split(/\s+/);
  const [verb, rest] = [first.toLowerCase(), others.join(" ")];
  if (verb === "" || verb === "status") return { tool: "strata_status", args: { detail: true } };
  if (verb === "search" && rest) return { tool: "search_context", args: { query: rest } };
  if (verb === "show" && rest) return { tool: "decompress", args: { id: rest } };
  return undefined;
}
