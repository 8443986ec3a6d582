#include "policy/registry.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/text.h"

const char *policy_kind_name(tpk_policy_kind kind)
{
    static const char *const names[] = {[TPK_POLICY_REPLACEMENT] = "replacement policy",
                                        [TPK_POLICY_PREFETCHER] = "prefetcher",
                                        [TPK_POLICY_WARP_SCHEDULER] = "warp scheduler",
                                        [TPK_POLICY_DRAM_SCHEDULER] = "DRAM scheduler"};
    return (size_t)kind < TPK_COUNT_OF(names) ? names[kind] : NULL;
}

size_t policy_parameter_count(const tpk_policy *policy)
{
    size_t count = 0;
    while (count < TPK_MAX_PARAMETERS && policy->parameters[count].name != NULL) {
        count++;
    }
    return count;
}

size_t policy_counter_count(const tpk_policy *policy)
{
    size_t count = 0;
    while (count < TPK_MAX_COUNTERS && policy->counters[count].name != NULL) {
        count++;
    }
    return count;
}

/* NULL past the last. */
static const tpk_policy *policy_at(const struct policy_registry *registry, size_t index)
{
    static const tpk_policy *const *const built_in[] = {
        policy_replacements, policy_prefetchers, policy_warp_schedulers, policy_dram_schedulers};
    for (size_t list = 0; list < TPK_COUNT_OF(built_in); list++) {
        for (const tpk_policy *const *policy = built_in[list]; *policy != NULL; policy++) {
            if (index-- == 0) {
                return *policy;
            }
        }
    }
    if (registry == NULL || index >= registry->policies.size / sizeof(tpk_policy *)) {
        return NULL;
    }
    return ((const tpk_policy **)registry->policies.data)[index];
}

/* Letter case does not count, and '_' is '-'. */
static bool spells(const char *text, size_t length, const char *name)
{
    size_t at = 0;
    while (at < length &&
           (tolower((unsigned char)text[at]) == tolower((unsigned char)name[at]) ||
            (text[at] == '_' && name[at] == '-') || (text[at] == '-' && name[at] == '_'))) {
        at++;
    }
    return at == length && name[at] == '\0';
}

const tpk_policy *policy_find(const struct policy_registry *registry, tpk_policy_kind kind,
                              const char *name, size_t length)
{
    const tpk_policy *policy = NULL;
    for (size_t index = 0; (policy = policy_at(registry, index)) != NULL; index++) {
        if (policy->kind == kind && spells(name, length, policy->name)) {
            break;
        }
    }
    return policy;
}

static void add_to_list(tpk_error *error, size_t position, const char *name)
{
    const size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s%s",
             position == 0 ? " " : ", ", name);
}

static tpk_status fail_unknown_policy(const struct policy_registry *registry, tpk_policy_kind kind,
                                      const char *name, int length, tpk_error *error)
{
    tpk_set_error(error, TPK_ERROR_USAGE, "no %s is called '%.*s'; there are",
                  policy_kind_name(kind), length, name);
    const tpk_policy *policy = NULL;
    for (size_t index = 0, listed = 0; (policy = policy_at(registry, index)) != NULL; index++) {
        if (policy->kind == kind) {
            add_to_list(error, listed++, policy->name);
        }
    }
    return TPK_ERROR_USAGE;
}

/* Takes one key=value of `length` bytes. */
static tpk_status set_parameter(struct policy_choice *choice, const char *text, size_t length,
                                tpk_error *error)
{
    const tpk_policy *policy = choice->policy;
    const size_t count = policy_parameter_count(policy);
    const size_t key_length = strcspn(text, "= ,:");
    size_t index = 0;
    while (index < count && !spells(text, key_length, policy->parameters[index].name)) {
        index++;
    }
    if (index == count) {
        tpk_set_error(error, TPK_ERROR_USAGE, "%s has no parameter '%.*s'; it has%s", policy->name,
                      (int)key_length, text, count == 0 ? " none" : "");
        for (index = 0; index < count; index++) {
            add_to_list(error, index, policy->parameters[index].name);
        }
        return TPK_ERROR_USAGE;
    }
    const tpk_parameter *parameter = &policy->parameters[index];
    const char *equals = text + key_length + strspn(text + key_length, " ");
    char *end = NULL;
    errno = 0;
    const int64_t value = *equals == '=' ? strtoll(equals + 1, &end, 10) : 0;
    if (end == NULL || end == equals + 1 || end + strspn(end, " ") != text + length || errno != 0 ||
        value < parameter->minimum || value > parameter->maximum) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "'%.*s': %s of %s takes a whole number from %" PRId64 " to %" PRId64,
                        (int)length, text, parameter->name, policy->name, parameter->minimum,
                        parameter->maximum);
    }
    choice->parameters[index] = value;
    return TPK_OK;
}

tpk_status policy_choose(const struct policy_registry *registry, tpk_policy_kind kind,
                         const char *text, struct policy_choice *choice, tpk_error *error)
{
    size_t length = strcspn(text, ":");
    *choice = (struct policy_choice){.policy = policy_find(registry, kind, text, length)};
    if (choice->policy == NULL) {
        return fail_unknown_policy(registry, kind, text, (int)length, error);
    }
    for (size_t index = 0; index < TPK_MAX_PARAMETERS; index++) {
        choice->parameters[index] = choice->policy->parameters[index].initial;
    }
    for (text += length; *text != '\0'; text += length) {
        text += 1 + strspn(text + 1, " ");
        length = strcspn(text, ",:");
        TPK_TRY(set_parameter(choice, text, length, error));
    }
    return TPK_OK;
}

static const char *or_nothing(const char *text)
{
    return text != NULL ? text : "";
}

static void describe(const tpk_policy *policy, tpk_buffer *text)
{
    tpk_put_format(text, "  %-22s %s\n", policy->name, or_nothing(policy->description));
    for (size_t index = 0; index < policy_parameter_count(policy); index++) {
        const tpk_parameter *parameter = &policy->parameters[index];
        tpk_put_format(text, "      %s=%" PRId64 " (%" PRId64 " to %" PRId64 "): %s\n",
                       parameter->name, parameter->initial, parameter->minimum, parameter->maximum,
                       or_nothing(parameter->description));
    }
    for (size_t index = 0; index < policy_counter_count(policy); index++) {
        tpk_put_format(text, "      counts %s: %s\n", policy->counters[index].name,
                       or_nothing(policy->counters[index].description));
    }
}

void policy_describe_all(const struct policy_registry *registry, tpk_buffer *text)
{
    for (tpk_policy_kind kind = TPK_POLICY_REPLACEMENT; policy_kind_name(kind) != NULL; kind++) {
        tpk_put_format(text, "%s%s:\n", kind == TPK_POLICY_REPLACEMENT ? "" : "\n",
                       policy_kind_name(kind));
        const tpk_policy *policy = NULL;
        for (size_t index = 0; (policy = policy_at(registry, index)) != NULL; index++) {
            if (policy->kind == kind) {
                describe(policy, text);
            }
        }
    }
}
