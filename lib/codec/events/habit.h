/* How a decision that keeps going the same way stops being coded.
 *
 * A steady decision is only counted in a run, and costs a surprise when it goes otherwise. A loop
 * would pay that at each exit. So a decision can also coast: it is counted in the run for as many
 * turns as the loop usually makes, and is coded again where the exit is due. */
#ifndef TPK_CODEC_EVENTS_HABIT_H
#define TPK_CODEC_EVENTS_HABIT_H

#include "util/bits.h"
#include <stdbool.h>

enum { MOST_PATIENCE = 48, TRUSTED_STREAK = 2, SHORTEST_COAST = 4, LONGEST_MEASURED_STREAK = 1024 };

typedef struct tpk_habit {
    uint8_t wait;     /* times that it must still go the same way; 0 if it is steady */
    uint8_t patience; /* the wait after a change; it grows with each surprise */
    uint16_t coast;   /* turns that it still coasts */
    uint16_t streak;  /* times that it has gone the same way, but for the steady ones */
    uint16_t usual_streak;
    uint8_t trust; /* rises when a streak is the usual one, and else falls */
} tpk_habit;

/* After a coded decision. With masks and a table, since `same` is hard to predict. */
TPK_INLINE void tpk_keep_habit(tpk_habit *habit, bool same)
{
    /* While the streak lasts; when it ends elsewhere; when it ends as usual. */
    static const uint8_t next_trust[3][8] = {
        {0, 1, 2, 3, 4, 5, 6, 7}, {0, 0, 1, 2, 3, 4, 5, 6}, {1, 2, 3, 4, 5, 6, 7, 7}};
    const unsigned kept = 0U - same;
    const bool ends = !same & (habit->streak > 0);
    const bool is_trusted = habit->trust >= TRUSTED_STREAK;
    const unsigned replaced = 0U - (ends & !is_trusted);
    habit->trust = next_trust[ends << (habit->streak == habit->usual_streak)][habit->trust];
    habit->usual_streak =
        (uint16_t)((habit->streak & replaced) | (habit->usual_streak & ~replaced));
    habit->streak = (uint16_t)((habit->streak + 1) & kept);
    habit->wait = (uint8_t)(((habit->wait - (habit->wait > 0)) & kept) | (habit->patience & ~kept));
    if (TPK_UNLIKELY(same & is_trusted & (habit->streak + SHORTEST_COAST <= habit->usual_streak))) {
        habit->coast = habit->usual_streak - habit->streak;
        habit->wait = habit->patience + 1;
    } else if (TPK_UNLIKELY(habit->wait == 0) && habit->patience == MOST_PATIENCE &&
               habit->streak < LONGEST_MEASURED_STREAK) {
        /* It has had several surprises, so it coasts to learn how long its loop is. */
        habit->coast = LONGEST_MEASURED_STREAK - habit->streak;
        habit->wait = 1;
    }
}

TPK_INLINE bool tpk_is_habit_counted(const tpk_habit *habit)
{
    return habit->wait == 0 || habit->coast > 0;
}

/* After a counted decision that went otherwise. */
TPK_INLINE void tpk_break_habit(tpk_habit *habit)
{
    habit->coast = 0;
    habit->patience = habit->patience < MOST_PATIENCE / 4 ? 4 * habit->patience + 4 : MOST_PATIENCE;
}

TPK_INLINE bool tpk_is_habit_due(const tpk_habit *habit)
{
    return habit->streak == habit->usual_streak;
}

#endif
