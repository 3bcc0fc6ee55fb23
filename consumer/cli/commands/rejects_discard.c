/* tidemark rejects discard. It changes no history, so it needs no lease. */
#include <stdio.h>

#include "base/terminal/output.h"
#include "consumer/cli/commands/rejects.h"

static bool collect_id(void *ids, const SelectedReject *reject, Error *) {
    buffer_add(ids, &reject->stored.id, sizeof reject->stored.id);
    return true;
}

/* Deletes only the rejects that the prompt counted, not those that were added since. */
static bool discard_rejects(RejectQuery *query, const Invocation *invocation, Buffer *ids, Error *error) {
    if (!rejects_visit(query, REJECTS_BRIEF, collect_id, ids, error))
        return false;
    size_t count = ids->size / sizeof(int64_t);
    if (!count)
        return true;
    const char *question =
        arena_printf(&query->arena, "Delete %zu reject%s permanently?", count, get_plural_suffix((int64_t)count));
    return (!invocation->all || command_confirm(invocation, question, error)) &&
           rejects_delete_by_id(query->db, (const int64_t *)ids->data, count, error);
}

ExitStatus command_rejects_discard(const Invocation *invocation) {
    Error error;
    RejectQuery query;
    Buffer ids = {}; /* of int64_t */
    bool ok = rejects_select(&query, invocation, true, &error) && discard_rejects(&query, invocation, &ids, &error);
    if (ok)
        printf(invocation->json ? "{\"discarded\": %zu}\n" : "%zu discarded\n", ids.size / sizeof(int64_t));
    buffer_free(&ids);
    rejects_close(&query);
    return ok ? EXIT_DONE : command_report_error(&error);
}
