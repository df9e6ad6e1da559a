// Writes dist/strata.vsix, or the file named by the argument.

import { copyFileSync } from "node:fs";
import { resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

await build({
  entryPoints: ["src/extension.js"],
  outfile: "dist/extension.cjs",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
copyFileSync("../../LICENSE", "dist/LICENSE.txt");
copyFileSync("../node_modules/vscode-jsonrpc/License.txt", "dist/vscode-jsonrpc-LICENSE.txt");
await createVSIX({
  packagePath: resolve(process.argv[2] ?? "dist/strata.vsix"),
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
