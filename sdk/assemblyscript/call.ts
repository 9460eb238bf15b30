import { Call } from "./contract";
import { fromUtf8, toUtf8 } from "./text";
import { call, log, read } from "./weir";
import { encode, Reader } from "./wire";

/** What a host service answered. AssemblyScript cannot catch, so an error is a value. */
export class Result<T> {
  constructor(
    private response: T,
    /** Null if the call succeeded. */
    readonly error: string | null,
  ) {}

  /** The response. If the call failed, this throws its error. */
  unwrap(): T {
    const error = this.error;
    if (error !== null) throw new Error(error);
    return this.response;
  }
}

export function readPending(length: i32): Uint8Array {
  const data = new Uint8Array(length);
  read(data.dataStart, length);
  return data;
}

export function ask<Q, R>(service: Call, request: Q, response: R): Result<R> {
  const data = encode(request);
  const status = call(service, data.dataStart, data.length);
  if (status < 0) return new Result<R>(response, fromUtf8(readPending(-status - 1)));
  response.decode(new Reader(readPending(status)));
  return new Result<R>(response, null);
}

function line(level: i32, message: string): void {
  const data = toUtf8(message);
  log(level, data.dataStart, data.length);
}

/** The broker's log. Host.log also takes structured fields. */
export class Log {
  static debug(message: string): void {
    line(-4, message);
  }

  static info(message: string): void {
    line(0, message);
  }

  static warn(message: string): void {
    line(4, message);
  }

  static error(message: string): void {
    line(8, message);
  }
}
