// The part of the protobuf encoding that sdk.proto uses.

import { fromUtf8, toUtf8 } from "./text";

const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const FIXED32 = 5;
const MALFORMED = "malformed protobuf";

export const NO_BYTES = new Uint8Array(0);

export class Reader {
  /** The number of the field that next() reached. */
  field: i32 = 0;
  private wire: i32 = 0;
  private at: i32 = 0;

  constructor(private data: Uint8Array) {}

  next(): bool {
    if (this.at === this.data.length) return false;
    const tag = this.varint();
    if (tag > u32.MAX_VALUE) throw new Error(MALFORMED);
    this.field = i32(tag >>> 3);
    this.wire = i32(tag & 7);
    return true;
  }

  /** Passes over a field from a newer broker. */
  skip(): void {
    if (this.wire === VARINT) this.uint64();
    else if (this.wire === FIXED64) this.take(8);
    else if (this.wire === DELIMITED) this.bytes();
    else if (this.wire === FIXED32) this.take(4);
    else throw new Error(MALFORMED);
  }

  private expect(wire: i32): void {
    if (this.wire !== wire) throw new Error(MALFORMED);
  }

  private take(length: u64): Uint8Array {
    if (length > u64(this.data.length - this.at)) throw new Error(MALFORMED);
    this.at += i32(length);
    return this.data.subarray(this.at - i32(length), this.at);
  }

  private varint(): u64 {
    let value: u64 = 0;
    for (let shift = 0; shift < 64 && this.at < this.data.length; shift += 7) {
      const byte = this.data[this.at++];
      value |= u64(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new Error(MALFORMED);
  }

  uint64(): u64 {
    this.expect(VARINT);
    return this.varint();
  }

  uint32(): u32 {
    return u32(this.uint64());
  }

  int64(): i64 {
    return i64(this.uint64());
  }

  sint32(): i32 {
    const zigzag = this.uint32();
    return i32(zigzag >>> 1) ^ -i32(zigzag & 1);
  }

  bool(): bool {
    return this.uint64() !== 0;
  }

  double(): f64 {
    this.expect(FIXED64);
    return load<f64>(this.take(8).dataStart);
  }

  enumeration(): i32 {
    return i32(this.uint64());
  }

  enumerations(into: i32[]): void {
    if (this.wire === VARINT) {
      into.push(this.enumeration());
      return;
    }
    const packed = this.nested();
    while (packed.at < packed.data.length) into.push(i32(packed.varint()));
  }

  bytes(): Uint8Array {
    this.expect(DELIMITED);
    return this.take(this.varint());
  }

  string(): string {
    return fromUtf8(this.bytes());
  }

  nested(): Reader {
    return new Reader(this.bytes());
  }

  entry<V>(into: Map<string, V>): void {
    const entry = this.nested();
    let key = "";
    let value = NO_BYTES;
    while (entry.next()) {
      if (entry.field === 1) key = entry.string();
      else if (entry.field === 2) value = entry.bytes();
      else entry.skip();
    }
    if (isString<V>()) into.set(key, fromUtf8(value));
    else into.set(key, value);
  }
}

/** Each method writes one field, unless that has its default value. */
export class Writer {
  private data: Uint8Array = new Uint8Array(64);
  private length: i32 = 0;

  finish(): Uint8Array {
    return this.data.subarray(0, this.length);
  }

  /** Makes room for more bytes, and returns their address. */
  private extend(count: i32): usize {
    if (this.length + count > this.data.length) {
      const larger = new Uint8Array(2 * (this.length + count));
      larger.set(this.data);
      this.data = larger;
    }
    this.length += count;
    return this.data.dataStart + this.length - count;
  }

  private varint(value: u64): void {
    for (; value >= 0x80; value >>>= 7) store<u8>(this.extend(1), value | 0x80);
    store<u8>(this.extend(1), value);
  }

  private tag(field: i32, wire: i32): void {
    this.varint((field << 3) | wire);
  }

  private delimited(field: i32, value: Uint8Array): void {
    this.tag(field, DELIMITED);
    this.varint(value.length);
    const into = this.extend(value.length);
    memory.copy(into, value.dataStart, value.length);
  }

  uint64(field: i32, value: u64): void {
    if (value === 0) return;
    this.tag(field, VARINT);
    this.varint(value);
  }

  uint32(field: i32, value: u32): void {
    this.uint64(field, value);
  }

  /** Writes a zero too. A negative value is an absent one. */
  optional(field: i32, value: i64): void {
    if (value < 0) return;
    this.tag(field, VARINT);
    this.varint(min<i64>(value, u32.MAX_VALUE));
  }

  int64(field: i32, value: i64): void {
    this.uint64(field, u64(value));
  }

  sint32(field: i32, value: i32): void {
    this.uint32(field, (value << 1) ^ (value >> 31));
  }

  bool(field: i32, value: bool): void {
    this.uint32(field, value ? 1 : 0);
  }

  double(field: i32, value: f64): void {
    if (value === 0) return;
    this.tag(field, FIXED64);
    store<f64>(this.extend(8), value);
  }

  enumeration(field: i32, value: i32): void {
    this.int64(field, value);
  }

  enumerations(field: i32, values: i32[]): void {
    const packed = new Writer();
    for (let i = 0; i < values.length; i++) packed.varint(values[i]);
    this.bytes(field, packed.finish());
  }

  bytes(field: i32, value: Uint8Array): void {
    if (value.length > 0) this.delimited(field, value);
  }

  string(field: i32, value: string): void {
    if (value.length > 0) this.delimited(field, toUtf8(value));
  }

  strings(field: i32, values: string[]): void {
    for (let i = 0; i < values.length; i++) this.delimited(field, toUtf8(values[i]));
  }

  message<T>(field: i32, value: T | null): void {
    if (value !== null) this.delimited(field, encode<T>(value));
  }

  messages<T>(field: i32, values: T[]): void {
    for (let i = 0; i < values.length; i++) this.message<T>(field, values[i]);
  }

  map<V>(field: i32, entries: Map<string, V>): void {
    const keys = entries.keys();
    for (let i = 0; i < keys.length; i++) {
      const entry = new Writer();
      entry.string(1, keys[i]);
      if (isString<V>()) entry.string(2, entries.get(keys[i]));
      else entry.bytes(2, entries.get(keys[i]));
      this.delimited(field, entry.finish());
    }
  }
}

export function encode<T>(message: T): Uint8Array {
  const writer = new Writer();
  message.encode(writer);
  return writer.finish();
}
