/* Seeded traces of every kind, with the odd values that a realistic generator never makes. */
#ifndef TESTS_PROPERTY_INVENT_H
#define TESTS_PROPERTY_INVENT_H

#include "support/random.h"
#include <tracepack.h>

typedef struct invention {
    rng random;
    /* Only what the source tool's own text can say; else anything that the records can. */
    bool fits_text;
    void (*emit)(void *context, const tpk_record *record);
    void *context;
} invention;

/* `kind` is TPK_RECORD_GPU_INST, or what a stream can hold. */
void invent_trace(invention *trace, tpk_record_type kind);

#endif
