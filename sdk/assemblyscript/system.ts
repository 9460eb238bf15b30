// Date.now and crypto need a JavaScript host, which the broker is not.

import { clock_time_get, random_get } from "./wasi_snapshot_preview1";

const REALTIME = 0;

/** The time, in milliseconds since the Unix epoch. */
export function nowUnixMs(): i64 {
  const nanoseconds = memory.data(8, 8);
  if (clock_time_get(REALTIME, 0, nanoseconds) !== 0) throw new Error("the host has no clock");
  return load<i64>(nanoseconds) / 1_000_000;
}

/** Random bytes that are fit for secrets. */
export function randomBytes(count: i32): Uint8Array {
  const bytes = new Uint8Array(count);
  if (random_get(bytes.dataStart, count) !== 0) throw new Error("the host has no randomness");
  return bytes;
}
