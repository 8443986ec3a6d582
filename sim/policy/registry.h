/* The policies that a run can name: those built in, and those of its plug-ins. */
#ifndef SIM_POLICY_REGISTRY_H
#define SIM_POLICY_REGISTRY_H

#include <tracepack/policy.h>

#include "util/buffer.h"

/* Zeroed, it has the built-in policies. Runs on any thread may share it once it is loaded. */
struct policy_registry {
    tpk_buffer policies;  /* of plug-ins, as pointers */
    tpk_buffer libraries; /* the handles of dlopen() */
};

/* Loads a plug-in; a second time changes nothing. After a failure the registry is as it was. */
tpk_status policy_registry_load(struct policy_registry *registry, const char *path,
                                tpk_error *error);

/* Unloads the plug-ins. Their names, those of their counters too, are gone after this. */
void policy_registry_free(struct policy_registry *registry);

/* From here on, a NULL registry has the built-in policies. */

/* The policy of a kind whose name is the `length` bytes at `name`, or NULL. */
const tpk_policy *policy_find(const struct policy_registry *registry, tpk_policy_kind kind,
                              const char *name, size_t length);

struct policy_choice {
    const tpk_policy *policy;
    int64_t parameters[TPK_MAX_PARAMETERS];
};

/* Reads NAME or NAME:key=value,... in any letter case. A colon may stand for a comma. The error
 * lists what could have been written, and does not name the option. */
tpk_status policy_choose(const struct policy_registry *registry, tpk_policy_kind kind,
                         const char *text, struct policy_choice *choice, tpk_error *error);

/* "replacement policy", "prefetcher" and so on; NULL for no kind. */
const char *policy_kind_name(tpk_policy_kind kind);

size_t policy_parameter_count(const tpk_policy *policy);
size_t policy_counter_count(const tpk_policy *policy);

/* Appends a listing of every policy, with its parameters and counters, for people. */
void policy_describe_all(const struct policy_registry *registry, tpk_buffer *text);

/* Each folder lists its own. They end with NULL. */
extern const tpk_policy *const policy_replacements[];
extern const tpk_policy *const policy_prefetchers[];
extern const tpk_policy *const policy_warp_schedulers[];
extern const tpk_policy *const policy_dram_schedulers[];

#endif
