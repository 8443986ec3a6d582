/* The queues and pools that grow on demand. */
#include "gpu/heap.h"
#include "support/testing.h"

START_TEST(a_ring_keeps_its_order_as_it_grows_and_wraps)
{
    gpu_heap heap = {0};
    gpu_ring ring = gpu_ring_make(&heap, sizeof(int));
    ring.head = ring.tail = UINT32_MAX - 100;
    for (int pushed = 0, popped = 0; pushed < 3000; pushed++) {
        *(int *)gpu_ring_push(&heap, &ring, sizeof(int)) = pushed;
        if (pushed % 3 == 0) {
            const int first = *(int *)gpu_ring_at(&ring, ring.head++, sizeof(int));
            ck_assert_int_eq(first, popped);
            popped++;
        }
    }
    ck_assert_uint_eq(gpu_ring_size(&ring), 2000);
    gpu_heap_free(&heap);
}
END_TEST

START_TEST(a_pool_gives_each_16_bit_number_once)
{
    gpu_heap heap = {0};
    gpu_pool pool = {0};
    uint32_t count = 0;
    for (; gpu_pool_has_room(&heap, &pool, sizeof count); count++) {
        const uint32_t number = gpu_pool_take(&pool, sizeof count);
        ((uint32_t *)pool.items)[number] = number;
    }
    ck_assert_uint_eq(count, UINT16_MAX);
    ck_assert(!heap.failed);
    while (count > 0 && ((uint32_t *)pool.items)[count] == count) {
        count--;
    }
    ck_assert_uint_eq(count, 0);
    gpu_pool_return(&pool, 7, sizeof count);
    ck_assert_uint_eq(gpu_pool_take(&pool, sizeof count), 7);
    gpu_heap_free(&heap);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("heap");
    TCase *tests = add_case(suite, "heap");
    tcase_add_test(tests, a_ring_keeps_its_order_as_it_grows_and_wraps);
    tcase_add_test(tests, a_pool_gives_each_16_bit_number_once);
    return suite;
}
