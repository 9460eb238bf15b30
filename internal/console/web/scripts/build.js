// Bundles the console into ../files/bundle, which the Go package embeds.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const bundle = "../files/bundle";
const draft = ".build/bundle";

const { outputFiles } = await build({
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
  target: ["chrome123", "firefox124", "safari17.5"],
  legalComments: "eof",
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

/**
 * MQTT.js comes with its own dependencies bundled, where esbuild cannot see them, so this goes by the lock file.
 * It also has polyfills that it does not declare, which are installed only for their licences: those that its
 * readable build names, and `url`, of which one of them has a copy.
 */
function licenses() {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  const folders = Object.keys(packages).filter((folder) => folder && !packages[folder].dev && !/@types\/|-types$/.test(folder));
  for (const [, folder] of readFileSync("node_modules/mqtt/dist/mqtt.js", "utf8").matchAll(
    /^ *\/\/ (node_modules\/(?:@[^/]+\/)?[^/]+)/gm,
  )) {
    if (!packages[folder]) throw new Error(`MQTT.js bundles ${folder}; add it to devDependencies, for its licence`);
    if (!folders.includes(folder)) folders.push(folder);
  }
  const texts = folders.map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `=== ${folder.split("node_modules/").at(-1)} ===\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
  return texts.join("\n");
}
