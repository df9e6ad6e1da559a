/** @import { Tool, ToolCall } from "@earendil-works/pi-ai" */
/** @import { ExtensionAPI } from "@earendil-works/pi-coding-agent" */
/** @import { Conversation } from "./conversation.js" */

import { validateToolArguments } from "@earendil-works/pi-ai";

/** @typedef {Tool & {label: string, parameters: {required?: string[], properties: Record<string, {type: string}>}}} Definition */

const UNREAD = "strataUnread";

/**
 * Registers those whose names are free.
 * @param {ExtensionAPI} pi @param {object[]} definitions @param {Conversation} conversation
 */
export function registerTools(pi, definitions, conversation) {
  const taken = pi.getAllTools().map(({ name }) => name);
  for (const definition of /** @type {Definition[]} */ (definitions)) {
    if (taken.includes(definition.name)) continue;
    pi.registerTool({
      ...definition,
      prepareArguments: (sent) => passable(definition, sent),
      async execute(_, params) {
        const sent = /** @type {Record<string, unknown>} */ (params);
        const { text, isError, images = [] } = await conversation.tool(definition.name, sent[UNREAD] ?? sent);
        const pictures = images.map(({ mediaType, data }) => ({
          type: /** @type {const} */ ("image"),
          mimeType: mediaType,
          data,
        }));
        return { content: [{ type: "text", text }, ...pictures], details: {}, isError };
      },
    });
  }
}

/**
 * pi refuses arguments that miss the schema, many of which the sidecar can read. Those travel inside ones that fit.
 * @param {Definition} definition @param {unknown} sent
 */
function passable(definition, sent) {
  const { name, parameters } = definition;
  try {
    return validateToolArguments(
      definition,
      /** @type {ToolCall} */ ({ type: "toolCall", id: "", name, arguments: sent }),
    );
  } catch {
    const blanks = (parameters.required ?? []).map((key) => [
      key,
      parameters.properties[key].type === "array" ? [] : "",
    ]);
    return { ...Object.fromEntries(blanks), [UNREAD]: sent };
  }
}
