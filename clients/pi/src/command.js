/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */
/** @import { Conversation } from "./conversation.js" */

const USAGE = "/strata [status | search WORDS | show REF | compress START END SUMMARY]";

/** Each gives a tool's name and arguments. @type {Record<string, (words: string[]) => [string, object]>} */
const ACTIONS = {
  status: () => ["strata_status", { detail: true }],
  search: (words) => ["search_context", { query: words.join(" ") }],
  show: ([id]) => ["decompress", { id }],
  compress: ([start, end, ...words]) => ["compress", { ranges: [{ start, end, summary: words.join(" ") }] }],
};

/** @param {ExtensionAPI} pi @param {(ctx: ExtensionContext) => Conversation} current */
export function registerCommand(pi, current) {
  pi.registerCommand("strata", {
    description: "Show Strata's status, or search, show or compress the history",
    getArgumentCompletions: (prefix) =>
      Object.keys(ACTIONS)
        .filter((name) => name.startsWith(prefix))
        .map((name) => ({ value: name, label: name })),
    async handler(line, ctx) {
      const [verb, ...words] = line.trim().split(/\s+/);
      const action = verb.toLowerCase() || "status";
      if (!Object.hasOwn(ACTIONS, action)) return tell(ctx, `Usage: ${USAGE}`, "warning");
      const [name, args] = ACTIONS[action](words);
      const conversation = current(ctx);
      const { text, isError } = await conversation.tool(name, args, { force: true });
      const { problem } = conversation.session;
      tell(ctx, isError && problem ? `Strata is paused: ${problem}` : text, isError ? "warning" : "info");
    },
  });
}

/** Print and JSON modes have no notifications. @param {ExtensionContext} ctx @param {string} text @param {"info" | "warning"} level */
export function tell(ctx, text, level) {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}
