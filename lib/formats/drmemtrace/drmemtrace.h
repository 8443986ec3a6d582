/* DynamoRIO's drmemtrace: a file for each thread, made of entries of a type, a size and a value.
 * The numbers are those of its trace_entry.h. */
#ifndef TPK_FORMATS_DRMEMTRACE_H
#define TPK_FORMATS_DRMEMTRACE_H

#include "formats/events.h"
#include "util/map.h"

typedef struct __attribute__((packed)) tpk_dr_entry {
    uint16_t type, size;
    uint64_t value;
} tpk_dr_entry;

enum {
    DR_INSTR = 10,
    DR_CONDITIONAL = 13, /* later versions say which way it went, with the two types below */
    DR_BUNDLE = 17,
    DR_THREAD = 22,
    DR_THREAD_EXIT = 23,
    DR_PID = 24,
    DR_HEADER = 25,
    DR_FOOTER = 26,
    DR_MARKER = 28,
    DR_NO_FETCH = 29,
    DR_ENCODING = 47,
    DR_TAKEN = 48,
    DR_UNTAKEN = 49,
    DR_TYPES = 64 /* leaves room for some that are yet to come */
};

/* A marker's type is in its entry's size. */
enum {
    DR_TIMESTAMP = 2,
    DR_CPU = 3,
    DR_FILE_TYPE = 9,
    DR_LINE_SIZE = 10,
    DR_VERSION = 12,
    DR_PAGE_SIZE = 18,
    DR_CHUNK_FOOTER = 21,
    DR_BRANCH_TARGET = 29,
    DR_MARKERS = TPK_CODE_LINE - TPK_CODE_DR_MARKER
};

/* The stream's properties, from which a slice gets the header that it lacks. */
#define DR_VERSION_KEY "version"
#define DR_FILE_TYPE_KEY "file type"
#define DR_PROCESS_KEY "process"
#define DR_SIDE_FILES_KEY "side files, not kept"
#define DR_ONE_FILE_KEY "one file" /* all threads are in it */

/* A file gives an instruction's encoding once in each chunk, and an event always has it. These bits
 * of its layout say where the file did otherwise. */
enum { DR_ENCODING_REPEATED = 1, DR_ENCODING_OMITTED = 2 };

typedef struct tpk_dr_encoding {
    uint8_t bytes[TPK_MAX_EVENT_ENCODING];
    uint64_t pc;
    uint8_t size;
    bool is_latest; /* at its pc */
} tpk_dr_encoding;

/* The latest encoding at each pc. As in DynamoRIO's own reader, threads share them. */
typedef struct tpk_dr_encodings {
    tpk_map numbers; /* by pc, from 1 */
    tpk_buffer list;
} tpk_dr_encodings;

/* The number of the pc's encoding, after making that `given` if it is not empty. 0 if the pc has
 * none, or the list has failed. */
uint64_t tpk_dr_number_encoding(tpk_dr_encodings *known, uint64_t pc, tpk_bytes given);

static inline const tpk_dr_encoding *tpk_dr_encoding_at(const tpk_dr_encodings *known,
                                                        uint64_t number)
{
    return (const tpk_dr_encoding *)known->list.data + (number - 1);
}

/* Adds a number to the set of those that a chunk has had. False if it was there. */
bool tpk_dr_is_first_use(tpk_buffer *used, uint64_t number);

void tpk_dr_encodings_free(tpk_dr_encodings *known);

/* What the entries of one file have said so far. */
typedef struct tpk_dr_thread {
    tpk_event blank; /* with the thread's id and time, and nothing else */
    uint64_t pc;
    uint64_t encoding; /* the number of the last instruction's */
    uint32_t has_pc;
    bool follows_switches; /* its id changes with each DR_THREAD */
    tpk_buffer used_encodings;
} tpk_dr_thread;

/* The most entries in one event: an encoding's two, a branch target and the instruction. */
enum { DR_EVENT_ENTRIES = 4 };

static inline bool tpk_dr_ends_turn(const tpk_dr_entry *entry, uint64_t turn_end)
{
    return entry->type == DR_MARKER && entry->size == DR_TIMESTAMP && entry->value > turn_end;
}

/* Adds events to the batch from up to `count` entries, and returns how many it took. It stops
 * before an entry that it cannot read, and before a timestamp after `turn_end`. Unless the entries
 * end the file, it leaves some for the next call. The events point into `known`, which must have
 * room for a batch of new encodings. */
size_t tpk_dr_take_events(tpk_dr_encodings *known, tpk_dr_thread *thread,
                          const tpk_dr_entry *entries, size_t count, bool ends_file,
                          uint64_t turn_end, tpk_event_source *batch);

/* The names in a folder, or in its folder "trace", in order. */
typedef struct tpk_dr_folder {
    char *path;
    char **names; /* first those of threads' files */
    size_t count, thread_count;
} tpk_dr_folder;

bool tpk_dr_names_a_thread(const char *name);

/* False if it cannot be read. Either way it must be freed. */
bool tpk_dr_list_folder(const char *path, tpk_dr_folder *folder);
void tpk_dr_folder_free(tpk_dr_folder *folder);

bool tpk_dr_recognize(const tpk_input *input);
tpk_status tpk_dr_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                            tpk_error *error);

#endif
