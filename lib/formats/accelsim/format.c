#include "formats/accelsim/header.h"
#include "formats/accelsim/list.h"
#include "formats/accelsim/names.h"
#include "formats/accelsim/sink.h"
#include "formats/accelsim/source.h"
#include "formats/accelsim/tracez.h"

static const char *const settings[] = {"app", NULL};

static bool recognize_tracez(const tpk_input *input)
{
    return tpk_input_kind_of(input) == TPK_INPUT_BYTES &&
           tpk_tracez_recognize(tpk_input_head(input));
}

static bool recognize_accelsim(const tpk_input *input)
{
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return true;
    }
    const tpk_bytes head = tpk_input_head(input);
    return tpk_header_recognize(head)
               ? !tpk_tracez_recognize(head)
               : tpk_list_recognize(head) || tpk_is_list_name(tpk_input_name(input));
}

const tpk_format tpk_format_accelsim = {
    .name = "accelsim",
    .settings = settings,
    .recognize = recognize_accelsim,
    .open_source = tpk_accelsim_open_source,
    .open_sink = tpk_accelsim_open_sink,
    .open_text_sink = tpk_accelsim_open_text_sink,
};

const tpk_format tpk_format_tracez = {
    .name = "tracez",
    .settings = settings,
    .recognize = recognize_tracez,
    .open_source = tpk_accelsim_open_source,
    .open_sink = tpk_tracez_open_sink,
};
