import { existsSync, readFileSync } from "node:fs";

/**
 * The command that runs the sidecar: STRATA_SERVER, else the one that `strata install` recorded, else `strata` on PATH.
 * STRATA_SERVER is the path of a `strata` executable, or a whole command as a JSON list.
 * @param {URL} [record] The adapter's `sidecar.json`.
 * @returns {string[]}
 */
export function findCommand(record) {
  const given = process.env.STRATA_SERVER?.trim();
  if (given) return commandList(given) ?? [given, "serve"];
  return record && existsSync(record) ? JSON.parse(readFileSync(record, "utf8")).command : ["strata", "serve"];
}

/** @param {string} text @returns {string[] | undefined} */
function commandList(text) {
  try {
    const value = JSON.parse(text);
    return Array.isArray(value) && value.length ? value.map(String) : undefined;
  } catch {
    return undefined;
  }
}
