// Weir's WASM ABI, version 1.
#ifndef WEIR_H
#define WEIR_H

#include <stddef.h>

#define WEIR_IMPORT(name) __attribute__((import_module("weir"), import_name(name)))
#define WEIR_EXPORT(name) __attribute__((export_name(name)))

// Values of Call in sdk.proto, which has the rest and their messages.
enum { CALL_INIT = 1, CALL_CLOSE = 2, CALL_AUTHENTICATE = 3 };

// Copies the pending input: the request, or the result of the last weir_call.
WEIR_IMPORT("read") void weir_read(void *into, size_t length);
// Appends to the output.
WEIR_IMPORT("write") void weir_write(const void *from, size_t length);
// Levels: -4 debug, 0 info, 4 warning, 8 error.
WEIR_IMPORT("log") void weir_log(int level, const void *from, size_t length);
// Asks a host service. n >= 0: a response of n bytes is pending. n < 0: an
// error's text of -n-1 bytes is pending.
WEIR_IMPORT("call") int weir_call(int op, const void *from, size_t length);

// Picks the ABI's version, and protobuf's JSON form as the encoding.
WEIR_EXPORT("weir_abi_1_json") void weir_abi_1_json(void);
// Answers a call whose request is pending. It returns 0 if what it wrote is the
// response, and anything else if that is an error's text.
WEIR_EXPORT("handle") int handle(int op, size_t length);

#endif
