#include "consumer/cli/commands/rejects.h"

#include <stdlib.h>

#include "base/core/text.h"
#include "scd/state/migrate.h"

constexpr size_t MAX_ID_DIGITS = 18;

static bool select_ids(RejectQuery *query, const Invocation *invocation, bool requires_selection, Error *error) {
    if (invocation->all && invocation->argument_count)
        return fail(error, ERROR_CONFIG, "give either ids or --all, not both");
    if (requires_selection && !invocation->all && !invocation->argument_count) {
        error_set(error, ERROR_CONFIG, "no reject is named");
        return fail_with_hint(error, "Give the ids that `tidemark rejects list` shows, or --all.");
    }
    int64_t *ids = arena_array(&query->arena, int64_t, invocation->argument_count);
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->argument_count; i++) {
        const char *id = invocation->arguments[i];
        size_t digits = strspn(id, "0123456789");
        ok = (digits && digits <= MAX_ID_DIGITS && !id[digits]) ||
             fail(error, ERROR_CONFIG, "\"%s\" is not the id of a reject",
                  text_truncate_for_message(id, strlen(id)).text);
        ids[i] = strtoll(id, nullptr, 10);
    }
    query->selection.ids = ids;
    query->selection.id_count = invocation->argument_count;
    return ok;
}

static bool select_dimensions(RejectQuery *query, const char *name, Error *error) {
    const Config *config = query->config;
    const DimensionConfig *only = name ? config_find_dimension(config, name, error) : nullptr;
    if (name && !only)
        return false;
    const char **names = arena_array(&query->arena, const char *, config->dimension_count);
    for (size_t i = 0; i < config->dimension_count; i++)
        if (!only || only == &config->dimensions[i])
            names[query->selection.dimension_count++] = config->dimensions[i].spec.name;
    query->selection.dimension_names = names;
    return true;
}

static bool check_ids(const RejectQuery *query, const Invocation *invocation, Error *error) {
    int64_t missing_id = query->selection.ids[0];
    if (query->has_state && !rejects_find_missing_id(query->db, &query->selection, &missing_id, error))
        return false;
    if (missing_id < 0)
        return true;
    error_set(error, ERROR_FATAL, "%s has no reject %lld", invocation->dimension ?: query->config->path,
              (long long)missing_id);
    return fail_with_hint(error, "`tidemark rejects list` shows the ids.");
}

bool rejects_select(RejectQuery *query, const Invocation *invocation, bool requires_selection, Error *error) {
    *query = (RejectQuery){.config = invocation->config,
                           .selection.limit = invocation->limit ? strtoll(invocation->limit, nullptr, 10) : 0};
    if (!select_ids(query, invocation, requires_selection, error) ||
        !select_dimensions(query, invocation->dimension, error))
        return false;
    query->db = db_connect(query->config->conninfo, error);
    int format_version = 0;
    bool is_open = query->db && state_read_format_version(query->db, &format_version, error);
    query->has_state = format_version;
    return is_open && (!query->selection.id_count || check_ids(query, invocation, error));
}

typedef struct {
    const Config *config;
    RejectVisitor *visit;
    void *context;
} VisitContext;

static bool visit_stored_reject(void *context, const StoredReject *stored, Error *error) {
    const VisitContext *visit_context = context;
    SelectedReject reject = {config_find_dimension(visit_context->config, stored->dimension_name, error), *stored};
    return reject.dimension && visit_context->visit(visit_context->context, &reject, error);
}

bool rejects_visit(RejectQuery *query, RejectDetail detail, RejectVisitor *visit, void *context, Error *error) {
    query->selection.includes_payload = detail != REJECTS_BRIEF;
    query->selection.is_in_source_order = detail == REJECTS_FULL_IN_SOURCE_ORDER;
    VisitContext visit_context = {query->config, visit, context};
    return !query->has_state || rejects_for_each(query->db, &query->selection, visit_stored_reject, &visit_context,
                                                 &query->match_count, error);
}

void rejects_close(RejectQuery *query) {
    PQfinish(query->db);
    arena_free(&query->arena);
}
