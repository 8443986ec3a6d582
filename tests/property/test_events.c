/* Any events come back from a .tpk as they went in: programs, noise, and more sites than the model
 * has room for. */
#include "support/random.h"
#include "support/testing.h"
#include <stdlib.h>
#include <string.h>

typedef struct invented {
    tpk_event event;
    tpk_event_access accesses[TPK_MAX_EVENT_ACCESSES];
    uint8_t bytes[TPK_MAX_EVENT_ENCODING];
} invented;

typedef struct program {
    rng random;
    uint32_t site_count, noise; /* one choice in `noise` is not the site's usual one */
    uint64_t site, time, thread, address, index;
} program;

static uint64_t odd_number(rng *random)
{
    const uint64_t bits = random_bits(random) >> random_below(random, 64);
    const uint64_t shifted = bits << random_below(random, 64);
    const uint64_t choices[] = {0, 1, UINT64_MAX, UINT64_C(1) << 63, bits, shifted, 0 - shifted};
    return RANDOM_ITEM(random, choices);
}

static uint64_t next_address(program *self, rng *site)
{
    const uint64_t base = odd_number(site);
    const uint64_t stride = 8 * (uint64_t)random_below(site, 9);
    const uint64_t choices[] = {base, base + stride * self->index, self->address + stride,
                                base + stride * random_below(&self->random, 5)};
    const uint64_t usual = RANDOM_ITEM(site, choices);
    return self->address = one_in(&self->random, self->noise) ? odd_number(&self->random) : usual;
}

/* All that is fixed for a site comes from a generator that starts at its number. */
static void invent_event(program *self, invented *made)
{
    rng *random = &self->random;
    self->site = one_in(random, self->noise) ? random_below(random, self->site_count)
                                             : (self->site + 1) % self->site_count;
    self->thread = one_in(random, 20 * self->noise) ? odd_number(random) % 200 : self->thread;
    self->index++;
    rng site = {scramble(self->site)};
    tpk_event *event = memset(&made->event, 0, sizeof *event);
    event->pc = one_in(&site, 9) ? odd_number(&site) : 0x4000 + 3 * (self->site / 2);
    event->kind = (uint8_t)random_below(&site, TPK_EVENT_KINDS);
    event->branch = (uint8_t)random_below(&site, TPK_BRANCH_KINDS);
    event->taken = event->branch == TPK_BRANCH_CONDITIONAL && one_in(random, 2);
    event->present = random_below(&site, 2 * TPK_EVENT_HAS_TAKEN);
    event->length = (uint16_t)(one_in(&site, 9) ? odd_number(&site) : 4);
    event->code = (uint16_t)(one_in(&site, 9) ? odd_number(&site) : 0);
    event->layout = one_in(&site, 9) ? odd_number(&site) : 0;
    event->thread = self->thread;
    event->time = self->time += one_in(&site, 5) ? odd_number(random) : 0;
    event->value = event->present & TPK_EVENT_HAS_VALUE ? next_address(self, &site) : 0;
    for (size_t i = 0; i < sizeof made->bytes; i++) {
        made->bytes[i] = (uint8_t)random_bits(&site);
    }
    event->destinations = made->bytes;
    event->sources = made->bytes + TPK_MAX_EVENT_REGISTERS;
    if (one_in(&site, 4)) {
        event->destination_count = (uint8_t)random_below(&site, TPK_MAX_EVENT_REGISTERS + 1);
        event->source_count = (uint8_t)random_below(&site, TPK_MAX_EVENT_REGISTERS + 1);
        event->encoding = (tpk_bytes){made->bytes, random_below(&site, sizeof made->bytes + 1)};
    }
    event->text = (tpk_bytes){made->bytes, one_in(&site, 9) ? random_below(random, 9) : 0};
    event->accesses = made->accesses;
    event->access_count = (uint8_t)random_below(&site, one_in(&site, 9) ? 9 : 2);
    for (unsigned i = 0; i < event->access_count; i++) {
        made->accesses[i].address = next_address(self, &site);
        made->accesses[i].size = (uint32_t)(one_in(&site, 9) ? odd_number(&site) : 8);
        made->accesses[i].operation = random_below(&site, TPK_EVENT_OPERATIONS);
    }
}

static bool same_bytes(const void *first, const void *second, size_t size)
{
    return size == 0 || memcmp(first, second, size) == 0;
}

static bool same_event(const tpk_event *a, const tpk_event *b)
{
    return same_bytes(a, b, offsetof(tpk_event, source_count) + sizeof a->source_count) &&
           same_bytes(a->accesses, b->accesses, a->access_count * sizeof *a->accesses) &&
           same_bytes(a->destinations, b->destinations, a->destination_count) &&
           same_bytes(a->sources, b->sources, a->source_count) &&
           a->encoding.size == b->encoding.size && a->text.size == b->text.size &&
           same_bytes(a->encoding.data, b->encoding.data, a->encoding.size) &&
           same_bytes(a->text.data, b->text.data, a->text.size);
}

static tpk_writer *start_trace(bool best)
{
    tpk_writer *writer = NULL;
    tpk_error error;
    const tpk_stream stream = {.holds = TPK_RECORD_EVENT};
    assert_ok(tpk_writer_open("events.tpk", &(tpk_write_options){.force = true, .best = best},
                              &writer, &error),
              &error);
    assert_ok(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_STREAM, {&stream}}, &error),
              &error);
    return writer;
}

static void check_program(program start, size_t count, bool best)
{
    tpk_error error;
    invented made;
    program self = start;
    tpk_writer *writer = start_trace(best);
    for (size_t i = 0; i < count; i++) {
        invent_event(&self, &made);
        assert_ok(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_EVENT, {&made.event}}, &error),
                  &error);
    }
    assert_ok(tpk_writer_finish(writer, &error), &error);
    tpk_writer_close(writer);

    tpk_reader *reader = NULL;
    tpk_record record;
    assert_ok(tpk_reader_open("events.tpk", NULL, &reader, &error), &error);
    assert_ok(tpk_reader_next(reader, &record, &error), &error);
    self = start;
    for (size_t i = 0; i < count; i++) {
        invent_event(&self, &made);
        assert_ok(tpk_reader_next(reader, &record, &error), &error);
        if (!same_event(&made.event, record.event)) {
            ck_abort_msg("event %zu of %u sites with noise %u differs", i, start.site_count,
                         start.noise);
        }
    }
    ck_assert_int_eq(tpk_reader_next(reader, &record, &error), TPK_END);
    tpk_reader_close(reader);
}

START_TEST(programs_come_back)
{
    const char *seeds = getenv("TRACEPACK_SEEDS");
    for (uint64_t seed = 0; seed < (seeds != NULL ? strtoul(seeds, NULL, 10) : 60); seed++) {
        program self = {.random = {seed}};
        self.site_count = 1 + random_below(&self.random, 1U << seed % 10);
        self.noise = 1 + random_below(&self.random, 1U << seed % 11);
        check_program(self, random_below(&self.random, 6000), seed % 4 == 3);
    }
}
END_TEST

START_TEST(the_dictionary_starts_again_when_full)
{
    check_program((program){.site_count = 80000, .noise = 100}, 170000, false);
}
END_TEST

START_TEST(an_event_past_a_limit_is_refused)
{
    const tpk_event events[] = {{.kind = TPK_EVENT_KINDS},
                                {.access_count = TPK_MAX_EVENT_ACCESSES + 1},
                                {.source_count = TPK_MAX_EVENT_REGISTERS + 1},
                                {.encoding.size = TPK_MAX_EVENT_ENCODING + 1},
                                {.text.size = TPK_MAX_EVENT_TEXT + 1}};
    tpk_writer *writer = start_trace(false);
    tpk_error error;
    ck_assert_int_ne(
        tpk_writer_write(writer, &(tpk_record){TPK_RECORD_EVENT, {&events[_i]}}, &error), TPK_OK);
    assert_contains(error.message, "an event has");
    tpk_writer_close(writer);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("events");
    TCase *model = add_case(suite, "model");
    tcase_add_test(model, programs_come_back);
    tcase_add_test(model, the_dictionary_starts_again_when_full);
    tcase_add_loop_test(model, an_event_past_a_limit_is_refused, 0, 5);
    return suite;
}
