#include "codec/gpu/catalog.h"

#include "codec/file_writer.h"
#include "util/digits.h"
#include "util/error.h"
#include "util/hash.h"

/* An entry's first number; higher ones are kernels with an earlier header. */
enum { ENTRY_COPY, ENTRY_COPY_WITH_TEXT, ENTRY_COMMAND, ENTRY_NEW_KERNEL, ENTRY_KNOWN_KERNEL };

enum { NAME_ABSENT, NAME_PLAIN, NAME_AROUND_ID };

static void put_dim3(tpk_buffer *column, tpk_dim3 value)
{
    tpk_put_varint(column, value.x);
    tpk_put_varint(column, value.y);
    tpk_put_varint(column, value.z);
}

static tpk_dim3 get_dim3(tpk_span *column)
{
    tpk_dim3 value;
    value.x = tpk_get_u32(column);
    value.y = tpk_get_u32(column);
    value.z = tpk_get_u32(column);
    return value;
}

/* Without its id, a file name is the same for every launch. */
static void put_file_name(tpk_buffer *column, const tpk_kernel *kernel)
{
    if (kernel->file_name == NULL) {
        tpk_put_byte(column, NAME_ABSENT);
        return;
    }
    char id[TPK_DIGITS_ROOM + 1];
    *tpk_print_decimal(id, kernel->id) = '\0';
    const char *rest = kernel->file_name;
    const char *found = strstr(rest, id);
    tpk_put_byte(column, found != NULL ? NAME_AROUND_ID : NAME_PLAIN);
    if (found != NULL) {
        tpk_put_bytes(column, rest, (size_t)(found - rest));
        tpk_put_byte(column, 0);
        rest = found + strlen(id);
    }
    tpk_put_string(column, rest);
}

static const char *get_file_name(tpk_span *column, uint64_t id, tpk_buffer *storage)
{
    const uint64_t form = tpk_get_bounded(column, NAME_AROUND_ID);
    const char *start = form != NAME_ABSENT ? tpk_get_string(column) : NULL;
    if (form != NAME_AROUND_ID) {
        return start;
    }
    char digits[TPK_DIGITS_ROOM];
    storage->size = 0;
    tpk_put_bytes(storage, start, strlen(start));
    tpk_put_bytes(storage, digits, (size_t)(tpk_print_decimal(digits, id) - digits));
    tpk_put_string(storage, tpk_get_string(column));
    return (const char *)storage->data;
}

/* What rarely changes comes first, next to the name, so that one match covers both. */
static void put_header(tpk_buffer *column, const tpk_kernel *kernel)
{
    put_file_name(column, kernel);
    tpk_put_properties(column, kernel->properties, kernel->property_count);
    tpk_put_varint(column, kernel->layout);
    tpk_put_varint(column, kernel->sm_version);
    tpk_put_distance(column, kernel->shared_base);
    tpk_put_distance(column, kernel->local_base - kernel->shared_base);
    tpk_put_string(column, kernel->name != NULL ? kernel->name : "");
    tpk_put_varint(column, kernel->registers);
    tpk_put_varint(column, kernel->shared_bytes);
    put_dim3(column, kernel->block);
    put_dim3(column, kernel->grid);
}

static void get_header(tpk_span *column, tpk_catalog_reader *catalog)
{
    tpk_kernel *kernel = &catalog->kernel;
    kernel->file_name = get_file_name(column, kernel->id, &catalog->file_name);
    kernel->properties = tpk_get_properties(column, &catalog->properties, &kernel->property_count);
    kernel->layout = tpk_get_u32(column);
    kernel->sm_version = tpk_get_u32(column);
    kernel->shared_base = tpk_get_distance(column);
    kernel->local_base = kernel->shared_base + tpk_get_distance(column);
    kernel->name = tpk_get_string(column);
    kernel->registers = tpk_get_u32(column);
    kernel->shared_bytes = tpk_get_u32(column);
    kernel->block = get_dim3(column);
    kernel->grid = get_dim3(column);
}

/* A header says where it ends, so one that starts with the new bytes is equal to them. */
static bool add_kernel(tpk_catalog_writer *catalog, const tpk_kernel *kernel)
{
    tpk_buffer *text = &catalog->columns[CATALOG_TEXT];
    tpk_buffer *entries = &catalog->columns[CATALOG_ENTRIES];
    const size_t start = text->size;
    put_header(text, kernel);
    if (text->failed || catalog->header_starts.failed) {
        return false;
    }
    const size_t size = text->size - start;
    const uint64_t hash = tpk_hash(text->data + start, size, 0);
    const size_t *starts = (const size_t *)catalog->header_starts.data;
    size_t number = tpk_map_get(&catalog->header_numbers, hash);
    if (number > 0 && memcmp(text->data + starts[number - 1], text->data + start, size) == 0) {
        text->size = start;
        tpk_put_varint(entries, ENTRY_KNOWN_KERNEL + tpk_zigzag(number - catalog->last.header));
    } else {
        tpk_put_bytes(&catalog->header_starts, &start, sizeof start);
        number = catalog->header_starts.size / sizeof start;
        tpk_put_varint(entries, ENTRY_NEW_KERNEL);
    }
    tpk_put_signed(entries, kernel->id - catalog->last.kernel_id);
    tpk_put_signed(entries, kernel->stream_id - catalog->last.stream_id);
    catalog->last.header = number;
    catalog->last.kernel_id = kernel->id;
    catalog->last.stream_id = kernel->stream_id;
    return tpk_map_put(&catalog->header_numbers, hash, number);
}

static void add_copy(tpk_catalog_writer *catalog, const tpk_copy *copy)
{
    tpk_put_varint(&catalog->columns[CATALOG_ENTRIES],
                   copy->trailing_text != NULL ? ENTRY_COPY_WITH_TEXT : ENTRY_COPY);
    tpk_put_distance(&catalog->columns[CATALOG_COPIES], copy->address - catalog->last.copy_address);
    tpk_put_distance(&catalog->columns[CATALOG_COPIES], copy->size);
    catalog->last.copy_address = copy->address;
    if (copy->trailing_text != NULL) {
        tpk_put_string(&catalog->columns[CATALOG_TEXT], copy->trailing_text);
    }
}

tpk_status tpk_catalog_add(tpk_catalog_writer *catalog, const tpk_record *record, tpk_error *error)
{
    tpk_buffer *text = &catalog->columns[CATALOG_TEXT];
    const size_t start = text->size;
    if (record->type == TPK_RECORD_COPY) {
        add_copy(catalog, record->copy);
    } else if (record->type == TPK_RECORD_COMMAND) {
        tpk_put_varint(&catalog->columns[CATALOG_ENTRIES], ENTRY_COMMAND);
        tpk_put_string(text, record->command->text != NULL ? record->command->text : "");
    } else if (record->kernel->property_count > TPK_MAX_PROPERTIES) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "a kernel has over %d header lines",
                        TPK_MAX_PROPERTIES);
    } else if (!add_kernel(catalog, record->kernel)) {
        return tpk_fail_memory(error);
    }
    if (text->size - start > TPK_MAX_TEXT_SIZE) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "a %s has over %d MiB of text",
                        tpk_record_name(record->type), TPK_MAX_TEXT_SIZE >> 20);
    }
    catalog->count++;
    return TPK_OK;
}

void tpk_catalog_restart(tpk_catalog_writer *catalog)
{
    catalog->count = 0;
    catalog->last = (tpk_catalog_history){0};
    catalog->header_starts.size = 0;
    tpk_map_clear(&catalog->header_numbers);
}

void tpk_catalog_writer_free(tpk_catalog_writer *catalog)
{
    tpk_free_buffers(catalog->columns, CATALOG_COLUMNS);
    tpk_map_free(&catalog->header_numbers);
    tpk_buffer_free(&catalog->header_starts);
}

void tpk_catalog_begin(tpk_catalog_reader *catalog, uint32_t count)
{
    catalog->left = count;
    catalog->last = (tpk_catalog_history){0};
    catalog->headers.size = 0;
}

static void note_new_header(tpk_catalog_reader *catalog)
{
    tpk_span *text = &catalog->columns[CATALOG_TEXT];
    tpk_bytes header = {.data = text->at};
    get_header(text, catalog);
    header.size = (size_t)(text->at - header.data);
    if (!text->failed) {
        tpk_put_bytes(&catalog->headers, &header, sizeof header);
    }
    catalog->last.header = catalog->headers.size / sizeof header;
}

static tpk_status next_kernel(tpk_catalog_reader *catalog, uint64_t entry)
{
    tpk_span *entries = &catalog->columns[CATALOG_ENTRIES];
    tpk_catalog_history *last = &catalog->last;
    catalog->kernel.id = last->kernel_id += tpk_get_signed(entries);
    catalog->kernel.stream_id = last->stream_id += tpk_get_signed(entries);
    if (entry == ENTRY_NEW_KERNEL) {
        note_new_header(catalog);
    } else {
        last->header += tpk_unzigzag(entry - ENTRY_KNOWN_KERNEL);
    }
    if (last->header - 1 >= catalog->headers.size / sizeof(tpk_bytes)) {
        return catalog->headers.failed ? TPK_ERROR_MEMORY : TPK_ERROR_INPUT;
    }
    const tpk_bytes header = ((const tpk_bytes *)catalog->headers.data)[last->header - 1];
    catalog->header.size = 0;
    tpk_put_bytes(&catalog->header, header.data, header.size);
    tpk_span copy = tpk_span_of(catalog->header.data, catalog->header.size);
    get_header(&copy, catalog);
    const bool failed = catalog->headers.failed || catalog->header.failed ||
                        catalog->properties.failed || catalog->file_name.failed;
    return failed ? TPK_ERROR_MEMORY : TPK_OK;
}

tpk_status tpk_catalog_next(tpk_catalog_reader *catalog, tpk_record *record)
{
    tpk_span *text = &catalog->columns[CATALOG_TEXT];
    const uint64_t entry = tpk_get_varint(&catalog->columns[CATALOG_ENTRIES]);
    catalog->left--;
    if (entry >= ENTRY_NEW_KERNEL) {
        TPK_TRY(next_kernel(catalog, entry));
        *record = (tpk_record){.type = TPK_RECORD_KERNEL, .kernel = &catalog->kernel};
    } else if (entry == ENTRY_COMMAND) {
        catalog->command.text = tpk_get_string(text);
        *record = (tpk_record){.type = TPK_RECORD_COMMAND, .command = &catalog->command};
    } else {
        tpk_span *copies = &catalog->columns[CATALOG_COPIES];
        catalog->copy.address = catalog->last.copy_address += tpk_get_distance(copies);
        catalog->copy.size = tpk_get_distance(copies);
        catalog->copy.trailing_text = entry == ENTRY_COPY_WITH_TEXT ? tpk_get_string(text) : NULL;
        *record = (tpk_record){.type = TPK_RECORD_COPY, .copy = &catalog->copy};
    }
    return tpk_any_span_failed(catalog->columns, CATALOG_COLUMNS) ? TPK_ERROR_INPUT : TPK_OK;
}

void tpk_catalog_reader_free(tpk_catalog_reader *catalog)
{
    tpk_buffer_free(&catalog->storage);
    tpk_buffer_free(&catalog->headers);
    tpk_buffer_free(&catalog->header);
    tpk_buffer_free(&catalog->properties);
    tpk_buffer_free(&catalog->file_name);
}
