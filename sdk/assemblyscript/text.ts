// Text and bytes, and safe uses of text that a client chose.

export function toUtf8(text: string): Uint8Array {
  return Uint8Array.wrap(String.UTF8.encode(text, false, String.UTF8.ErrorMode.REPLACE));
}

/** Does not check the bytes, so compare secrets as bytes, with sameSecret. */
export function fromUtf8(bytes: Uint8Array): string {
  return String.UTF8.decodeUnsafe(bytes.dataStart, bytes.length);
}

/** Compares passwords in a time that does not tell where they differ. */
export function sameSecret(a: Uint8Array, b: Uint8Array): bool {
  let differences = a.length ^ b.length;
  for (let i = 0; i < a.length && i < b.length; i++) differences |= a[i] ^ b[i];
  return differences === 0;
}

/**
 * Reports whether text can be put into a topic filter as exactly one literal
 * level. Check a client ID or user name with it first: a client named "+" would
 * otherwise widen "devices/NAME/#" to every device.
 */
export function validLevel(text: string): bool {
  for (let i = 0; i < text.length; i++) {
    if ("+#/\0".includes(text.charAt(i))) return false;
  }
  return text.length > 0 && !text.startsWith("$");
}
