/* A set of touched memory, as sparse bitmaps. */
#ifndef TPK_ANALYSIS_FOOTPRINT_H
#define TPK_ANALYSIS_FOOTPRINT_H

#include "analysis/walk.h"
#include "util/map.h"

/* Zeroed, it is empty. Every call on one set takes the same `line_shift`. */
typedef struct tpk_touched {
    tpk_map words; /* a bit for each sector, or for each line if lines are smaller */
} tpk_touched;

/* These three return false if out of memory. */
TPK_MUST_USE bool tpk_touch_sectors(tpk_touched *set, unsigned line_shift,
                                    const tpk_sector *sectors, unsigned count);
TPK_MUST_USE bool tpk_touch_range(tpk_touched *set, unsigned line_shift, uint64_t first,
                                  uint64_t last);
TPK_MUST_USE bool tpk_touch_all(tpk_touched *set, const tpk_touched *other);

TPK_MUST_USE tpk_status tpk_measure_touched(const tpk_touched *set, unsigned line_shift,
                                            tpk_footprint *footprint, tpk_error *error);

#endif
