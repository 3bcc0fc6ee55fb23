#include "consumer/sources/row_loader.h"
#include "consumer/config/parameters.h"

constexpr uint64_t ROWS_BETWEEN_TICKS = 4096;

/* Allows for the clock of the machine that made the extract. */
constexpr int64_t MAX_EXTRACT_CLOCK_SKEW_US = 5 * MINUTE;

static bool is_dated_by_extract_time(const RowLoader *loader) {
    const TableSpec *spec = &loader->session->config->spec;
    return spec->is_snapshot || !spec_has_dated_events(spec);
}

static bool check_extract_time(const RowLoader *loader, Error *error) {
    const Session *session = loader->session;
    if (loader->extract_time > instant_now() + MAX_EXTRACT_CLOCK_SKEW_US) {
        error_set(error, ERROR_CONFIG, "--as-of %s is in the future", instant_format(loader->extract_time).text);
        return fail_with_hint(error, "Give the time at which the extract was made, in the dimension's `timezone`.");
    }
    if (loader->extract_time >= session->lease.state.snapshot_at || !is_dated_by_extract_time(loader))
        return true;
    error_set(error, ERROR_FATAL, "this extract, of %s, is older than the last one that was loaded, of %s",
              instant_format(loader->extract_time).text, instant_format(session->lease.state.snapshot_at).text);
    return fail_with_hint(error,
                          "Load extracts in the order in which they were made, and give each its time with --as-of.");
}

bool row_loader_open(RowLoader *loader, Ingestor *ingestor, bool needs_unique_keys, Error *error) {
    Session *session = ingest_get_session(ingestor);
    const TableSpec *spec = &session->config->spec;
    const char *as_of = session_get_options(session)->as_of;
    *loader = (RowLoader){.ingestor = ingestor, .session = session, .extract_time = session->job->run.start_time};
    if (session->config->file_date)
        return true;
    /* --as-of applies only to the first run of a query with `every`. */
    if (as_of && !session->job->run.duration_us &&
        !parameter_parse_instant(as_of, spec->parse_options.zone, &loader->extract_time, error))
        return false;
    if ((as_of || spec->is_snapshot) && !check_extract_time(loader, error))
        return false;
    return (!spec->is_snapshot && !needs_unique_keys) ||
           (loader->snapshot = snapshot_open(ingestor, loader->extract_time, error));
}

bool row_loader_start_dated_extract(RowLoader *loader, Instant date, const char *path, Error *error) {
    Instant last_date = loader->session->lease.state.snapshot_at;
    if (date < last_date && is_dated_by_extract_time(loader)) {
        error_set(error, ERROR_FATAL,
                  "%s is new or changed, but its date, %s, is before that of the last loaded extract, %s", path,
                  instant_format(date).text, instant_format(last_date).text);
        return fail_with_hint(error, "Such extracts load only in the order of their dates. Remove the file or make "
                                     "`file` exclude it; or run `tidemark reset` to load all of them again.");
    }
    loader->extract_time = date;
    snapshot_close(loader->snapshot);
    loader->snapshot = nullptr;
    return !loader->session->config->spec.is_snapshot ||
           (loader->snapshot = snapshot_open(loader->ingestor, date, error));
}

bool row_loader_record_extract_time(RowLoader *loader, Error *error) {
    return !is_dated_by_extract_time(loader) ||
           dimension_lease_write(&loader->session->lease, error, dimension_state_raise_snapshot_time,
                                 loader->extract_time);
}

void row_loader_close(RowLoader *loader) {
    snapshot_close(loader->snapshot);
}

bool row_loader_validate_row(RowLoader *loader, const Message *message, const Change *change, bool *is_unchanged,
                             Error *error) {
    *is_unchanged = false;
    return (!change || !change->row_schema || ingest_check_dates(loader->ingestor, message, change, error)) &&
           (!loader->snapshot || snapshot_add_row(loader->snapshot, message, change, is_unchanged, error));
}

bool row_loader_load_row(RowLoader *loader, const Message *message, const Change *change, EventOrigin origin,
                         Error *error) {
    return (loader->snapshot && snapshot_skip_unchanged_row(loader->snapshot, message, change)) ||
           ingest_row(loader->ingestor, message, change, origin, error);
}

bool row_loader_tick(RowLoader *loader, Error *error) {
    if (!session_is_stopping(loader->session))
        return session_tick(loader->session, error);
    error_set(error, ERROR_FATAL, "stopped before the end of the source, so no variable was saved");
    return fail_with_hint(error, "Run it again to finish the load.");
}

bool row_loader_finish_row(RowLoader *loader, Error *error) {
    if (++loader->row_count % ROWS_BETWEEN_TICKS == 0 || session_is_stopping(loader->session))
        return row_loader_tick(loader, error);
    return writers_flush(loader->session->writers, FLUSH_FULL, error);
}
