/* Sorts the events of a batch, so that those of one key are adjacent, and the table is accessed in index order. */
#pragma once

#include "scd/event.h"

/* Sorts by packed key, and keeps the arrival order within a key. Overwrites `scratch`. */
void events_sort(Event **events, size_t count, Buffer *scratch);
