/* A table with one row for each key and no side records drops late events. A late event can still have the newest
 * value of a column that the later events omitted (a TOAST placeholder, or a missing field). The key's LogState
 * therefore records which event supplied each such value. Unrelated to BEHAVIOR_CARRY. */
#pragma once

#include "scd/fold/fold_state.h"

/* Records the columns that `event`, the key's newest, omits. Call before it is applied and its position is recorded. */
void carried_values_update(FoldState *fold, const Event *event);
/* Copies to the row those values of the late `event` that are newer than the row's. */
void carried_values_apply_late_event(FoldState *fold, const Event *event);
