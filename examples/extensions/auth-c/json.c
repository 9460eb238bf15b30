#include "json.h"

#include "memory.h"

bool same(Text a, Text b) {
  size_t differences = a.length ^ b.length;
  for (size_t i = 0; i < a.length && i < b.length; i++) differences |= (unsigned char)(a.data[i] ^ b.data[i]);
  return differences == 0;
}

// Returns the place of a character in a string, or -1.
static int place(const char *among, char c) {
  for (int i = 0; among[i]; i++) {
    if (among[i] == c) return i;
  }
  return -1;
}

static Text take(Text *from, size_t length) {
  Text taken = {from->data, length < from->length ? length : from->length};
  *from = (Text){from->data + taken.length, from->length - taken.length};
  return taken;
}

static void skip(Text *from, const char *characters) {
  while (from->length && place(characters, from->data[0]) >= 0) take(from, 1);
}

static Text take_value(Text *from) {
  size_t end = 0;
  bool quoted = false;
  for (int depth = 0; end < from->length; end++) {
    char c = from->data[end];
    if (c == '"') quoted = !quoted;
    else if (quoted) end += c == '\\';
    else if (depth == 0 && place(",:}] \t\r\n", c) >= 0) break;
    else depth += (c == '{' || c == '[') - (c == '}' || c == ']');
  }
  return take(from, end);
}

bool json_next(Text *object, Text *key, Text *value) {
  skip(object, " \t\r\n");
  if (!object->length || place("{,", object->data[0]) < 0) return false;
  skip(object, "{, \t\r\n");
  *key = take_value(object);
  skip(object, ": \t\r\n");
  *value = take_value(object);
  return key->length > 0;
}

Text json_get(Text object, Text name) {
  for (Text key, value; json_next(&object, &key, &value);) {
    if (same((Text){key.data + 1, key.length - 2}, name)) return value;
  }
  return (Text){object.data, 0};
}

static unsigned take_hex(Text *from) {
  unsigned code = 0;
  Text digits = take(from, 4);
  for (size_t i = 0; i < digits.length; i++) code = code * 16 + (unsigned)place("0123456789abcdef", digits.data[i] | 0x20);
  return code;
}

// Reads what follows a backslash.
static unsigned take_escape(Text *from) {
  char letter = take(from, 1).data[0];
  int control = place("btn.fr", letter);
  if (letter != 'u') return (unsigned)(control < 0 ? letter : '\b' + control);
  unsigned code = take_hex(from);
  if (code < 0xd800 || code > 0xdbff) return code;
  take(from, 2); // the \u of a surrogate pair's second half
  return 0x10000 + ((code & 0x3ff) << 10) + (take_hex(from) & 0x3ff);
}

static void append_utf8(Text *to, unsigned code) {
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  to->data[to->length++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
  while (more--) to->data[to->length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
}

Text json_text(Text value) {
  Text text = {value.data, 0};
  if (!value.length || place("{[n", value.data[0]) >= 0) return text;
  if (value.data[0] != '"') return value;
  text.data = allocate(value.length);
  for (Text rest = {value.data + 1, value.length - 2}; rest.length;) {
    char c = take(&rest, 1).data[0];
    if (c == '\\') append_utf8(&text, take_escape(&rest));
    else text.data[text.length++] = c;
  }
  return text;
}

Text base64_decode(Text text) {
  Text bytes = {allocate(text.length), 0};
  unsigned bits = 0, count = 0;
  for (size_t i = 0; i < text.length && text.data[i] != '='; i++) {
    bits = bits << 6 | (unsigned)place("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", text.data[i]);
    count += 6;
    if (count >= 8) {
      count -= 8;
      bytes.data[bytes.length++] = (char)(bits >> count);
    }
  }
  return bytes;
}
