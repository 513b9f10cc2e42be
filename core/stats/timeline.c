#include "core/stats/timeline.h"

#include "core/util/list.h"

enum { MOST_STRETCHES = 500000 }; /* viewers cannot open many more */

void timeline_add(struct timeline *timeline, struct stretch stretch) {
    struct stretch *list =
        timeline->count == MOST_STRETCHES
            ? NULL
            : list_with_room(timeline->list, timeline->count, &timeline->capacity, sizeof stretch);
    timeline->left_out += !list;
    if (!list)
        return;
    timeline->list = list;
    list[timeline->count++] = stretch;
}
