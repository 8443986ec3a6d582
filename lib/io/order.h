/* Checks that records come in the order that record.h lays down. Zeroed, it is at the start. */
#ifndef TPK_IO_ORDER_H
#define TPK_IO_ORDER_H

#include <tracepack/record.h>

typedef struct tpk_order {
    tpk_record_type last;  /* the last record that others depend on; 0 at the start */
    tpk_record_type holds; /* what may follow it in batches */
    uint64_t left;         /* how many of those may still come */
    uint64_t kernel_id;
    tpk_dim3 block_id;
    tpk_warp warp;
} tpk_order;

TPK_MUST_USE tpk_status tpk_order_step_slowly(tpk_order *order, const tpk_record *records,
                                              size_t count, tpk_error *error);

/* Records out of order are a TPK_ERROR_INPUT. */
TPK_MUST_USE static inline tpk_status tpk_order_step(tpk_order *order, const tpk_record *records,
                                                     size_t count, tpk_error *error)
{
    if (records->type == order->holds && count <= order->left) {
        order->left -= count;
        return TPK_OK;
    }
    return tpk_order_step_slowly(order, records, count, error);
}

/* Fails if a warp still lacks instructions. */
TPK_MUST_USE tpk_status tpk_order_end(const tpk_order *order, tpk_error *error);

static inline uint64_t tpk_warp_length(const tpk_warp *warp)
{
    return warp->instruction_count + warp->dropped_count;
}

enum { TPK_PLACE_SIZE = 128 };

/* "warp 0 of block 1,0,0 in kernel 2", for the latest warp. */
const char *tpk_order_place(const tpk_order *order, char place[TPK_PLACE_SIZE]);

#endif
