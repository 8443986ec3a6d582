#include "formats/gem5/settings.h"
#include "io/format.h"
#include "util/error.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *const tpk_gem5_setting_names[] = {"gem5-version", "tick-frequency", "window-size",
                                              "columns",      "map-u",          NULL};

typedef struct column_name {
    char name[12];
    uint8_t column;
    uint8_t packet_place, node_place; /* from 1; 0 if that form has no such column */
} column_name;

static const column_name column_names[] = {{"pkt_id", TPK_COLUMN_REQUIRED, 1, 0},
                                           {"id", TPK_COLUMN_REQUIRED, 1, 0},
                                           {"cmd", TPK_COLUMN_REQUIRED, 2, 0},
                                           {"command", TPK_COLUMN_REQUIRED, 2, 0},
                                           {"seq_num", TPK_COLUMN_REQUIRED, 0, 1},
                                           {"seq", TPK_COLUMN_REQUIRED, 0, 1},
                                           {"weight", TPK_COLUMN_WEIGHT, 0, 3},
                                           {"type", TPK_COLUMN_REQUIRED, 2, 4},
                                           {"load", TPK_COLUMN_REQUIRED, 0, 4},
                                           {"store", TPK_COLUMN_REQUIRED, 0, 5},
                                           {"addr", TPK_COLUMN_ADDRESS, 3, 6},
                                           {"address", TPK_COLUMN_ADDRESS, 3, 6},
                                           {"p_addr", TPK_COLUMN_ADDRESS, 3, 6},
                                           {"size", TPK_COLUMN_SIZE, 4, 7},
                                           {"flags", TPK_COLUMN_FLAGS, 5, 8},
                                           {"tick", TPK_COLUMN_REQUIRED, 6, 0},
                                           {"pc", TPK_COLUMN_PC, 7, 2},
                                           {"comp_delay", TPK_COLUMN_REQUIRED, 0, 9},
                                           {"delay", TPK_COLUMN_REQUIRED, 0, 9},
                                           {"rob_dep", TPK_COLUMN_REQUIRED, 0, 10},
                                           {"rob", TPK_COLUMN_REQUIRED, 0, 10},
                                           {"reg_dep", TPK_COLUMN_REQUIRED, 0, 11},
                                           {"reg", TPK_COLUMN_REQUIRED, 0, 11}};

static const column_name *find_column(const char *word, size_t size)
{
    for (size_t i = 0; i < TPK_COUNT_OF(column_names); i++) {
        const char *name = column_names[i].name;
        if (strlen(name) == size && strncasecmp(name, word, size) == 0) {
            return &column_names[i];
        }
    }
    return NULL;
}

static void add_column(tpk_gem5_columns *columns, const column_name *found, unsigned *node_place)
{
    columns->known_count++;
    columns->named |= found->column;
    columns->fits_nodes &= found->node_place > *node_place;
    *node_place = found->node_place;
    if (found->packet_place > 0 && columns->places[found->packet_place - 1] == 0) {
        columns->places[found->packet_place - 1] = (uint8_t)columns->count;
    } else {
        columns->fits_packets = false;
    }
}

tpk_gem5_columns tpk_gem5_columns_parse(const char *text, size_t size)
{
    tpk_gem5_columns columns = {.fits_packets = true, .fits_nodes = true};
    unsigned node_place = 0;
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && (isalnum((unsigned char)text[end]) || text[end] == '_')) {
            end++;
        }
        const column_name *found = find_column(text + start, end - start);
        columns.count += end > start;
        if (found != NULL) {
            add_column(&columns, found, &node_place);
        } else if (end > start && columns.stranger.size == 0) {
            columns.stranger = (tpk_bytes){(const uint8_t *)text + start, end - start};
            columns.fits_packets = columns.fits_nodes = false;
        }
    }
    return columns;
}

const char *tpk_gem5_missing_column(const tpk_gem5_columns *columns)
{
    static const char *const required[TPK_PACKET_COLUMNS] = {[TPK_PACKET_COLUMN_COMMAND] = "cmd",
                                                             [TPK_PACKET_COLUMN_ADDRESS] = "addr",
                                                             [TPK_PACKET_COLUMN_SIZE] = "size",
                                                             [TPK_PACKET_COLUMN_TICK] = "tick"};
    for (size_t i = 0; i < TPK_PACKET_COLUMNS; i++) {
        if (required[i] != NULL && columns->places[i] == 0) {
            return required[i];
        }
    }
    return NULL;
}

/* Digits, then perhaps an exponent as in 1e12. */
static tpk_status parse_count(const char *key, const char *text, uint64_t limit, uint64_t *count,
                              tpk_error *error)
{
    if (text == NULL) {
        return TPK_OK;
    }
    char *end = NULL;
    errno = 0;
    *count = strtoull(text, &end, 10);
    bool good = isdigit((unsigned char)*text) && errno == 0 && *count > 0;
    if (tolower((unsigned char)*end) == 'e' && isdigit((unsigned char)end[1])) {
        for (unsigned long zeros = strtoul(end + 1, &end, 10); good && zeros > 0; zeros--) {
            good = !__builtin_mul_overflow(*count, 10, count);
        }
    }
    if (!good || *end != '\0' || *count > limit) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "--%s: '%s' is not a whole number from 1 to %" PRIu64, key, text, limit);
    }
    return TPK_OK;
}

/* The columns may come in any order only if all the required ones are named. */
static bool serves_packets(const tpk_gem5_columns *columns)
{
    bool in_order = true;
    for (unsigned i = 0, last = 0; i < TPK_PACKET_COLUMNS; i++) {
        in_order &= columns->places[i] == 0 || columns->places[i] > last;
        last = columns->places[i] > last ? columns->places[i] : last;
    }
    return columns->fits_packets && (in_order || tpk_gem5_missing_column(columns) == NULL);
}

static tpk_status parse_columns(const char *text, tpk_gem5_columns *columns, tpk_error *error)
{
    if (text == NULL) {
        return TPK_OK;
    }
    *columns = tpk_gem5_columns_parse(text, strlen(text));
    if (columns->count == 0 || !(serves_packets(columns) || columns->fits_nodes)) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "--columns: '%s' must name a packet's columns, of "
                        "id,cmd,addr,size,flags,tick,pc; or, in "
                        "order, some of those or of seq,pc,weight,type,addr,size,flags,delay",
                        text);
    }
    return TPK_OK;
}

tpk_status tpk_gem5_settings_parse(const tpk_property *given, size_t count,
                                   tpk_gem5_settings *settings, tpk_error *error)
{
    *settings = (tpk_gem5_settings){0};
    uint64_t window_size = 0;
    tpk_gem5_version version = TPK_GEM5_DEFAULT;
    TPK_TRY(parse_count("tick-frequency", tpk_setting(given, count, "tick-frequency"), UINT64_MAX,
                        &settings->tick_frequency, error));
    TPK_TRY(parse_count("window-size", tpk_setting(given, count, "window-size"), UINT32_MAX,
                        &window_size, error));
    settings->window_size = (uint32_t)window_size;
    TPK_TRY(parse_columns(tpk_setting(given, count, "columns"), &settings->columns, error));
    TPK_TRY(tpk_gem5_version_parse(tpk_setting(given, count, "gem5-version"), &version, error));
    const char *command = tpk_setting(given, count, "map-u");
    settings->maps_unknown = command != NULL;
    return command == NULL
               ? TPK_OK
               : tpk_packet_command_parse(command, version, &settings->unknown_command, error);
}
