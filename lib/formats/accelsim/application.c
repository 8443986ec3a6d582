#include "formats/accelsim/application.h"

#include "formats/accelsim/choose.h"
#include "formats/accelsim/header.h"
#include "formats/accelsim/names.h"
#include "io/format.h"
#include "util/array.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdlib.h>

bool tpk_application_has_text(const traced_application *application, size_t entry)
{
    return application->lone_kernel != NULL ? entry + 1 == list_length(&application->list)
                                            : application->files[entry] != NULL;
}

text_feed *tpk_application_text(const traced_application *application, size_t entry)
{
    const file_catalog *catalog = &application->catalog;
    return application->lone_kernel != NULL
               ? tpk_feed_from_input(application->lone_kernel, catalog->options->temp_dir)
               : tpk_catalog_open(catalog, application->files[entry]);
}

const char *tpk_application_text_name(const traced_application *application, size_t entry)
{
    return application->lone_kernel != NULL ? tpk_input_name(application->lone_kernel)
                                            : application->files[entry]->name;
}

tpk_status tpk_application_fail_missing(const traced_application *application, size_t entry,
                                        tpk_error *error)
{
    const file_catalog *catalog = &application->catalog;
    if (catalog->damage.status != TPK_OK) {
        *error = catalog->damage;
        return error->status;
    }
    const list_entry *kernel = list_entry_at(&application->list, entry);
    const bool absolute = kernel->text[0] == '/';
    return tpk_fail(
        error, TPK_ERROR_INPUT, "%s: line %" PRIu32 ": the kernel's file is missing: %s%.*s%s%s",
        application->list_name, kernel->line, absolute ? "" : catalog->root,
        absolute ? 0 : (int)application->folder.size, application->folder.data, kernel->text,
        catalog->is_archive ? " (links in an archive are not followed)" : "");
}

static tpk_status read_list(traced_application *application, text_feed *feed, tpk_buffer *rest,
                            tpk_error *error)
{
    command_list *list = &application->list;
    const tpk_status status = tpk_list_read(list, feed, rest, error);
    application->stored_size = list->stored_size;
    if (status == TPK_OK && list->unknown_count > 0) {
        tpk_notify(&application->catalog.options->hooks,
                   "%s: line %" PRIu32 " is no copy, kernel or comment, and is only kept as text "
                   "(%" PRIu32 " such in all)",
                   application->list_name, list->first_unknown, list->unknown_count);
    }
    if (status == TPK_ERROR_INPUT && application->catalog.options->salvage) {
        application->damage = *error;
        return TPK_OK;
    }
    if (status == TPK_OK && list_length(list) == 0 && application->text_start.size == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: the list is empty", application->list_name);
    }
    return status;
}

static tpk_status open_list(traced_application *application, tpk_input *input, tpk_error *error)
{
    file_catalog *catalog = &application->catalog;
    const char *name = tpk_input_name(input);
    application->list_name = name;
    TPK_TRY(tpk_catalog_folder(catalog, name, tpk_folder_of(name).size, false, error));
    catalog_file *itself = NULL;
    TPK_TRY(tpk_catalog_find(catalog, application->folder, tpk_base_name(name), &itself, error));
    for (size_t i = 0; i < catalog_length(catalog); i++) {
        catalog_at(catalog, i)->used = itself == NULL || catalog_at(catalog, i) == itself;
    }
    return read_list(application, tpk_feed_from_input(input, catalog->options->temp_dir),
                     &application->text_start, error);
}

static tpk_status open_collection(traced_application *application, tpk_input *input,
                                  tpk_error *error)
{
    file_catalog *catalog = &application->catalog;
    const tpk_read_options *options = catalog->options;
    const char *name = tpk_input_name(input);
    const char *wanted = tpk_setting(options->settings, options->setting_count, "app");
    wanted = wanted != NULL ? tpk_without_dots(wanted) : NULL;
    TPK_TRY(tpk_input_kind_of(input) == TPK_INPUT_FOLDER
                ? tpk_catalog_folder(catalog, name, strlen(name), true, error)
                : tpk_catalog_archive(catalog, input, wanted, error));
    application->damage = catalog->damage;
    catalog_file *chosen = NULL;
    if (tpk_choose_application(catalog, name, wanted, &chosen, &application->list, error) !=
        TPK_OK) {
        *error = catalog->damage.status != TPK_OK ? catalog->damage : *error;
        return error->status;
    }
    application->folder = tpk_folder_of(chosen->path);
    application->list_name = chosen->name;
    if (list_length(&application->list) > 0) {
        tpk_notify(&options->hooks,
                   "%s has no kernel list: its kernels are taken in the order of their names",
                   name);
        return TPK_OK;
    }
    chosen->used = true;
    return read_list(application, tpk_catalog_open(catalog, chosen), NULL, error);
}

/* A missing kernel fails at once, unless a part of the application may still be of use. */
static tpk_status find_kernels(traced_application *application, tpk_error *error)
{
    const tpk_read_options *options = application->catalog.options;
    const size_t count = list_length(&application->list);
    application->files = calloc(count + 1, sizeof(catalog_file *));
    if (application->files == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        const list_entry *entry = list_entry_at(&application->list, i);
        if (entry->type != TPK_RECORD_KERNEL) {
            continue;
        }
        catalog_file **file = &application->files[i];
        TPK_TRY(
            tpk_catalog_find(&application->catalog, application->folder, entry->text, file, error));
        if (*file != NULL) {
            (*file)->used = true;
            application->stored_size += (*file)->size;
        } else if (!options->salvage && options->selection.kernel_id_count == 0) {
            return tpk_application_fail_missing(application, i, error);
        }
    }
    return TPK_OK;
}

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static tpk_status list_unread(traced_application *application, tpk_error *error)
{
    tpk_buffer *unread = &application->unread;
    for (size_t i = 0; i < catalog_length(&application->catalog); i++) {
        const catalog_file *file = catalog_at(&application->catalog, i);
        if (!file->used) {
            tpk_put_bytes(unread, &file->path, sizeof file->path);
        }
    }
    tpk_sort(*unread, sizeof(char *), compare_paths);
    return unread->failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status open_lone_kernel(traced_application *application, tpk_input *input,
                                   tpk_error *error)
{
    const char *name = tpk_input_name(input);
    const list_entry entry = {.type = TPK_RECORD_KERNEL,
                              .line = application->list.line_count + 1,
                              .text = tpk_is_kernel_name(name) ? tpk_base_name(name) : NULL};
    application->lone_kernel = input;
    application->stored_size = tpk_input_stored_size(input);
    application->list.stored_size = 0; /* the text's feed counts from the start */
    tpk_put_bytes(&application->list.entries, &entry, sizeof entry);
    return application->list.entries.failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status tpk_application_open(traced_application *application, tpk_input *input,
                                const tpk_read_options *options, tpk_error *error)
{
    application->catalog.options = options;
    application->folder = tpk_folder_of("");
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        TPK_TRY(open_collection(application, input, error));
    } else if (tpk_header_recognize(tpk_input_head(input)) ||
               !(tpk_list_recognize(tpk_input_head(input)) ||
                 tpk_is_list_name(tpk_input_name(input)))) {
        return open_lone_kernel(application, input, error);
    } else {
        TPK_TRY(open_list(application, input, error));
    }
    if (application->text_start.size > 0) {
        return open_lone_kernel(application, input, error);
    }
    TPK_TRY(find_kernels(application, error));
    return list_unread(application, error);
}

void tpk_application_free(traced_application *application)
{
    tpk_list_free(&application->list);
    tpk_catalog_free(&application->catalog);
    tpk_buffer_free(&application->unread);
    tpk_buffer_free(&application->text_start);
    free(application->files);
}
