/* The model's storage: zeroed, taken from the system only where it is touched, and freed at once.
 * Most of it is room for worst cases that never come. */
#ifndef SIM_GPU_HEAP_H
#define SIM_GPU_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it is empty. */
typedef struct gpu_heap {
    struct gpu_heap_region *regions;
    char *next, *end;
    bool failed; /* some call has returned NULL */
} gpu_heap;

void *gpu_heap_take(gpu_heap *heap, size_t count, size_t size);
void gpu_heap_free(gpu_heap *heap);

#endif
