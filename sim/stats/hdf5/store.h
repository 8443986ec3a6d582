/* An HDF5 file of datasets that grow by rows. It has no name until it is copied to an output. A
 * failed call is remembered, and later calls do nothing. */
#ifndef SIM_STATS_HDF5_STORE_H
#define SIM_STATS_HDF5_STORE_H

#include <tracepack/output.h>

#include "stats/hdf5/library.h"

enum hdf5_type { HDF5_DOUBLE, HDF5_UNSIGNED, HDF5_STRING };

struct hdf5_store {
    struct hdf5_library api;
    const char *name; /* for messages */
    int descriptor;
    hid_t file;
    hid_t with_groups; /* a link property that creates the groups of a path */
    hid_t string;
    hsize_t chunking;
    bool failed;
    int cause; /* errno at that time */
};

struct hdf5_dataset {
    hid_t id;
    enum hdf5_type type;
    int rank;
    hsize_t shape[3]; /* the first is the rows so far */
};

/* `pattern` is for mkstemp(). Close the store even after a failure. */
tpk_status hdf5_open(struct hdf5_store *store, const char *name, char *pattern, hsize_t chunking,
                     tpk_error *error);
void hdf5_close(struct hdf5_store *store);

/* Sets dataset->id, from its other members. */
void hdf5_create(struct hdf5_store *store, const char *path, struct hdf5_dataset *dataset);
/* Each element of `data` is a double, a uint64_t or a const char *. */
void hdf5_append(struct hdf5_store *store, struct hdf5_dataset *dataset, const void *data,
                 size_t rows);
void hdf5_release(struct hdf5_store *store, struct hdf5_dataset *dataset);

/* Attributes as gem5 writes them: one string of fixed length, or many of any length. */
void hdf5_set_text(struct hdf5_store *store, hid_t object, const char *name, const char *text);
void hdf5_set_texts(struct hdf5_store *store, hid_t object, const char *name,
                    const char *const *texts, size_t count);

tpk_status hdf5_check(const struct hdf5_store *store, tpk_error *error);

/* Every dataset must have been released. */
tpk_status hdf5_finish(struct hdf5_store *store, tpk_output *output, tpk_error *error);

#endif
