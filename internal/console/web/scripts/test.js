// Runs test/*.test.ts in one process, so that they share a browser. Arguments pick files by name.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { build } from "esbuild";

const wanted = process.argv.slice(2);
const files = readdirSync("test").filter(
  (file) => file.endsWith(".test.ts") && (wanted.length === 0 || wanted.some((name) => file.startsWith(name))),
);
if (files.length === 0) throw new Error(`no test file starts with ${wanted.join(" or ")}`);

const outfile = ".build/tests.js";
await build({
  stdin: { contents: files.map((file) => `import "./${file}";`).join("\n"), resolveDir: "test" },
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  sourcemap: true,
});
process.exit(spawnSync(process.execPath, ["--enable-source-maps", "--test-reporter=spec", outfile], { stdio: "inherit" }).status ?? 1);
