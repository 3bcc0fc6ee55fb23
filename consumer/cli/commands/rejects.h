/* Iterates over the stored rejects that a command line selects. */
#pragma once

#include "consumer/cli/commands/command.h"
#include "scd/state/rejects.h"

/* Borrowed, until the visitor returns. */
typedef struct {
    const DimensionConfig *dimension;
    StoredReject stored;
} SelectedReject;

typedef struct {
    const Config *config;
    Arena arena;
    Db *db;
    bool has_state;
    RejectSelection selection;
    int64_t match_count; /* set by rejects_visit: how many there are without the limit */
} RejectQuery;

typedef enum { REJECTS_BRIEF, REJECTS_FULL, REJECTS_FULL_IN_SOURCE_ORDER } RejectDetail;
typedef bool RejectVisitor(void *context, const SelectedReject *reject, Error *error);

/* With `requires_selection`, the command line must have ids or --all. Call rejects_close also after a failure. */
[[nodiscard]]
bool rejects_select(RejectQuery *query, const Invocation *invocation, bool requires_selection, Error *error);
/* Calls `visit` for each reject of one database snapshot. `query->db` is busy until it returns. */
[[nodiscard]]
bool rejects_visit(RejectQuery *query, RejectDetail detail, RejectVisitor *visit, void *context, Error *error);
void rejects_close(RejectQuery *query);
