// Memory for one call at a time, in place of malloc.
#ifndef MEMORY_H
#define MEMORY_H

#include <stddef.h>

// Returns bytes that last until release. It traps at the broker's memory cap.
char *allocate(size_t length);

// Frees all that was allocated since the last keep.
void release(void);

// Keeps all that was allocated so far, for good.
void keep(void);

#endif
