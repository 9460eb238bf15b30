// Bundles the console into ../files/bundle, which the Go package embeds.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const bundle = "../files/bundle";
const draft = ".build/bundle";

const { outputFiles, metafile } = await build({
  entryPoints: { console: "src/main.tsx", icon: "src/icon.svg" },
  outdir: "assets",
  // The server lets browsers keep these for good, so each name has a hash.
  entryNames: "[name]-[hash]",
  chunkNames: "part-[hash]",
  loader: { ".woff2": "file", ".svg": "copy" },
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  legalComments: "eof",
  metafile: true,
  write: false,
});

const files = new Map(outputFiles.map((file) => [`assets/${basename(file.path)}`, file.contents]));
const hashed = (name, type) => [...files.keys()].find((file) => file.startsWith(`assets/${name}-`) && file.endsWith(type));
const page = readFileSync("src/index.html", "utf8").replace(/assets\/(\w+)(\.\w+)/g, (_, name, type) => hashed(name, type));
files.set("index.html", page).set("licenses.txt", licenses());

rmSync(draft, { recursive: true, force: true });
mkdirSync(`${draft}/assets`, { recursive: true });
for (const [name, contents] of files) {
  // The console's own style sheet already has the styles of its lazy parts.
  if (!/^assets\/part-.*\.css$/.test(name)) writeFileSync(`${draft}/${name}.gz`, gzipSync(contents, { level: 9 }));
}
rmSync(bundle, { recursive: true, force: true });
renameSync(draft, bundle);

function licenses() {
  const folders = new Set(Object.keys(metafile.inputs).flatMap((input) => input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const texts = [...folders].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `=== ${folder.replace("node_modules/", "")} ===\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
  return texts.join("\n");
}
