// Plays the broker to guest.ts. `make lint-guests` compiles that and runs this.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

const compiled = new WebAssembly.Module(readFileSync(process.env.GUEST_WASM));
const Call = { init: 1, intercept: 5, authenticate: 3, command: 9, get: 103 };

/** Makes one call on a new instance. service answers its calls to the host. */
function handle(op, request, service = null, logged = []) {
  let pending = request;
  let output = Buffer.alloc(0);
  const at = (address, length) => Buffer.from(exports.memory.buffer, address, length);
  const weir = {
    read: (address, length) => pending.copy(at(address, length)),
    write: (address, length) => {
      output = Buffer.concat([output, at(address, length)]);
    },
    log: (level, address, length) => logged.push([level, at(address, length).toString()]),
    call: (called, address, length) => {
      const reply = service(called, at(address, length));
      pending = reply instanceof Error ? Buffer.from(reply.message) : reply;
      return reply instanceof Error ? -pending.length - 1 : pending.length;
    },
  };
  const abort = (message) => {
    throw new Error(at(message, at(message - 4, 4).readUInt32LE()).toString("utf16le"));
  };
  const wasi_snapshot_preview1 = { clock_time_get: assert.fail, random_get: assert.fail };
  const { exports } = new WebAssembly.Instance(compiled, { weir, wasi_snapshot_preview1, env: { abort } });
  exports._initialize();
  assert.equal(exports.handle(op, request.length), 0);
  return output;
}

function field(number, content) {
  const bytes = Buffer.from(content);
  const length = bytes.length < 128 ? [bytes.length] : [(bytes.length & 127) | 128, bytes.length >> 7];
  return Buffer.from([(number << 3) | 2, ...length, ...bytes]);
}

function command(name, input, ...host) {
  const response = handle(Call.command, Buffer.concat([field(1, name), field(2, input)]), ...host);
  return response.subarray(response[1] < 128 ? 2 : 3).toString();
}

const sampleFile = readFileSync(new URL("../../testdata/messages.txt", import.meta.url), "utf8");
const samples = [...sampleFile.matchAll(/^(\w+) (\w+)/gm)];

/** Yields copies of a list in which a few items are replaced, added or left out, the same in every run. */
function* mutants(items, alphabet, count) {
  let state = 1;
  const below = (limit) => {
    state = (state * 48271) % 0x7fffffff;
    return state % limit;
  };
  for (let i = 0; i < count; i++) {
    const mutant = [...items];
    for (let edits = 1 + below(3); edits > 0; edits--) {
      mutant.splice(below(mutant.length), below(2), ...(below(3) ? [alphabet[below(alphabet.length)]] : []));
    }
    yield mutant.join("");
  }
}

/** Returns undefined if run throws such an error. */
function unless(refusal, run) {
  try {
    return run();
  } catch (error) {
    assert.match(error.message, refusal);
  }
}

test("the codec agrees with Google's library", () => {
  assert.notEqual(samples.length, 0);
  const newerFields = "a00601aa06026869b1060102030405060708bd0601020304";
  for (const [, name, hex] of samples) {
    assert.equal(command(name, newerFields + hex), hex, name);
    assert.throws(() => command(name, hex.slice(0, -2)), /malformed/, name);
  }
});

test("a damaged message is refused, or reads the same once it is written", () => {
  const bytes = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));
  for (const [, name, hex] of samples) {
    for (const mutant of mutants(hex.match(/../g), bytes, 100)) {
      const written = unless(/malformed/, () => command(name, mutant));
      if (written !== undefined) assert.equal(command(name, written), written, `${name} ${mutant}`);
    }
  }
});

test("a field of the wrong wire type or an impossible length is refused", () => {
  for (const hex of ["0a00", "1000", "180000000000000000", "2000", "12808080801000"]) {
    assert.throws(() => command("MetricRequest", hex), /malformed/, hex);
  }
});

test("JSON is read as JavaScript reads it", () => {
  const sample = String.raw`{"name": "a\n\u00e9\ud83d\ude00😀", "ports": [10, -2.5e+2, 0.5], "on": false}`;
  for (const text of ["[01]", "[-00]", ...mutants(sample, [...' \t\n"\\/{}[]:,+-.019eEubnx\0é'], 700)]) {
    const want = unless(/JSON/, () => JSON.parse(text));
    if (want === undefined) {
      assert.throws(() => command("config", text), /not JSON/, text);
      continue;
    }
    const got = unless(/unknown key|must be|takes one/, () => JSON.parse(command("config", text)));
    if (got) assert.deepEqual(got.slice(0, 2), [want.name.toWellFormed(), want.ports.map((port) => port + 0)], text);
  }
});

test("calls reach their hooks", () => {
  assert.deepEqual(handle(Call.init, Buffer.alloc(0)), field(1, [7, 3, 2, 4, 6]));
  const batch = Buffer.concat([field(1, []), field(1, [0x20, 1])]);
  assert.deepEqual(handle(Call.intercept, batch), Buffer.concat([field(1, [8, 1]), field(1, [8, 3])]));
  assert.throws(() => handle(Call.authenticate, Buffer.alloc(0)), /no method authenticate/);
});

test("a host service answers or fails", () => {
  const found = (op, request) => {
    assert.deepEqual([op, request], [Call.get, Buffer.from([8, 2, ...field(2, "k")])]);
    return field(1, field(2, "v"));
  };
  assert.equal(command("get", "k", found), "v");
  const logged = [];
  assert.equal(
    command("get", "k", () => new Error("down"), logged),
    "failed",
  );
  assert.deepEqual(logged, [[4, "down"]]);
});

test("values from YAML and variables fill their types", () => {
  const read = (config) => JSON.parse(command("config", config));
  assert.deepEqual(read('{"name": 1234, "ports": "1883", "on": "true"}'), ["1234", [1883], true]);
  assert.deepEqual(read(' {"name": null, "ports": [-1.5e+2, 0]}\n'), ["none", [-150, 0], false]);
  assert.equal(read(String.raw`{"name": "\"\\\/\n\u0000é\ud83d\ude00😀"}`)[0], '"\\/\n\0é😀😀');
});

test("an error names the key and not the value", () => {
  for (const [config, message] of [
    ['{"nam": 1}', 'config: unknown key "nam"; the keys here are: name, ports, on'],
    ['{"ports": [1, "1secret"]}', "config.ports[1]: must be a number"],
    ['{"on": "secret"}', "config.on: must be true or false"],
    ['{"name": ["secret"]}', "config.name: takes one value, not a list or a section"],
    ['"secret"', "config: must hold keys, not a value or a list"],
  ]) {
    assert.throws(() => command("config", config), { message });
  }
  for (const text of ["", "{", '{"a', '"\\', '"\\u12"', "[1,]", "[1 2]", "{} x", "1.", "nul", "[".repeat(99)]) {
    assert.throws(() => command("config", text), /config: not JSON at/, text);
  }
});

test("a level is one and literal, and a prefix is not the secret", () => {
  const passing = (name, texts) => texts.filter((text) => command(name, text) === "true");
  assert.deepEqual(passing("level", ["é$", "", "+", "a#", "a/b", "$SYS", "a\0"]), ["é$"]);
  assert.deepEqual(passing("secret", ["abc", "", "ab", "abcd", "xbc"]), ["abc"]);
});
