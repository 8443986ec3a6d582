#include "describe.h"

tpk_status describe_trace(tpk_buffer *text, const char *path, const tpk_read_options *options,
                          tpk_error *error)
{
    tpk_reader *reader = NULL;
    tpk_record record;
    tpk_status status = tpk_reader_open(path, options, &reader, error);
    while (status == TPK_OK && (status = tpk_reader_next(reader, &record, error)) == TPK_OK) {
        describe_record(text, &record);
    }
    tpk_reader_close(reader);
    return status == TPK_END ? TPK_OK : status;
}
