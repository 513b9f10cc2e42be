#include "core/stats/timeline.h"

#include "core/util/list.h"

enum { MAX_INTERVALS = 500000 }; /* viewers cannot open many more */

void timeline_add(struct timeline *timeline, struct interval interval) {
    struct interval *list = timeline->count == MAX_INTERVALS
                                ? NULL
                                : list_reserve_one(timeline->list, timeline->count,
                                                   &timeline->capacity, sizeof interval);
    timeline->left_out += !list;
    if (!list)
        return;
    timeline->list = list;
    list[timeline->count++] = interval;
}
