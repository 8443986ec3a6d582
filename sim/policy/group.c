#include "policy/group.h"

#include <stdio.h>
#include <stdlib.h>

/* One spare byte tells a size of 0 from a failure. */
static void *zeroed(size_t count, size_t size)
{
    return size == 0 ? calloc(1, 1) : calloc(count, size);
}

tpk_status policy_group_start(struct policy_group *group, const struct policy_choice *choice,
                              size_t count, uint32_t line_bytes, tpk_error *error)
{
    const tpk_policy *policy = choice->policy;
    group->members = calloc(count + 1, sizeof *group->members);
    if (group->members == NULL) {
        return tpk_fail_memory(error);
    }
    for (group->count = 0; group->count < count; group->count++) {
        struct policy_instance *member = &group->members[group->count];
        member->policy = policy;
        member->group = group;
        member->self.number = (uint32_t)group->count;
        member->self.line_bytes = line_bytes;
        memcpy(member->self.parameters, choice->parameters, sizeof choice->parameters);
        member->self.state = zeroed(1, policy->state_size);
        if (member->self.state == NULL) {
            return tpk_fail_memory(error);
        }
        const char *refusal = policy->start != NULL ? policy->start(&member->self) : NULL;
        if (refusal != NULL) {
            free(member->self.state);
            return tpk_fail(error, TPK_ERROR_USAGE, "the %s %s cannot start: %s",
                            policy_kind_name(policy->kind), policy->name, refusal);
        }
    }
    return TPK_OK;
}

void policy_group_free(struct policy_group *group)
{
    for (size_t index = 0; index < group->count; index++) {
        struct policy_instance *member = &group->members[index];
        if (member->policy->stop != NULL) {
            member->policy->stop(&member->self);
        }
        free(member->self.state);
        free(member->self.set_state);
        free(member->self.line_state);
    }
    free(group->members);
    group->members = NULL;
    group->count = 0;
}

void policy_group_register(struct policy_group *group, struct stats_registry *stats,
                           const char *prefix)
{
    if (group->count == 0) {
        return;
    }
    const tpk_policy *policy = group->members->policy;
    for (size_t index = 0; index < policy_counter_count(policy); index++) {
        const tpk_counter *counter = &policy->counters[index];
        snprintf(group->counter_names[index], STATS_NAME_SIZE, "%s_%s", prefix, counter->name);
        stats_add(stats, &(struct stats_spec){
                             .kind = group->count == 1 ? STATS_SCALAR : STATS_VECTOR,
                             .name = group->counter_names[index],
                             .unit = "Count",
                             .description = counter->description ? counter->description : "",
                             .counters = &group->members->self.counters[index],
                             .length = group->count,
                             .stride = sizeof *group->members,
                         });
    }
}

bool policy_set_geometry(struct policy_instance *instance, uint32_t sets, uint32_t ways)
{
    tpk_instance *self = &instance->self;
    free(self->set_state);
    free(self->line_state);
    self->sets = sets;
    self->ways = ways;
    self->set_state = zeroed(sets, instance->policy->set_state_size);
    self->line_state = zeroed((size_t)sets * ways, instance->policy->line_state_size);
    if (self->set_state == NULL || self->line_state == NULL) {
        policy_fault(instance, "needs more memory than there is");
        return false;
    }
    return true;
}

void policy_fault(struct policy_instance *instance, const char *format, ...)
{
    if (instance->fault[0] == '\0') {
        TPK_FORMAT_ARGUMENTS(instance->fault, sizeof instance->fault, format);
        atomic_store(&instance->group->has_fault, true);
    }
}

tpk_status policy_group_check(const struct policy_group *group, tpk_error *error)
{
    if (!atomic_load(&group->has_fault)) {
        return TPK_OK;
    }
    const struct policy_instance *member = group->members;
    while (member->fault[0] == '\0') {
        member++;
    }
    return tpk_fail(error, TPK_ERROR_INPUT, "the %s %s %s", policy_kind_name(member->policy->kind),
                    member->policy->name, member->fault);
}
