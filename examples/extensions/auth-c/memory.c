#include "memory.h"

enum { PAGE = 65536 };

// The linker's name for where free memory starts.
extern char heap_base __asm__("__heap_base");

static char *kept = &heap_base, *unused = &heap_base;

char *allocate(size_t length) {
  size_t pages = ((size_t)unused + length) / PAGE + 1, have = __builtin_wasm_memory_size(0);
  if (pages > have && __builtin_wasm_memory_grow(0, pages - have) == (size_t)-1) __builtin_trap();
  unused += length;
  return unused - length;
}

void release(void) { unused = kept; }

void keep(void) { kept = unused; }
