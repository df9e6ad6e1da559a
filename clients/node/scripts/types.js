// Writes src/protocol.d.ts from the protocol's schema. With --check, fails if that file is out of date.

import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const source = new URL("../../../protocol/strata_protocol/schema.json", import.meta.url);
const target = new URL("../src/protocol.d.ts", import.meta.url);

/** @param {Record<string, unknown>} properties */
const record = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

/** @param {string} title @param {Record<string, Record<string, unknown>>} messages */
const table = (title, messages) => ({
  title,
  ...record(Object.fromEntries(Object.entries(messages).map(([name, parts]) => [name, record(parts)]))),
});

// An object with no declared fields, such as a host's message, may be of any type that the host has for it.
const schema = JSON.parse(readFileSync(source, "utf8"), (_, value) => {
  if (value?.type === "object" && !value.properties && !value.additionalProperties) return { tsType: "object" };
  return value?.default === null && Object.keys(value).length === 1 ? { tsType: "unknown" } : value;
});
const root = record({
  methods: table("Methods", schema.methods),
  notifications: table("Notifications", schema.notifications),
  errors: record(Object.fromEntries(Object.entries(schema.errors).map(([name, code]) => [name, { const: code }]))),
  version: { const: schema.protocolVersion },
});
const types = await compile(/** @type {object} */ ({ ...root, $defs: schema.$defs }), "Protocol", {
  additionalProperties: false,
  bannerComment: "// Generated from the protocol's schema by `npm run types`.",
  style: { printWidth: 120 },
});

if (!process.argv.includes("--check")) {
  writeFileSync(target, types);
} else if (readFileSync(target, "utf8").replaceAll("\r\n", "\n") !== types) {
  console.error("node/src/protocol.d.ts is behind the protocol's schema. Run `npm run types`.");
  process.exitCode = 1;
}
