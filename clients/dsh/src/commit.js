// Writes the sidecar's edits into the host's log, in the host's own event types so that it resumes without Strata.

/** @import { Edit } from "strata-client/protocol" */
/** @import { Context, Log, Message, Route } from "./host.js" */
/** @import { Node, Surface } from "./surface.js" */

import { isDeepStrictEqual } from "node:util";
import { compactionIdFor } from "./surface.js";

/** @typedef {{log: Log, meter: Context["tokenMeter"], route: Route, turn: number}} Place */

/**
 * An edit's messages as one message of Strata's, which is never sent as history.
 * @param {Edit} edit @returns {Message}
 */
export const note = (edit) => ({
  id: crypto.randomUUID(),
  role: "user",
  content: contentOf(edit),
  source: { kind: "strata", edit: edit.id },
});

/** @param {Surface} surface @param {Edit} edit */
export function isApplied(surface, edit) {
  if (edit.kind !== "card") return surface.nodes.some((node) => node.edit === edit.id);
  const content = contentOf(edit);
  return Boolean(surface.within(edit)[0]?.rewrites?.some((given) => isDeepStrictEqual(given, content)));
}

/**
 * Replaces what the edit covers, and says whether it could. A turn must be open.
 * A checkpoint that is covered only in part, as after the loss of an archive, stays.
 * @param {Place} place @param {Surface} surface @param {Edit} edit
 */
export function commit(place, surface, edit) {
  const nodes = surface.within(edit);
  if (!nodes.length || edit.end > surface.history.length || surface.hostCompacting) return false;
  const event = place.log.eventAt(nodes[0].seq);
  if (edit.kind === "fold" && keepsPairs(nodes)) {
    checkpoint(place, nodes, edit);
  } else if (edit.kind === "card" && event.type === "tool/result") {
    const message = { ...event.data.message, content: contentOf(edit) };
    rewrite(place, nodes[0], event.type, { ...event.data, message });
  } else if (edit.kind === "placeholder" && event.type === "user/message") {
    rewrite(place, nodes[0], event.type, note(edit));
  } else {
    return false;
  }
  surface.advance();
  return true;
}

/** @param {Place} place @param {Node[]} nodes @param {Edit} edit */
function checkpoint(place, nodes, edit) {
  const { log, route, turn } = place;
  const compactionId = compactionIdFor(edit.id);
  const message = { ...note(edit), source: { kind: "compact-checkpoint", compactionId } };
  const summary = { compactionId, summary: message.content, ...shadow(place, nodes), ...route };
  const records = [log.append("compaction/start", { compactionId, turn }), log.append("compaction/summary", summary)];
  log.append("user/message", message, replacing(nodes, records));
  log.append("compaction/end", { compactionId, turn });
}

/** @param {Place} place @param {Node} node @param {string} type @param {object} data */
function rewrite(place, node, type, data) {
  place.log.append("compaction/prune", shadow(place, [node]));
  place.log.append(type, data, replacing([node], []));
}

/**
 * The host's meter subtracts this figure, so it must be the host's own count.
 * @param {Place} place @param {Node[]} nodes
 */
function shadow({ log, meter }, nodes) {
  const shadowedSeqs = nodes.map((node) => node.seq);
  const messages = shadowedSeqs.flatMap((seq) => log.deriveEventMessage(log.eventAt(seq)) ?? []);
  return {
    shadowedRange: { start: shadowedSeqs[0], end: shadowedSeqs.at(-1) },
    shadowedSeqs,
    shadowedTokenCount: messages.reduce((sum, message) => sum + meter.estimateMessage(message), 0),
  };
}

/** @param {Node[]} nodes @param {{seq: number}[]} records */
const replacing = (nodes, records) => ({
  surfaceOp: /** @type {const} */ ({ op: "replace", startSeq: nodes[0].seq, endSeq: nodes[nodes.length - 1].seq }),
  sourceEventSeqs: [...records, ...nodes].map(({ seq }) => seq),
});

/** The host accepts a range that parts a call from its result, and then fails for good. @param {Node[]} nodes */
function keepsPairs(nodes) {
  let waiting = 0;
  for (const { role, content } of nodes.flatMap((node) => node.originals)) {
    waiting += role === "tool" ? -1 : content.filter((block) => block.type === "tool-call").length;
    if (waiting < 0) return false;
  }
  return waiting === 0;
}

/** @param {Edit} edit */
const contentOf = (edit) => /** @type {Message[]} */ (edit.messages).flatMap((message) => message.content);
