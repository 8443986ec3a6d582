/* What a thread has seen before must never change how it reads a line: otherwise the output would
 * depend on the number of threads. */
#include "formats/accelsim/piece.h"
#include "support/describe.h"
#include "support/random.h"
#include "support/testing.h"
#include "util/text.h"

enum { ROUNDS = 2500 };

static const char *const samples[] = {
    "0010 ffffffff 1 R1 MOV 0 0 ",
    "0010 0000ffff 1 R4 LDG.E 1 R2 4 1 0x7f4a10000000 -4 ",
    "0010 00000107 1 R4 LDG.E 1 R2 4 2 0x7f4a10000000 4 -123456789 8 ",
    "0010 00000001 1 R4 LDG.E 1 R2 4 2 0x00007f4a10000000 ",
    "0010 00000003 1 R4 LDG.E 1 R2 4 0 0x00007f4a10000000 0x00007f4a10000040 ",
    "0020 ffffffff 1 R8 HGMMA.64x8x16.F32 5 UR10 UR12 R100 R101 R102 1 0 ",
    "0030 00000001 0 UTMALDG.2D 0 128 0x00000400 1 0x0003 256 0 4 0x7f00 2 128 ",
    "0000 ffffffff 0 REPLAY_START 0 0 ",
};

static const char *const endings[] = {"",   "NoVal ", "Val 1 0000002a ", "Val 1 2a ",
                                      "7 ", "text  ", "NoVal text"};

static void put_text_piece(text_piece *piece, const line_grammar *grammar, const tpk_buffer *text)
{
    tpk_piece_reset(piece);
    tpk_put_bytes(&piece->text, text->data, text->size);
    memset(tpk_buffer_reserve(&piece->text, TEXT_SLACK), 0, TEXT_SLACK);
    piece->grammar = *grammar;
    piece->shapes = tpk_shapes_create();
    tpk_piece_parse(piece);
}

/* Describes the last line of the text, and returns whether all of it was read. */
static bool describe_last(text_piece *piece, const line_grammar *grammar, const tpk_buffer *text,
                          tpk_buffer *description)
{
    put_text_piece(piece, grammar, text);
    description->size = 0;
    if (piece->status != TPK_OK) {
        tpk_put_text(description, piece->error.message);
    } else if (piece->insts.size > 0) {
        const tpk_gpu_inst *end = (const tpk_gpu_inst *)(piece->insts.data + piece->insts.size);
        describe_record(description,
                        &(tpk_record){.type = TPK_RECORD_GPU_INST, .gpu_inst = end - 1});
    }
    return piece->status == TPK_OK;
}

static void invent_line(tpk_buffer *line, const line_grammar *grammar, const char *sample,
                        rng *random)
{
    static const char bytes[] = "0019fx- \t\rVR";
    line->size = 0;
    tpk_put_text(line, grammar->core ? "3 12 " : "");
    tpk_put_text(line, grammar->source_line ? "41 " : "");
    tpk_put_text(line, sample);
    for (unsigned i = one_in(random, 8); i < grammar->most_immediates; i++) {
        tpk_put_text(line, "0 ");
    }
    tpk_put_text(line,
                 endings[random_below(random, 2) * random_below(random, TPK_COUNT_OF(endings))]);
    line->size -= one_in(random, 4);
    if (one_in(random, 3)) {
        const size_t at = 1 + random_below(random, line->size - 1);
        line->data[at] = (uint8_t)bytes[random_below(random, sizeof bytes - 1)];
    }
    tpk_put_byte(line, '\n');
}

START_TEST(earlier_lines_do_not_matter)
{
    const uint8_t immediates = _i % 3;
    const line_grammar grammar = {.least_immediates = immediates,
                                  .most_immediates = immediates,
                                  .surplus = immediates == 0,
                                  .core = _i / 3 == 1,
                                  .source_line = _i / 3 == 2};
    rng random = {(uint64_t)_i + 1};
    text_piece piece = {0};
    tpk_buffer history = {0};
    tpk_buffer line = {0};
    tpk_buffer alone = {0};
    tpk_buffer in_context = {0};
    for (int round = 0; round < ROUNDS; round++) {
        const char *sample = samples[round / 20 % TPK_COUNT_OF(samples)];
        history.size = round % 20 == 0 ? 0 : history.size;
        invent_line(&line, &grammar, sample, &random);
        const bool valid = describe_last(&piece, &grammar, &line, &alone);
        tpk_put_bytes(&history, line.data, line.size);
        describe_last(&piece, &grammar, &history, &in_context);
        tpk_error error;
        if (!same_descriptions(&alone, &in_context, &error)) {
            ck_abort_msg("%.*s%s", (int)history.size, history.data, error.message);
        }
        history.size -= valid ? 0 : line.size;
    }
    tpk_piece_free(&piece);
    tpk_buffer_free(&history);
    tpk_buffer_free(&line);
    tpk_buffer_free(&alone);
    tpk_buffer_free(&in_context);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("accelsim shapes");
    tcase_add_loop_test(add_case(suite, "shapes"), earlier_lines_do_not_matter, 0, 9);
    return suite;
}
