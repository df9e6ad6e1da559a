/** @import { Edit, SyncResult } from "./protocol.js" */

/**
 * The view: the history with the edits laid over it. Messages outside the edits are the host's own objects.
 * @template {object} Message
 * @param {readonly Message[]} history @param {readonly Edit[]} edits @returns {Message[]}
 */
export function lay(history, edits) {
  const pieces = [];
  let at = 0;
  for (const edit of edits) {
    pieces.push(history.slice(at, edit.start), /** @type {Message[]} */ (structuredClone(edit.messages)));
    at = edit.end;
  }
  return [...pieces, history.slice(at)].flat();
}

/** What the sidecar last heard of a history, and the edits that it answered with. */
export class Mirror {
  /** @type {SyncResult | undefined} */
  last;
  /** @type {Edit[]} */
  edits = [];
  /** @type {unknown[]} */
  #sent = [];

  /** How many messages at the start are still as they were sent. @param {readonly object[]} history */
  base(history) {
    const changed = this.#sent.findIndex((message, at) => !same(message, history[at]));
    return changed < 0 ? this.#sent.length : changed;
  }

  /** @param {number} base @param {readonly unknown[]} imprints Of the messages sent. @param {SyncResult} result */
  accept(base, imprints, result) {
    this.#sent.length = base;
    for (const message of imprints) this.#sent.push(message);
    this.last = result;
    this.edits = result.edits ?? this.edits;
  }

  /** The last edits whose messages are still in place. @param {readonly object[]} history */
  fitting(history) {
    return this.edits.filter(({ start, end }) => {
      const first = start < end ? start : Math.max(start - 1, 0); // An insertion needs what it follows.
      return same(this.#sent.slice(first, end), history.slice(first, end));
    });
  }
}

/**
 * A copy that shares the strings, so that it is small and compares quickly. What the host has frozen is not copied.
 * @param {unknown} value @returns {unknown}
 */
export function imprint(value) {
  if (!isObject(value) || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) return value.map(imprint);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, imprint(item)]));
}

/** @param {unknown} one @param {unknown} other @returns {boolean} */
function same(one, other) {
  if (Object.is(one, other)) return true;
  if (!isObject(one) || !isObject(other)) return false;
  const keys = Object.keys(one);
  return keys.length === Object.keys(other).length && keys.every((key) => same(one[key], other[key]));
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isObject = (value) => typeof value === "object" && value !== null;
