// AssemblyScript's library has no JSON, and an extension's configuration is JSON.

import { isNumber, Scanner } from "./scanner";

const MAX_DEPTH = 64;

enum Kind {
  Absent,
  Scalar,
  List,
  Section,
}

/**
 * A JSON value. Asking for the wrong type throws an error that names the key, and
 * never quotes the value, which may be a secret.
 *
 * Configured values come from YAML and from variables, so the password 1234 is
 * text too, "8" a number, and one value a list. Null is the same as no value.
 */
export class Json {
  private kind: Kind = Kind.Absent;
  private scalar: string = "";
  private items: Json[] = [];
  private members: Map<string, Json> = new Map<string, Json>();

  private constructor(
    /** Where the value is, such as "config.users.pump". */
    readonly key: string,
  ) {}

  /** Throws unless text is JSON, up to 64 levels deep. Errors call it name. */
  static parse(text: string, name: string): Json {
    const scanner = new Scanner(text, name);
    const value = Json.read(scanner, name, 0);
    if (scanner.peek() !== "") scanner.fail();
    return value;
  }

  /** Returns text as a JSON string. */
  static quote(text: string): string {
    const parts = text.split("").map<string>((c: string): string => {
      const code = c.charCodeAt(0);
      if (code < 0x20) return `\\u${code.toString(16).padStart(4, "0")}`;
      return c === '"' || c === "\\" ? `\\${c}` : c;
    });
    return `"${parts.join("")}"`;
  }

  private static read(from: Scanner, key: string, depth: i32): Json {
    if (depth > MAX_DEPTH) from.fail();
    const value = new Json(key);
    if (from.accept("{")) {
      value.kind = Kind.Section;
      for (let first = true; from.more(first, "}"); first = false) {
        const name = from.string();
        from.expect(":");
        value.members.set(name, Json.read(from, `${key}.${name}`, depth + 1));
      }
    } else if (from.accept("[")) {
      value.kind = Kind.List;
      for (let i = 0; from.more(i === 0, "]"); i++) value.items.push(Json.read(from, `${key}[${i}]`, depth + 1));
    } else {
      const quoted = from.peek() === '"';
      value.scalar = quoted ? from.string() : from.literal();
      if (quoted || value.scalar !== "null") value.kind = Kind.Scalar;
    }
    return value;
  }

  get isAbsent(): bool {
    return this.kind === Kind.Absent;
  }

  /** The keys of a section. */
  keys(): string[] {
    if (this.kind === Kind.Scalar || this.kind === Kind.List) this.fail("must hold keys, not a value or a list");
    return this.members.keys();
  }

  /** Throws if a section has any other key, so that a misspelt one is noticed. */
  only(known: string[]): Json {
    const keys = this.keys();
    for (let i = 0; i < keys.length; i++) {
      if (!known.includes(keys[i])) this.fail(`unknown key "${keys[i]}"; the keys here are: ${known.join(", ")}`);
    }
    return this;
  }

  /** A section's value, which may be absent. */
  get(name: string): Json {
    if (this.kind !== Kind.Section) this.keys();
    return this.members.has(name) ? this.members.get(name) : new Json(`${this.key}.${name}`);
  }

  list(): Json[] {
    return this.kind === Kind.List || this.isAbsent ? this.items : [this];
  }

  text(otherwise: string = ""): string {
    if (this.isAbsent) return otherwise;
    if (this.kind !== Kind.Scalar) this.fail("takes one value, not a list or a section");
    return this.scalar;
  }

  number(otherwise: f64 = 0): f64 {
    if (this.isAbsent) return otherwise;
    if (!isNumber(this.text())) this.fail("must be a number");
    return parseFloat(this.scalar);
  }

  bool(otherwise: bool = false): bool {
    if (this.isAbsent) return otherwise;
    if (this.text() !== "true" && this.scalar !== "false") this.fail("must be true or false");
    return this.scalar === "true";
  }

  /** Throws an error about this value. */
  fail(problem: string): void {
    throw new Error(`${this.key}: ${problem}`);
  }
}
