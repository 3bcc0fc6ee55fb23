/* tidemark prune. The cutoff is stored before any side record is deleted, so an interrupted prune loses nothing that is
 * needed, and the next one completes the work. */
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/config/parameters.h"
#include "consumer/pipeline/router.h"
#include "scd/state/system_times.h"
#include "scd/store/side.h"

/* The extreme slots hold a key's checkpoint, shared values and metadata, which are excluded. */
static const char *build_side_query(Session *session, const char *select_list, Instant before) {
    return arena_printf(&session->arena, "select %s from %s where event_time > %lld and event_time < %lld", select_list,
                        session->layout->side_table, (long long)LAST_SHARED_VALUES_SLOT, (long long)before);
}

static bool count_side_records(Session *session, Db *db, int64_t *count, Error *error) {
    SCOPED_RESULT result = db_query(db, error, build_side_query(session, "count(*)", INSTANT_INFINITY));
    *count = result ? db_get_number(result, 0, 0) : 0;
    return result;
}

static bool prune_keys(Session *session, Db *db, Error *error) {
    Event event = event_make(EVENT_PRUNE, session->layout->state.prune_cutoff, &(Message){});
    Router router = {.session = session};
    bool ok =
        router_add_event_for_keys(
            &router, db, (KeyQuery){.sql = build_side_query(session, "distinct key", event.time), .is_packed = true},
            &event, error) &&
        writers_flush(session->writers, FLUSH_ALL, error);
    router_free(&router);
    return ok;
}

static bool prune_superseded_rows(Session *session, Instant cutoff, Error *error) {
    int32_t id = session->layout->system_time.id;
    int64_t count = 0;
    if (!id)
        return true;
    if (!dimension_lease_write(&session->lease, error, system_times_prune, id, cutoff, &count))
        return false;
    output_print_line("%s: %s superseded row%s deleted", session->config->spec.name, format_count(count).text,
                      get_plural_suffix(count));
    return true;
}

static bool prune_dimension(Runtime *runtime, const DimensionConfig *dimension, Db *db, Instant cutoff, Error *error) {
    const char *name = dimension->spec.name;
    Arena arena = {};
    DimensionState state;
    bool ok = dimension_state_read(db, &arena, &dimension->spec, &state, error);
    bool is_loaded = ok && state.settings;
    arena_free(&arena);
    if (ok && !is_loaded)
        output_print_line("%s: nothing has been loaded, so there is nothing to prune", name);
    if (!is_loaded)
        return ok;
    Job job;
    Session session;
    int64_t count_before = 0, count_after = 0;
    job_init(&job, runtime, dimension);
    ok = session_open(&session, &job, true, error) &&
         dimension_lease_write(&session.lease, error, dimension_state_raise_prune_cutoff, cutoff) &&
         session_open_table(&session, error) && count_side_records(&session, db, &count_before, error) &&
         prune_keys(&session, db, error) && count_side_records(&session, db, &count_after, error);
    if (ok)
        output_print_line("%s: %s side record%s before, %s after; the cutoff %s %s", name,
                          format_count(count_before).text, get_plural_suffix(count_before),
                          format_count(count_after).text,
                          session.layout->state.prune_cutoff > cutoff ? "stays at" : "is",
                          instant_format(session.layout->state.prune_cutoff).text);
    ok = ok && prune_superseded_rows(&session, cutoff, error);
    session_close(&session, true);
    job_destroy(&job);
    return ok;
}

static bool parse_cutoff(const char *text, const DimensionConfig *dimension, Instant *cutoff, Error *error) {
    if (parameter_parse_instant(text, dimension->spec.parse_options.zone, cutoff, error) &&
        (*cutoff <= instant_now() ||
         fail(error, ERROR_CONFIG, "%s is in the future, so new events would be rejected", text)) &&
        (*cutoff != INSTANT_NONE || fail(error, ERROR_CONFIG, "nothing is older than %s", text)))
        return true;
    error->kind = ERROR_CONFIG;
    return fail_with_context(error, "--before");
}

static bool prune_dimensions(const Invocation *invocation, const DimensionConfig *dimensions, size_t count,
                             Error *error) {
    Instant cutoffs[count];
    bool has_system_time = false;
    for (size_t i = 0; i < count; i++)
        has_system_time |= dimensions[i].spec.history.has_system_time;
    for (size_t i = 0; i < count; i++)
        if (!parse_cutoff(invocation->before, &dimensions[i], &cutoffs[i], error))
            return false;
    Buffer question = {};
    if (count == 1)
        buffer_printf(&question, "Prune %s?", dimensions->spec.name);
    else
        buffer_printf(&question, "Prune %zu dimensions?", count);
    buffer_printf(&question, " Events dated before %s will be rejects from now on; no row changes.%s",
                  invocation->before, has_system_time ? " What the table said before then is deleted." : "");
    bool ok = command_confirm(invocation, buffer_get_cstring(&question), error);
    buffer_free(&question);
    Db *db = ok ? db_connect(invocation->config->conninfo, error) : nullptr;
    if (!db)
        return false;
    Runtime *runtime = runtime_new(invocation->config, count, &(RunOptions){.once = true});
    for (size_t i = 0; ok && i < count; i++)
        ok = prune_dimension(runtime, &dimensions[i], db, cutoffs[i], error) ||
             fail_with_context(error, "%s", dimensions[i].spec.name);
    runtime_free(runtime);
    PQfinish(db);
    return ok;
}

ExitStatus command_prune(const Invocation *invocation) {
    Error error;
    const Config *config = invocation->config;
    const DimensionConfig *dimensions =
        invocation->dimension ? config_find_dimension(config, invocation->dimension, &error) : config->dimensions;
    bool ok = dimensions &&
              prune_dimensions(invocation, dimensions, invocation->dimension ? 1 : config->dimension_count, &error);
    return ok ? EXIT_DONE : command_report_error(&error);
}
