import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

test("the notices of archives and images reach down to the polyfills inside MQTT.js", () => {
  const notices = execFileSync("sh", ["internal/release/notices"], { cwd: "../../..", encoding: "utf8", maxBuffer: Infinity });
  const parts = notices.split(/^=== /m);
  for (const name of ["github.com/tetratelabs/wazero", "preact", "mqtt", "@jspm/core", "esbuild-plugin-polyfill-node", "url", "punycode"]) {
    const text = parts.find((part) => part.startsWith(`${name} `)) ?? "";
    assert.ok(/Permission is hereby granted|Apache License/.test(text), `the licence of ${name} is missing`);
  }
});
