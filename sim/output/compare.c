/* --compare: what changed between two statistics files. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "output/outputs.h"
#include "run/session.h"
#include "stats/number.h"
#include "stats/sheet.h"
#include "util/function_name.h"
#include "util/hash.h"
#include "util/layout.h"

enum { DEFAULT_TOP = 25, MAX_NAME_WIDTH = 40, MAX_NAMED = 3 };

/* gem5's text has six decimals, and ours at least six digits. */
static const double printing_error = 5e-6;

static const char whole_run[] = "total";

/* What is compared: the whole run, or a kernel, dump, stream, instruction or point. */
struct part {
    const char *title;
    const struct stats_sheet_row *row;
};

struct side {
    const char *path;
    struct stats_sheet sheet;
    struct stats_sheet_row sum; /* of a file of kernels */
    tpk_buffer parts;
    tpk_map places, uses;
};

struct change {
    const char *title, *counter;
    double before, after;
    size_t order;
};

struct comparison {
    tpk_sim *job;
    struct side sides[2];
    struct sim_session gpu; /* whose registry tells sums from ratios */
    tpk_buffer changes;     /* of counters */
    tpk_buffer times;       /* one for each part but the whole run */
    size_t compared, shared_parts;
    struct stats_origin origin;
};

static void add_part(struct comparison *self, struct side *side, tpk_buffer *title,
                     const struct stats_sheet_row *row)
{
    /* Kernels may share an id. */
    const uint64_t key = tpk_hash(title->data, title->size, 0);
    const uint64_t uses = tpk_map_get(&side->uses, key) + 1;
    if (uses > 1) {
        tpk_put_format(title, " #%llu", (unsigned long long)uses);
    }
    const struct part part = {stats_origin_keep_buffer(&self->origin, title), row};
    tpk_put_bytes(&side->parts, &part, sizeof part);
    self->origin.failed |= side->parts.failed || !tpk_map_put(&side->uses, key, uses) ||
                           !tpk_map_put(&side->places, tpk_hash(part.title, strlen(part.title), 0),
                                        TPK_ITEM_COUNT(struct part, side->parts));
}

static void put_title(const struct stats_sheet_row *row, tpk_buffer *title)
{
    static const char *const words[] = {[STATS_TAG_POINT] = "point ",
                                        [STATS_TAG_KERNEL] = "kernel ",
                                        [STATS_TAG_STREAM] = "stream ",
                                        [STATS_TAG_KERNEL_NAME] = "",
                                        [STATS_TAG_PC] = "",
                                        [STATS_TAG_LINE] = "line "};
    const char *const *tags = row->tags;
    for (size_t tag = 0; tag < TPK_COUNT_OF(words); tag++) {
        if (tags[tag] == NULL || (tag == STATS_TAG_STREAM && tags[STATS_TAG_KERNEL] != NULL) ||
            (tag == STATS_TAG_LINE && tags[STATS_TAG_PC] != NULL)) {
            continue;
        }
        tpk_bytes text = {(const uint8_t *)tags[tag], strlen(tags[tag])};
        text = tag == STATS_TAG_KERNEL_NAME ? tpk_function_name(tags[tag]) : text;
        tpk_put_format(title, "%s%s%.*s", title->size > 0 ? " " : "", words[tag],
                       (int)(text.size < MAX_NAME_WIDTH ? text.size : MAX_NAME_WIDTH),
                       (const char *)text.data);
    }
}

/* The column of the sheet that holds each value of a GPU's snapshot, or SIZE_MAX. */
static void find_columns(const struct stats_registry *registry, const struct stats_sheet *sheet,
                         size_t *columns)
{
    for (size_t i = 0; i < stats_count(registry); i++) {
        const struct stats_entry *entry = stats_at(registry, i);
        for (size_t k = 0; k < entry->size; k++) {
            char name[STATS_VALUE_NAME_SIZE];
            stats_value_name(entry, k, name);
            columns[entry->offset + k] =
                stats_is_per_unit(entry) ? SIZE_MAX : stats_sheet_find(sheet, name);
        }
    }
}

static void store(struct stats_sheet_row *row, size_t column_count, const size_t *columns,
                  const double *snapshot, size_t width)
{
    row->values.size = 0;
    for (size_t i = 0; i < column_count; i++) {
        tpk_put_bytes(&row->values, &(double){NAN}, sizeof(double));
    }
    for (size_t i = 0; i < width && !row->values.failed; i++) {
        if (columns[i] != SIZE_MAX) {
            TPK_ITEMS(double, row->values)[columns[i]] = snapshot[i];
        }
    }
}

/* Gives the dump after each kernel that kernel's own counts, or a file of kernels its sum. */
static void separate_kernels(struct comparison *self, struct side *side, bool has_dumps)
{
    const struct stats_registry *registry = self->gpu.run.stats;
    const size_t width = stats_width(registry), column_count = side->sheet.columns.count;
    const size_t ticks = stats_sheet_find(&side->sheet, "simTicks"),
                 clock = stats_sheet_find(&side->sheet, "finalTick");
    size_t *columns = calloc(width, sizeof *columns);
    double *sum = calloc(3 * width, sizeof *sum), *now = sum + width, *before = sum + 2 * width;
    if (columns != NULL && sum != NULL) {
        find_columns(registry, &side->sheet, columns);
    }
    self->origin.failed |= columns == NULL || sum == NULL;
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct stats_sheet_row, side->sheet.rows) - has_dumps &&
                       !self->origin.failed;
         i++) {
        struct stats_sheet_row *row = &TPK_ITEMS(struct stats_sheet_row, side->sheet.rows)[i];
        for (size_t k = 0; k < width; k++) {
            now[k] = stats_sheet_value(row, columns[k]);
        }
        /* Only a running total has counted from tick 0. */
        if (!has_dumps || stats_sheet_value(row, ticks) < stats_sheet_value(row, clock)) {
            stats_accumulate(registry, sum, now);
        } else {
            memcpy(sum, now, width * sizeof *sum);
        }
        if (has_dumps && row->tags[STATS_TAG_REASON] != NULL &&
            strcmp(row->tags[STATS_TAG_REASON], "kernel") == 0) {
            stats_subtract(registry, now, before, sum);
            store(row, column_count, columns, now, width);
            memcpy(before, sum, width * sizeof *sum);
        }
    }
    if (!has_dumps && !self->origin.failed) {
        store(&side->sum, column_count, columns, sum, width);
    }
    free(columns);
    free(sum);
}

static void divide(struct comparison *self, struct side *side)
{
    const struct stats_sheet_row *rows = TPK_ITEMS(struct stats_sheet_row, side->sheet.rows);
    const size_t count = TPK_ITEM_COUNT(struct stats_sheet_row, side->sheet.rows);
    const bool has_dumps = rows->tags[STATS_TAG_REASON] != NULL;
    const bool has_kernels = rows->tags[STATS_TAG_POINT] == NULL &&
                             stats_sheet_find(&side->sheet, "gpu.cycles") != SIZE_MAX &&
                             (has_dumps || rows->tags[STATS_TAG_KERNEL] != NULL);
    if (has_kernels) {
        separate_kernels(self, side, has_dumps);
    }
    tpk_buffer title = {0};
    for (size_t i = 0; i < count; i++) {
        const char *reason = rows[i].tags[STATS_TAG_REASON];
        if (has_dumps && i + 1 < count &&
            (!has_kernels || reason == NULL || strcmp(reason, "kernel") != 0)) {
            continue;
        }
        if (!has_dumps || i + 1 < count) {
            put_title(&rows[i], &title);
        }
        if (title.size == 0) {
            tpk_put_format(&title, i + 1 < count ? "dump %zu" : whole_run, i + 1);
        }
        add_part(self, side, &title, &rows[i]);
    }
    if (side->sum.values.size > 0) {
        tpk_put_text(&title, whole_run);
        add_part(self, side, &title, &side->sum);
    }
}

static bool differs(double before, double after)
{
    const bool are_counts = stats_is_whole(before) && stats_is_whole(after);
    return fabs(after - before) >
           (are_counts ? 0 : printing_error * fmax(fabs(before), fabs(after)));
}

static size_t time_column(const struct stats_sheet *sheet)
{
    static const char *const names[] = {"simCycles", "simTicks", "warpCycles"};
    size_t column = SIZE_MAX;
    for (size_t i = 0; i < TPK_COUNT_OF(names) && column == SIZE_MAX; i++) {
        column = stats_sheet_find(sheet, names[i]);
    }
    return column;
}

static void find_changes(struct comparison *self)
{
    const struct side *a = &self->sides[0], *b = &self->sides[1];
    const size_t time = time_column(&a->sheet);
    tpk_buffer others = {0};
    for (size_t i = 0; i < a->sheet.columns.count; i++) {
        tpk_put_bytes(
            &others,
            &(size_t){stats_sheet_find(&b->sheet, TPK_ITEMS(const char *, a->sheet.names)[i])},
            sizeof(size_t));
    }
    TPK_EACH (const struct part, part, a->parts) {
        const uint64_t place =
            tpk_map_get(&b->places, tpk_hash(part->title, strlen(part->title), 0));
        self->shared_parts += place != 0;
        for (size_t column = 0; place != 0 && column < TPK_ITEM_COUNT(size_t, others); column++) {
            const struct change change = {
                part->title, TPK_ITEMS(const char *, a->sheet.names)[column],
                stats_sheet_value(part->row, column),
                stats_sheet_value(TPK_ITEMS(struct part, b->parts)[place - 1].row,
                                  TPK_ITEMS(size_t, others)[column]),
                self->compared};
            self->compared += !isnan(change.before) && !isnan(change.after);
            if (differs(change.before, change.after)) {
                tpk_put_bytes(&self->changes, &change, sizeof change);
                tpk_put_bytes(&self->times, &change, column == time ? sizeof change : 0);
            }
        }
    }
    self->origin.failed |= others.failed || self->changes.failed || self->times.failed;
    tpk_buffer_free(&others);
}

/* A histogram's bucket, or one SM's or bank's count: they move a lot, and say little. */
static bool is_detail(const char *counter)
{
    const char *element = strstr(counter, "::");
    const char *digits = element;
    while (digits != NULL && digits > counter && isdigit((unsigned char)digits[-1])) {
        digits--;
    }
    return element != NULL &&
           (isdigit((unsigned char)element[2]) || strcmp(element, "::squares") == 0 ||
            (digits < element && digits > counter && digits[-1] == '_'));
}

static int order_by(const double keys[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] > keys[i][1] ? -1 : 1;
        }
    }
    return 0;
}

static double share_of(const struct change *change)
{
    return fabs(change->after - change->before) / fmax(fabs(change->before), fabs(change->after));
}

static int by_share(const void *left_item, const void *right_item)
{
    const struct change *left = left_item, *right = right_item;
    const double keys[][2] = {
        {!is_detail(left->counter), !is_detail(right->counter)},
        {share_of(left), share_of(right)},
        {fabs(left->after - left->before), fabs(right->after - right->before)},
        {(double)right->order, (double)left->order}};
    return order_by(keys, TPK_COUNT_OF(keys));
}

static int by_amount(const void *left_item, const void *right_item)
{
    const struct change *left = left_item, *right = right_item;
    const double keys[][2] = {
        {strcmp(left->title, whole_run) == 0, strcmp(right->title, whole_run) == 0},
        {fabs(left->after - left->before), fabs(right->after - right->before)},
        {(double)right->order, (double)left->order}};
    return order_by(keys, TPK_COUNT_OF(keys));
}

static void add_value(cli_table *table, double value)
{
    if (stats_is_whole(value)) {
        cli_table_add_count(table, (uint64_t)value);
    } else {
        cli_table_add(table, "%.6g", value);
    }
}

enum scope { ALL_PARTS, WHOLE_RUN, OTHER_PARTS };

static void put_changes(const tpk_sim *job, const char *heading, tpk_buffer list, enum scope scope,
                        tpk_buffer *text)
{
    const uint64_t top = job->top == SIM_TOP_UNSET ? DEFAULT_TOP
                         : job->top > 0            ? job->top
                                                   : UINT64_MAX;
    cli_table table = {.columns = scope == WHOLE_RUN ? "rrrl" : "rrrll"};
    cli_table_add_headings(&table,
                           scope == WHOLE_RUN ? "A|B|Change|Counter" : "A|B|Change|Counter|In");
    size_t count = 0;
    TPK_EACH (const struct change, change, list) {
        if ((scope != ALL_PARTS &&
             (strcmp(change->title, whole_run) == 0) != (scope == WHOLE_RUN)) ||
            ++count > top) {
            continue;
        }
        add_value(&table, change->before);
        add_value(&table, change->after);
        const double percent = 100 * (change->after - change->before) / fabs(change->before);
        cli_table_add(&table,
                      change->before == 0   ? "from 0"
                      : fabs(percent) < 0.1 ? "%+.2g%%"
                                            : "%+.1f%%",
                      percent);
        cli_table_add(&table, "%s", change->counter);
        if (scope != WHOLE_RUN) {
            cli_table_add(&table, "%s", change->title);
        }
    }
    if (count > 0) {
        tpk_put_byte(text, '\n');
        cli_put_styled(text, job->options.colour, CLI_BOLD, "%s", heading);
        tpk_put_format(text, count > top ? " (%zu of %zu; --top 0 shows all)\n" : "\n", (size_t)top,
                       count);
        cli_put_table(text, job->options.colour, &table, 0);
    }
    tpk_buffer_free(&table.cells);
}

static void put_side(const struct comparison *self, size_t index, tpk_buffer *text)
{
    const struct side *side = &self->sides[index], *other = &self->sides[1 - index];
    const struct stats_sheet_row *rows = TPK_ITEMS(struct stats_sheet_row, side->sheet.rows);
    const char *notices =
        rows[TPK_ITEM_COUNT(struct stats_sheet_row, side->sheet.rows) - 1].tags[STATS_TAG_NOTICES];
    const char *const *tags = rows->tags;
    tpk_put_format(text, "%c  ", (int)"AB"[index]);
    cli_put_safe(text, side->path, strlen(side->path));
    if (tags[STATS_TAG_TRACE] != NULL && tags[STATS_TAG_CONFIGURATION] != NULL) {
        tpk_put_format(text, ": %s on %s", tags[STATS_TAG_TRACE], tags[STATS_TAG_CONFIGURATION]);
    }
    tpk_put_format(text, tags[STATS_TAG_SETTINGS] != NULL ? " (%s)\n" : "\n",
                   tags[STATS_TAG_SETTINGS]);
    if (notices != NULL) {
        tpk_put_format(text, "   %s\n", notices);
    }
    size_t alone = 0;
    for (size_t i = 0; i < side->sheet.columns.count; i++) {
        const char *name = TPK_ITEMS(const char *, side->sheet.names)[i];
        if (stats_sheet_find(&other->sheet, name) == SIZE_MAX && ++alone <= MAX_NAMED) {
            tpk_put_format(text, "%s%s", alone == 1 ? "   Only here: " : ", ", name);
        }
    }
    if (alone > 0) {
        tpk_put_format(text, alone > MAX_NAMED ? " and %zu more counters\n" : "\n",
                       alone - MAX_NAMED);
    }
    const size_t parts = TPK_ITEM_COUNT(struct part, side->parts) - self->shared_parts;
    if (parts > 0) {
        tpk_put_format(text, "   %zu of its kernels or other rows are not in the other file\n",
                       parts);
    }
}

static tpk_status write_rows(struct comparison *self, struct sim_outputs *outputs,
                             struct stats_registry *registry, tpk_error *error)
{
    static const struct stats_label labels[] = {
        {"part", "The whole run, a kernel or another row", true},
        {"counter", "The counter that changed", true}};
    stats_constant(registry, "a", 0, "Unspecified", "Its value in the first file");
    stats_constant(registry, "b", 0, "Unspecified", "Its value in the second file");
    stats_constant(registry, "ratio", 0, "Ratio", "The second over the first");
    self->origin.trace = stats_origin_keep(&self->origin, self->sides[0].path);
    self->origin.configuration = stats_origin_keep(&self->origin, self->sides[1].path);
    self->origin.settings = "compare=1";
    if (stats_failure(registry) != NULL || self->origin.failed) {
        return tpk_fail_memory(error);
    }
    const struct stats_layout layout = {registry, &self->origin,        "change",
                                        labels,   TPK_COUNT_OF(labels), true};
    for (tpk_sim_rows rows = TPK_SIM_TOTAL; rows <= TPK_SIM_DUMPS; rows++) {
        TPK_TRY(sim_outputs_begin(outputs, rows, &layout, error));
        TPK_EACH (const struct change, change, self->changes) {
            const tpk_sim_cell cells[] = {{.text = change->title}, {.text = change->counter}};
            const double values[] = {change->before, change->after,
                                     change->before != 0 ? change->after / change->before : NAN};
            TPK_TRY(sim_outputs_add_row(outputs, rows, cells, values, error));
        }
    }
    return sim_outputs_commit(outputs, error);
}

static tpk_status compare(struct comparison *self, tpk_buffer *text, tpk_error *error)
{
    TPK_TRY(sim_session_create(&self->gpu, &sim_gpu_model, error));
    for (size_t i = 0; i < 2; i++) {
        self->sides[i].path = TPK_ITEMS(struct sim_input, self->job->inputs)[i].name;
        TPK_TRY(stats_sheet_read(&self->sides[i].sheet, self->sides[i].path, error));
    }
    for (size_t i = 0; i < 2 && !self->origin.failed; i++) {
        stats_sheet_restore_zeros(&self->sides[i].sheet, &self->sides[1 - i].sheet);
        self->origin.failed |= self->sides[i].sheet.strings.failed;
        divide(self, &self->sides[i]);
    }
    if (!self->origin.failed) {
        find_changes(self);
    }
    if (self->origin.failed || self->compared == 0) {
        return self->origin.failed
                   ? tpk_fail_memory(error)
                   : tpk_fail(error, TPK_ERROR_INPUT, "%s and %s have no %s in common",
                              self->sides[0].path, self->sides[1].path,
                              self->shared_parts > 0 ? "counter" : "kind of row");
    }
    const size_t count = TPK_ITEM_COUNT(struct change, self->changes);
    tpk_sort(self->changes, sizeof(struct change), by_share);
    tpk_sort(self->times, sizeof(struct change), by_amount);
    if (sim_job_prints(self->job, SIM_FORMAT_PRETTY)) {
        put_side(self, 0, text);
        put_side(self, 1, text);
        tpk_put_format(text,
                       count > 0 ? "%zu values were compared, and %zu differ.\n"
                                 : "No difference in %zu values.\n",
                       self->compared, count);
        put_changes(self->job, "Time", self->times, ALL_PARTS, text);
        put_changes(self->job, "Counters of the whole run", self->changes, WHOLE_RUN, text);
        put_changes(self->job, "Counters by kernel, or other row", self->changes, OTHER_PARTS,
                    text);
    }
    return TPK_OK;
}

tpk_status sim_compare(tpk_sim *job, tpk_buffer *text, tpk_error *error)
{
    struct comparison self = {.job = job};
    struct sim_outputs outputs;
    struct stats_registry *registry = stats_create();
    sim_session_init(&self.gpu, job, NULL);
    tpk_status status = sim_outputs_open(&outputs, job, job->force, error);
    status = status == TPK_OK && registry == NULL ? tpk_fail_memory(error) : status;
    status = status == TPK_OK ? compare(&self, text, error) : status;
    status = status == TPK_OK ? write_rows(&self, &outputs, registry, error) : status;
    sim_outputs_close(&outputs);
    stats_destroy(registry);
    for (struct side *side = self.sides; side < self.sides + 2; side++) {
        stats_sheet_free(&side->sheet);
        tpk_buffer_free(&side->sum.values);
        tpk_buffer_free(&side->parts);
        tpk_map_free(&side->places);
        tpk_map_free(&side->uses);
    }
    sim_session_close(&self.gpu);
    tpk_buffer_free(&self.changes);
    tpk_buffer_free(&self.times);
    stats_origin_free(&self.origin);
    return status;
}
