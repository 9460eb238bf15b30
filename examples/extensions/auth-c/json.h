// Just enough to read the broker's JSON, which is always valid, with no C library.
#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stddef.h>

// A run of bytes. It has no terminator.
typedef struct {
  char *data;
  size_t length;
} Text;

#define TEXT(literal) ((Text){(char[]){literal}, sizeof(literal) - 1})

// Compares in a time that does not tell where two secrets differ.
bool same(Text a, Text b);

// Takes the first member off a JSON object, or returns false if there is none.
// The key comes with its quotes.
bool json_next(Text *object, Text *key, Text *value);

// Returns the value under a key that needs no escapes. It is empty if absent.
Text json_get(Text object, Text name);

// Decodes a string. A number or a boolean is its own text, and all else is empty.
Text json_text(Text value);

// Decodes the text of a bytes field.
Text base64_decode(Text text);

#endif
