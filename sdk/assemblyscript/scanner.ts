/** Reads the tokens of JSON. */
export class Scanner {
  private at: i32 = 0;

  constructor(
    private text: string,
    private name: string,
  ) {}

  fail(): void {
    throw new Error(`${this.name}: not JSON at character ${this.at + 1}`);
  }

  /** The next character but for white space, or "" at the end. */
  peek(): string {
    this.at = span(this.text, this.at, " \t\r\n");
    return this.text.charAt(this.at);
  }

  accept(token: string): bool {
    if (this.peek() !== token) return false;
    this.at++;
    return true;
  }

  expect(token: string): void {
    if (!this.accept(token)) this.fail();
  }

  /** Reports whether a list or a section has another item. */
  more(first: bool, end: string): bool {
    if (this.accept(end)) return false;
    if (!first) this.expect(",");
    return true;
  }

  /** A number, true, false or null, as it is written. */
  literal(): string {
    const end = span(this.text, this.at, "0123456789+-.Etruefalsn");
    const word = this.text.substring(this.at, end);
    if (word !== "true" && word !== "false" && word !== "null" && !isNumber(word)) this.fail();
    // Only a number in quotes may have leading zeros.
    const start = word.startsWith("-") ? 1 : 0;
    if (word.charAt(start) === "0" && digits(word, start) > start + 1) this.fail();
    this.at = end;
    return word;
  }

  string(): string {
    this.expect('"');
    const codes: i32[] = [];
    for (; this.text.charAt(this.at) !== '"'; this.at++) {
      const code = this.text.charCodeAt(this.at);
      if (code < 0x20) this.fail();
      codes.push(code === 0x5c ? this.escape() : code);
    }
    this.at++;
    return String.fromCharCodes(codes);
  }

  private escape(): i32 {
    const letter = this.text.charAt(++this.at);
    if (letter === "u") {
      const digits = this.text.substr(this.at + 1, 4);
      if (span(digits, 0, "0123456789abcdefABCDEF") !== 4) this.fail();
      this.at += 4;
      return i32.parse(digits, 16);
    }
    const index = '"\\/bfnrt'.indexOf(letter);
    if (letter === "" || index < 0) this.fail();
    return '"\\/\b\f\n\r\t'.charCodeAt(index);
  }
}

/** Returns where a run of some characters ends. */
function span(text: string, from: i32, characters: string): i32 {
  while (from < text.length && characters.includes(text.charAt(from))) from++;
  return from;
}

/** Returns where the digits end, or a place beyond the text if there are none. */
function digits(text: string, from: i32): i32 {
  const end = span(text, from, "0123456789");
  return end > from ? end : text.length + 1;
}

export function isNumber(text: string): bool {
  let at = digits(text, text.startsWith("-") ? 1 : 0);
  if (text.charAt(at) === ".") at = digits(text, at + 1);
  if (text.charAt(at) === "e" || text.charAt(at) === "E") at = digits(text, min(span(text, at + 1, "+-"), at + 2));
  return at === text.length;
}
