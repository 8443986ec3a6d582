/* The tag array, against a model that stamps each line with the time of its last use. */
#include "memory/tags.h"
#include "support/random.h"
#include "support/testing.h"

enum { SETS = 4, WAYS = 24, TAGS = 3 * SETS * WAYS, ROUNDS = 20000 };

typedef struct model_line {
    uint32_t used_at; /* 0 if it is absent */
    bool pending, dirty;
} model_line;

/* TAGS if there is none. */
static uint64_t model_victim(const model_line *lines, uint32_t set, bool spare_dirty)
{
    uint64_t victim = TAGS;
    for (uint64_t tag = set; tag < TAGS; tag += SETS) {
        const model_line *line = &lines[tag];
        if (line->used_at != 0 && !line->pending && !(spare_dirty && line->dirty) &&
            (victim == TAGS || line->used_at < lines[victim].used_at)) {
            victim = tag;
        }
    }
    return victim;
}

/* Returns 0 if no line can be replaced. */
static uint32_t allocate(struct cache_tags *tags, model_line *lines, uint64_t tag, bool spare_dirty)
{
    const uint32_t set = tag % SETS;
    if (cache_tags_has_room(tags, set)) {
        return cache_tags_install(tags, set, 0, tag);
    }
    const uint64_t expected = model_victim(lines, set, spare_dirty);
    const uint32_t victim = cache_tags_victim(tags, set, spare_dirty);
    ck_assert_uint_eq(victim == 0 ? TAGS : tags->lines[victim].tag, expected);
    if (victim == 0) {
        return 0;
    }
    lines[expected].used_at = 0;
    return cache_tags_install(tags, set, victim, tag);
}

START_TEST(the_victim_is_the_least_recent_that_may_go)
{
    struct cache_tags tags;
    model_line lines[TAGS] = {0};
    rng random = {1};
    ck_assert(cache_tags_init(&tags, SETS, WAYS));
    for (uint32_t now = 1; now <= ROUNDS; now++) {
        const uint64_t tag = random_below(&random, TAGS);
        uint32_t index = cache_tags_find(&tags, tag);
        ck_assert_int_eq(index != 0, lines[tag].used_at != 0);
        index = index != 0 ? index : allocate(&tags, lines, tag, random_below(&random, 4) != 0);
        if (index != 0) {
            cache_tags_touch(&tags, index);
            lines[tag] =
                (model_line){now, random_below(&random, 4) == 0, random_below(&random, 3) == 0};
            tags.lines[index].pending = lines[tag].pending;
            tags.lines[index].dirty = lines[tag].dirty;
        }
    }
    cache_tags_free(&tags);
}
END_TEST

START_TEST(lines_that_were_passed_over_keep_their_age)
{
    static const uint32_t filled[] = {3, 5, 1, 4, 2};
    enum { LINES = sizeof filled / sizeof *filled };
    struct cache_tags tags;
    ck_assert(cache_tags_init(&tags, 1, LINES));
    for (uint32_t tag = 1; tag <= LINES; tag++) {
        tags.lines[cache_tags_install(&tags, 0, 0, tag)].pending = 1;
    }
    ck_assert_uint_eq(cache_tags_victim(&tags, 0, false), 0);
    for (size_t i = 0; i < LINES; i++) {
        const uint32_t index = cache_tags_find(&tags, filled[i]);
        tags.lines[index].pending = 0;
        cache_tags_release(&tags, index);
    }
    for (uint32_t tag = 1; tag <= LINES; tag++) {
        const uint32_t victim = cache_tags_victim(&tags, 0, false);
        ck_assert_uint_eq(tags.lines[victim].tag, tag);
        cache_tags_install(&tags, 0, victim, LINES + tag);
    }
    cache_tags_free(&tags);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tags");
    TCase *tests = add_case(suite, "tags");
    tcase_add_test(tests, the_victim_is_the_least_recent_that_may_go);
    tcase_add_test(tests, lines_that_were_passed_over_keep_their_age);
    return suite;
}
