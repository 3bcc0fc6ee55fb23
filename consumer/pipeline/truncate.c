#include "consumer/pipeline/truncate.h"

#include "consumer/pipeline/event_time.h"
#include "consumer/pipeline/ingest_internal.h"
#include "scd/row_schema.h"
#include "scd/state/truncations.h"
#include "scd/table/predicates.h"

/* In a table that tidemark created, skips through the index from key to key: a scan would read every version of every
 * earlier cycle of truncate and reload. */
static const char *build_key_query(Arena *arena, const Layout *layout) {
    const char *keys = layout_list_key_columns(arena, layout, "t.{column}"), *table = layout->catalog.quoted_name;
    const char *is_member = predicate_build_known_member(arena, layout);
    if (!layout->state.has_created_table || !layout->has_key_index || !layout->fold_options.is_versioned)
        return arena_printf(arena, "select distinct %s from %s t where %s", keys, table, is_member);
    return arena_printf(arena,
                        "with recursive k as ((select %s from %s t where %s order by %s limit 1) union all "
                        "select n.* from k, lateral (select %s from %s t where (%s) > (%s) and %s order by %s limit 1) "
                        "n) select * from k",
                        keys, table, is_member, keys, keys, table, keys,
                        layout_list_key_columns(arena, layout, "k.{column}"), is_member, keys);
}

static bool rebuild_every_key(Ingestor *ingestor, const Message *message, Instant time, Error *error) {
    Event rebuild = event_make(EVENT_REBUILD, time, message);
    Db *db = db_connect(ingestor->session->job->runtime->config->conninfo, error);
    bool ok =
        db && router_add_event_for_keys(&ingestor->router, db,
                                        (KeyQuery){.sql = build_key_query(&ingestor->arena, ingestor->session->layout)},
                                        &rebuild, error);
    PQfinish(db);
    return ok;
}

/* Whether the key has a field that the rows lack, such as the one that ByLogicalTableRouter adds to name the table. */
static bool does_key_identify_table(const Session *session) {
    const Layout *layout = session->layout;
    for (size_t i = 0; i < session->config->metadata_column_count; i++)
        if (session->config->metadata_columns[i].is_in_key)
            return true;
    const RowSchemaHistory *history = &layout->row_schemas;
    for (size_t column = 0; history->count && column < layout->fold_options.key_column_count; column++) {
        const StoredRowSchema *schema = &history->schemas[history->count - 1];
        bool is_in_row = false;
        for (const MappedField *field = layout->mapping.fields;
             field < layout->mapping.fields + layout->mapping.field_count; field++)
            is_in_row |=
                field->column == column && name_list_contains(schema->fields, schema->field_count, field->name);
        if (!is_in_row)
            return true;
    }
    return false;
}

static bool check_single_source_table(const Ingestor *ingestor, uint32_t table_index, Error *error) {
    const SourceTableList *list = &ingestor->source_tracker.list;
    if (ingestor->config->truncate_strategy != TRUNCATES_UNSET || list->count < 2 ||
        !layout_has_table(ingestor->session->layout) || does_key_identify_table(ingestor->session))
        return true;
    error_set(
        error, ERROR_FATAL,
        "the source table %s was truncated, but the dimension also has changes of %s, and the key does not say which "
        "table a row is from",
        list->tables[table_index].name, list->tables[!table_index].name);
    return fail_with_hint(
        error,
        "Set `truncates` to source-table (close the keys whose last change came from that table), all or ignore.");
}

/* Returns the stored truncation that `truncation` repeats or, in the same instant, precedes; or nullptr. */
static const Truncation *find_covering_truncation(const FoldOptions *options, const Truncation *truncation,
                                                  bool is_redated) {
    const LogPosition *position = &truncation->position;
    for (const Truncation *stored = options->truncations; stored < options->truncations + options->truncation_count;
         stored++) {
        bool is_comparable = log_position_is_comparable(position, &stored->position);
        bool is_resent = is_comparable && (log_position_has_same_gtid(position, &stored->position) ||
                                           log_position_compare(position, &stored->position) == 0);
        bool is_same_time = stored->time == truncation->time;
        if (stored->source_table == truncation->source_table &&
            ((is_resent && (is_same_time || is_redated)) ||
             (is_same_time && (!is_comparable || log_position_compare(position, &stored->position) < 0))))
            return stored;
    }
    return nullptr;
}

static bool store_truncation(Session *session, const Truncation *truncation, Error *error) {
    if (!writers_flush(session->writers, FLUSH_ALL, error))
        return false;
    Db *db = dimension_lease_begin(&session->lease, error);
    return dimension_lease_commit(&session->lease, db,
                                  db && truncations_save(db, session->lease.state.id, truncation, error), error) &&
           session_reload_layout(session, error);
}

bool ingest_truncate(Ingestor *ingestor, const Message *message, const Change *change, Error *error) {
    Session *session = ingestor->session;
    const DimensionConfig *config = ingestor->config;
    if (config->spec.delete_strategy == DELETES_IGNORE || config->spec.write_strategy == WRITES_INSERT_ONLY ||
        config->truncate_strategy == TRUNCATES_IGNORE || !session->lease.is_held)
        return ingest_skip(ingestor, message);
    if (config->spec.delete_strategy == DELETES_REJECT ||
        (layout_has_table(session->layout) && !layout_can_store_deletes(session->layout)))
        return fail(error, ERROR_RECORD,
                    "cannot apply a truncate: `deletes` is reject, or the table has no column for deletes");
    Truncation truncation = {.time = event_time_from_log(session, message, change), .position = change->position};
    truncation.max_preceding_time = truncation.time > message->timestamp ? truncation.time : message->timestamp;
    if (!source_tracker_observe(&ingestor->source_tracker, message, change, false, &truncation.source_table, error) ||
        !check_single_source_table(ingestor, truncation.source_table, error))
        return false;
    if (config->truncate_strategy == TRUNCATES_ALL)
        truncation.source_table = ALL_SOURCE_TABLES;
    const Truncation *stored =
        find_covering_truncation(&session->layout->fold_options, &truncation, truncation.time != change->source_time);
    Instant time = stored ? stored->time : truncation.time;
    return (stored || store_truncation(session, &truncation, error)) &&
           (!layout_has_table(session->layout) || rebuild_every_key(ingestor, message, time, error)) &&
           ingest_skip(ingestor, message);
}
