#include "consumer/pipeline/filter.h"

FilterAction filter_check_delete(const Session *session, Error *error) {
    DeleteStrategy strategy = session->config->spec.delete_strategy;
    if (strategy == DELETES_IGNORE)
        return FILTER_SKIP;
    if (strategy == DELETES_REJECT) {
        error_set(error, ERROR_RECORD, "the event is a delete, and `deletes` is reject");
        return FILTER_REJECT;
    }
    if (layout_can_store_deletes(session->layout))
        return FILTER_ACCEPT;
    error_set(error, ERROR_RECORD,
              "cannot apply a delete: history.valid_to, history.current and history.deleted are all unset");
    error_set_hint(error, "Set `deletes: ignore` or `deletes: reject`, or name a column for deletes, as in "
                          "`history: {deleted: is_deleted}`.");
    return FILTER_REJECT;
}

bool filter_check_where(const Session *session, Error *error) {
    if (layout_can_store_deletes(session->layout) || session->config->spec.write_strategy == WRITES_INSERT_ONLY)
        return true;
    error_set(error, ERROR_CONFIG,
              "cannot close a row that does not match `where`: history.valid_to, history.current and history.deleted "
              "are all unset");
    return fail_with_hint(error, "Name a column for deletes, as in `history: {deleted: is_deleted}`. To drop such "
                                 "records instead, use `skipped_when`.");
}

FilterAction filter_check_event_time(const Session *session, const Event *event, EventOrigin origin, Error *error) {
    const DimensionConfig *config = session->config;
    const Layout *layout = session->layout;
    if (event->kind == EVENT_TOMBSTONE)
        return FILTER_ACCEPT;
    bool is_ordered_by_time =
        (layout->fold_options.order == ORDER_TIME && !config->spec.is_snapshot) || origin == ORIGIN_REPLAY;
    if (is_ordered_by_time && event->time < layout->state.prune_cutoff) {
        error_set(error, ERROR_RECORD, "event time %s is before the prune cutoff %s", instant_format(event->time).text,
                  instant_format(layout->state.prune_cutoff).text);
        error_set_hint(error, "Discard the reject, or run `tidemark reset` to load the entire history again.");
        return FILTER_REJECT;
    }
    if (config->older_strategy == OLDER_APPLY || origin == ORIGIN_REPLAY)
        return FILTER_ACCEPT;
    Instant start_time = session->job->run.start_values[0] - config->lookback_us;
    if (event->time > start_time)
        return FILTER_ACCEPT;
    if (config->older_strategy == OLDER_SKIP)
        return FILTER_SKIP;
    error_set(error, ERROR_RECORD, "event time %s is not after %s, and `older` is reject",
              instant_format(event->time).text, instant_format(start_time).text);
    error_set_hint(error, config->source == SOURCE_TOPIC ? "To load it anyway, run `tidemark rejects replay`."
                                                         : "To load it anyway, run with `older: apply`.");
    return FILTER_REJECT;
}

bool filter_applies_deletes(const Session *session) {
    const TableSpec *spec = &session->config->spec;
    return spec->delete_strategy == DELETES_APPLY && spec->write_strategy != WRITES_INSERT_ONLY &&
           layout_can_store_deletes(session->layout);
}
