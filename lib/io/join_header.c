#include "io/join_header.h"

#include "util/error.h"
#include "util/hash.h"
#include <inttypes.h>
#include <stdio.h>
#include <tracepack/fields.h>

#define REQUESTOR "requestor "

static uint64_t hash_of(const char *text)
{
    return tpk_hash(text, strlen(text), 0);
}

static const char *keep(tpk_joined_header *header, const char *text)
{
    const char *kept = text != NULL ? tpk_arena_text(&header->text, text, strlen(text)) : NULL;
    header->properties.failed |= text != NULL && kept == NULL;
    return kept;
}

static bool names_requestor(const tpk_property *property, uint64_t *id)
{
    return tpk_names_requestor(property, id) && *id < UINT32_MAX;
}

static bool add_property(tpk_joined_header *header, const tpk_property *property)
{
    const tpk_property kept = {keep(header, property->key), keep(header, property->value)};
    uint64_t id = 0;
    tpk_put_bytes(&header->properties, &kept, sizeof kept);
    header->stream.properties = (const tpk_property *)header->properties.data;
    header->stream.property_count = header->properties.size / sizeof kept;
    return !header->properties.failed &&
           tpk_map_put(&header->places, hash_of(property->key), header->stream.property_count) &&
           (!names_requestor(property, &id) ||
            tpk_map_put(&header->requestor_ids, hash_of(property->value), id + 1));
}

/* Of two values for a key the first holds, unless they are requestors' names. */
static bool merge_property(tpk_joined_header *header, const tpk_property *property,
                           tpk_map *renumbered)
{
    const uint64_t place = tpk_map_get(&header->places, hash_of(property->key));
    if (place == 0) {
        return add_property(header, property);
    }
    const char *earlier = header->stream.properties[place - 1].value;
    uint64_t id = 0;
    if (!names_requestor(property, &id) || earlier == NULL ||
        strcmp(earlier, property->value) == 0) {
        return true;
    }
    const uint64_t known = tpk_map_get(&header->requestor_ids, hash_of(property->value));
    const uint64_t new_id = known > 0 ? known - 1 : header->next_requestor++;
    char key[sizeof REQUESTOR + 20];
    (void)snprintf(key, sizeof key, REQUESTOR "%" PRIu64, new_id);
    return tpk_map_put(renumbered, id, new_id + 1) &&
           (known > 0 || add_property(header, &(tpk_property){key, property->value}));
}

static tpk_status check_alike(const tpk_stream *first, const tpk_stream *other, tpk_error *error)
{
    if (other->holds != first->holds) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "its %s records cannot be joined to the %s records before it; convert the "
                        "inputs to one format first",
                        tpk_record_name(other->holds), tpk_record_name(first->holds));
    }
    /* An event's code and layout mean something only in the format that the stream names. */
    if (first->holds == TPK_RECORD_EVENT && first->name != NULL && other->name != NULL &&
        strcmp(first->name, other->name) != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "this %s trace cannot be joined to the %s trace before it; convert the "
                        "inputs to one format first",
                        other->name, first->name);
    }
    if (other->tick_frequency != first->tick_frequency && other->tick_frequency != 0 &&
        first->tick_frequency != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "it has %" PRIu64 " ticks in a second, and the input before it %" PRIu64,
                        other->tick_frequency, first->tick_frequency);
    }
    return TPK_OK;
}

tpk_status tpk_joined_header_add(tpk_joined_header *header, const tpk_stream *stream,
                                 tpk_map *renumbered, tpk_error *error)
{
    tpk_stream *joined = &header->stream;
    const bool is_first = joined->holds == 0;
    if (is_first) {
        *joined = (tpk_stream){.holds = stream->holds, .name = keep(header, stream->name)};
    }
    TPK_TRY(check_alike(joined, stream, error));
    const tpk_stream before = *joined;
    joined->tick_frequency =
        stream->tick_frequency != 0 ? stream->tick_frequency : before.tick_frequency;
    joined->window_size =
        stream->window_size > before.window_size ? stream->window_size : before.window_size;
    for (size_t i = 0; i < stream->property_count; i++) {
        uint64_t id = 0;
        if (names_requestor(&stream->properties[i], &id) && id >= header->next_requestor) {
            header->next_requestor = id + 1;
        }
    }
    for (size_t i = 0; i < stream->property_count; i++) {
        const tpk_property *property = &stream->properties[i];
        if (!(is_first ? add_property(header, property)
                       : merge_property(header, property, renumbered))) {
            return tpk_fail_memory(error);
        }
    }
    const tpk_bytes encoded = stream->source_header;
    if (is_first && encoded.size > 0) {
        const char *kept = tpk_arena_text(&header->text, encoded.data, encoded.size);
        header->properties.failed |= kept == NULL;
        joined->source_header = (tpk_bytes){(const uint8_t *)kept, encoded.size};
    } else if (joined->property_count != before.property_count ||
               joined->tick_frequency != before.tick_frequency ||
               joined->window_size != before.window_size) {
        joined->source_header = (tpk_bytes){0}; /* the first input's says less */
    }
    return header->properties.failed ? tpk_fail_memory(error) : TPK_OK;
}

void tpk_joined_header_free(tpk_joined_header *header)
{
    tpk_buffer_free(&header->properties);
    tpk_map_free(&header->places);
    tpk_map_free(&header->requestor_ids);
    tpk_arena_free(&header->text);
}
