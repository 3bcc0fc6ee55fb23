#include "scd/event.h"

const char *const OUTCOME_NAMES[OUTCOME_COUNT] = {
    [OUTCOME_NEW] = "new",           [OUTCOME_CHANGED] = "changed",   [OUTCOME_UNCHANGED] = "unchanged",
    [OUTCOME_REPEATED] = "repeated", [OUTCOME_LATE] = "late",         [OUTCOME_DELETED] = "deleted",
    [OUTCOME_SKIPPED] = "skipped",   [OUTCOME_REJECTED] = "rejected",
};
