/* A window is a part of a key's history: the rows and side records from a given time on, preceded by the last row and
 * the last side record from before that time. It makes the cost of a late event depend on how late the event is, not on
 * the length of the history. A bounded window also omits the rows that are too new for the event to affect. */
#pragma once

#include "scd/fold/fold.h"

/* A bounded window has this many rows that start after its limit. The first can merge with a late event's version. */
constexpr size_t WINDOW_TRAILING_ROW_COUNT = 2;

typedef struct {
    Instant start; /* INSTANT_NONE if the events need the full history */
    Instant limit; /* the time of the last event; INSTANT_INFINITY if the window must reach the end of the history */
} Window;

/* Returns a window that may be sufficient for `events`. */
Window window_choose(const FoldOptions *options, const KeyHistory *latest_state, Event *const *events,
                     size_t event_count);
/* Sets `has_window_end` from the window's rows. If it is set, only the side records before the end of the last row
 * belong to the window. */
void window_detect_end(Window window, KeyHistory *history);
/* Like fold_key, for a fetched window, which it modifies. If `history->has_window_end`, the result has the window's
 * rows only, so the key's new latest state is the result of window_update_latest_state. */
[[nodiscard]] bool window_fold(const FoldContext *context, Window window, KeyHistory *history, Event *const *events,
                               size_t event_count, FoldResult *result);
/* Returns the key's latest state after a fold of a window with an end. */
KeyHistory window_update_latest_state(const KeyHistory *latest_state, const FoldResult *result);
