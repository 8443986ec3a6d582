/* Writes one of the property tests' invented traces as a .tpk, for the tests in Python. */
#include "property/invent.h"
#include "util/error.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void stop_on(tpk_status status, const tpk_error *error)
{
    if (status != TPK_OK) {
        fprintf(stderr, "invent: %s\n", error->message);
        exit(1);
    }
}

static void write_record(void *writer, const tpk_record *record)
{
    tpk_error error;
    stop_on(tpk_writer_write(writer, record, &error), &error);
}

static tpk_record_type kind_named(const char *name)
{
    static const char *const names[] = {[TPK_RECORD_GPU_INST] = "gpu",
                                        [TPK_RECORD_PACKET] = "packets",
                                        [TPK_RECORD_NODE] = "nodes",
                                        [TPK_RECORD_CPU_INST] = "instructions",
                                        [TPK_RECORD_THREAD_ACCESS] = "threads"};
    for (size_t kind = 0; kind < TPK_COUNT_OF(names); kind++) {
        if (names[kind] != NULL && strcmp(names[kind], name) == 0) {
            return (tpk_record_type)kind;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4 || kind_named(argv[1]) == 0) {
        fputs("usage: invent gpu|packets|nodes|instructions|threads SEED OUTPUT\n", stderr);
        return 2;
    }
    tpk_writer *writer = NULL;
    tpk_error error;
    stop_on(tpk_writer_open(argv[3], NULL, &writer, &error), &error);
    const rng random = {scramble(strtoull(argv[2], NULL, 10))};
    invent_trace(&(invention){random, false, write_record, writer}, kind_named(argv[1]));
    stop_on(tpk_writer_finish(writer, &error), &error);
    tpk_writer_close(writer);
    return 0;
}
