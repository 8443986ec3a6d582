#include "formats/accelsim/choose.h"

#include "formats/accelsim/names.h"
#include "util/array.h"
#include "util/hash.h"
#include "util/text.h"
#include <fnmatch.h>
#include <stdlib.h>

enum { LONGEST_LISTING = TPK_MESSAGE_SIZE - 512 };

/* A list; or without one, the first of the kernels that share a folder and a context. */
typedef struct candidate {
    catalog_file *file;
    tpk_bytes folder;
    bool is_list, raw, has_kernels, out;
    uint32_t kernel_count;
    uint64_t context, content; /* hashes */
} candidate;

typedef struct candidate_set {
    candidate *all;
    size_t count;
} candidate_set;

static int compare_bytes(tpk_bytes left, tpk_bytes right)
{
    const int order =
        memcmp(left.data, right.data, left.size < right.size ? left.size : right.size);
    return order != 0 ? order : TPK_COMPARE(left.size, right.size);
}

static int compare_groups(const candidate *left, const candidate *right)
{
    const int order = compare_bytes(left->folder, right->folder);
    return order != 0 || left->is_list
               ? order
               : compare_bytes(tpk_context_of(left->file->path), tpk_context_of(right->file->path));
}

static int compare_candidates(const void *left, const void *right)
{
    const int order = compare_groups(left, right);
    return order != 0 ? order
                      : strverscmp(((const candidate *)left)->file->path,
                                   ((const candidate *)right)->file->path);
}

static void collect(const file_catalog *catalog, bool lists, candidate_set *set)
{
    for (size_t i = 0; i < catalog_length(catalog); i++) {
        catalog_file *file = catalog_at(catalog, i);
        if (lists ? tpk_is_list_name(file->path) : tpk_is_kernel_name(file->path)) {
            set->all[set->count++] = (candidate){.file = file,
                                                 .folder = tpk_folder_of(file->path),
                                                 .is_list = lists,
                                                 .raw = !tpk_is_grouped_list_name(file->path)};
        }
    }
    qsort(set->all, set->count, sizeof *set->all, compare_candidates);
    for (size_t i = 1; i < set->count && !lists; i++) {
        set->all[i].out = compare_groups(&set->all[i - 1], &set->all[i]) == 0;
    }
}

/* Reads a list to fill in its candidate. One that cannot be read stays a candidate, so that its
 * error is reported if it is chosen. */
static void examine(const file_catalog *catalog, candidate *list)
{
    command_list commands = {0};
    tpk_error ignored;
    const tpk_status status =
        tpk_list_read(&commands, tpk_catalog_open(catalog, list->file), NULL, &ignored);
    for (size_t i = 0; i < list_length(&commands); i++) {
        const list_entry *entry = list_entry_at(&commands, i);
        const char *text = entry->text != NULL ? entry->text : "";
        const uint64_t seed =
            tpk_hash(&entry->size, sizeof entry->size, list->content + entry->address);
        list->content = tpk_hash(text, tpk_unpacked_size(text), seed);
        if (entry->type == TPK_RECORD_KERNEL && !list->has_kernels) {
            list->context = tpk_hash(tpk_context_of(text).data, tpk_context_of(text).size, 0);
            list->has_kernels = true;
        }
    }
    list->has_kernels |= status != TPK_OK;
    list->kernel_count = status == TPK_OK ? commands.kernel_count : UINT32_MAX;
    tpk_list_free(&commands);
}

static bool is_grouped_from(const candidate *grouped, const candidate *raw)
{
    return grouped->is_list && !grouped->raw && raw->raw && grouped->context == raw->context &&
           compare_bytes(grouped->folder, raw->folder) == 0;
}

/* One list makes another needless if it lies in a folder above it. In the same folder it does if it
 * alone has kernels, if it is the other's grouped form, or if both say the same. */
static bool replaces(const candidate *winner, const candidate *loser)
{
    if (compare_bytes(winner->folder, loser->folder) != 0) {
        return winner->folder.size < loser->folder.size &&
               memcmp(winner->folder.data, loser->folder.data, winner->folder.size) == 0;
    }
    if (winner->has_kernels != loser->has_kernels) {
        return winner->has_kernels;
    }
    if (winner->raw != loser->raw) {
        return is_grouped_from(winner, loser) &&
               (winner->kernel_count >= loser->kernel_count || loser->kernel_count == UINT32_MAX);
    }
    return winner->content == loser->content;
}

/* Sorting puts a folder's lists together, and those of the folders inside it right after them. */
static void drop_replaced(const file_catalog *catalog, candidate_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!set->all[i].out) {
            examine(catalog, &set->all[i]);
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        candidate *first = &set->all[i];
        for (size_t j = i + 1; j < set->count && !first->out; j++) {
            candidate *second = &set->all[j];
            if (strncmp(first->file->path, second->file->path, first->folder.size) != 0) {
                break;
            }
            second->out = second->out || replaces(first, second);
            first->out = !second->out && replaces(second, first);
        }
    }
}

static size_t count_left(const candidate_set *set, candidate **last)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (!set->all[i].out) {
            *last = &set->all[i];
            count++;
        }
    }
    return count;
}

static bool is_named(const candidate *each, const char *wanted)
{
    const size_t size = strlen(wanted);
    const bool names_folder = size + 1 >= each->folder.size && size <= each->folder.size &&
                              strncmp(each->file->path, wanted, size) == 0;
    return names_folder || strcmp(each->file->path, wanted) == 0;
}

static bool is_meant(const candidate *each, const char *wanted)
{
    return strstr(each->file->path, wanted) != NULL;
}

/* Leaves those that pass the test, if any does. */
static bool narrow(candidate_set *set, bool (*test)(const candidate *, const char *),
                   const char *wanted)
{
    bool any = false;
    for (size_t i = 0; i < set->count; i++) {
        any |= !set->all[i].out && test(&set->all[i], wanted);
    }
    for (size_t i = 0; i < set->count && any; i++) {
        set->all[i].out |= !test(&set->all[i], wanted);
    }
    return any;
}

static tpk_status fail_listing(const candidate_set *set, const char *name, const char *problem,
                               tpk_error *error)
{
    tpk_buffer text = {0};
    size_t unlisted = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (!set->all[i].out && text.size < LONGEST_LISTING) {
            tpk_put_format(&text, "\n  %.300s", set->all[i].file->path);
        } else {
            unlisted += !set->all[i].out;
        }
    }
    if (unlisted > 0) {
        tpk_put_format(&text, "\n  and %zu more", unlisted);
    }
    tpk_put_byte(&text, '\0');
    tpk_set_error(error, TPK_ERROR_INPUT,
                  "%s: %s. Pick one with --app and its path, or a part that only it has:%s", name,
                  problem, text.failed ? "" : (const char *)text.data);
    tpk_buffer_free(&text);
    return TPK_ERROR_INPUT;
}

/* Of the forms that one kernel is there in, the best. */
static tpk_status list_kernels(const candidate_set *set, const candidate *first,
                               command_list *kernels, tpk_error *error)
{
    kernel_form last_form = FORM_NONE;
    tpk_bytes last_stem = {0};
    for (const candidate *each = first;
         each < set->all + set->count && compare_groups(first, each) == 0; each++) {
        const char *path = each->file->path;
        tpk_bytes stem = {.data = (const uint8_t *)path};
        const kernel_form form = tpk_kernel_form(path, &stem.size);
        const bool again = each != first && compare_bytes(stem, last_stem) == 0;
        if (!again || form < last_form) {
            const list_entry entry = {.type = TPK_RECORD_KERNEL, .text = tpk_base_name(path)};
            kernels->entries.size -= again && !kernels->entries.failed ? sizeof entry : 0;
            tpk_put_bytes(&kernels->entries, &entry, sizeof entry);
            last_form = form;
            last_stem = stem;
        }
    }
    return kernels->entries.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* `last` is one of the several that are left. */
static const char *describe_doubt(const candidate_set *set, const candidate *last)
{
    for (const candidate *each = set->all; last != NULL && each < last; each++) {
        if (!each->out && (is_grouped_from(each, last) || is_grouped_from(last, each))) {
            return "the grouped list has fewer kernels than the raw one, as if the post-processor "
                   "had been stopped";
        }
    }
    return "there are several applications or contexts";
}

static bool has_unfinished_file(const file_catalog *catalog)
{
    for (size_t i = 0; i < catalog_length(catalog); i++) {
        if (fnmatch(".tpk-*.part", catalog_at(catalog, i)->path, 0) == 0) {
            return true;
        }
    }
    return false;
}

static tpk_status choose(const file_catalog *catalog, candidate_set *set, const char *name,
                         const char *wanted, candidate **chosen, tpk_error *error)
{
    collect(catalog, true, set);
    if (set->count == 0) {
        collect(catalog, false, set);
    }
    if (set->count == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: this %s holds no Accel-Sim trace (no kernelslist.g, kernelslist or "
                        "kernel file)",
                        name, catalog->is_archive ? "tar archive" : "folder");
    }
    const bool found =
        wanted == NULL || narrow(set, is_named, wanted) || narrow(set, is_meant, wanted);
    if (set->all[0].is_list && count_left(set, chosen) > 1) {
        drop_replaced(catalog, set);
    }
    if (!found) {
        return fail_listing(set, name, "no application or context matches --app", error);
    }
    if (count_left(set, chosen) != 1) {
        return fail_listing(set, name, describe_doubt(set, *chosen), error);
    }
    if (!(*chosen)->is_list && has_unfinished_file(catalog)) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: an export to this folder was killed: it has .tpk-*.part files and no "
                        "kernel list",
                        name);
    }
    return TPK_OK;
}

tpk_status tpk_choose_application(const file_catalog *catalog, const char *name, const char *wanted,
                                  catalog_file **chosen, command_list *kernels, tpk_error *error)
{
    candidate_set set = {.all = calloc(catalog_length(catalog) + 1, sizeof *set.all)};
    if (set.all == NULL) {
        return tpk_fail_memory(error);
    }
    candidate *one = NULL;
    tpk_status status = choose(catalog, &set, name, wanted, &one, error);
    if (status == TPK_OK) {
        *chosen = one->file;
        status = one->is_list ? TPK_OK : list_kernels(&set, one, kernels, error);
    }
    free(set.all);
    return status;
}
