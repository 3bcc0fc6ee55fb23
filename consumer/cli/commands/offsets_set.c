/* tidemark offsets set. It claims the dimension first, so that the offsets cannot change during the prompt. */
#include <stdlib.h>
#include <strings.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/topic_option.h"
#include "consumer/cli/commands/topic_view.h"
#include "consumer/config/parameters.h"
#include "consumer/kafka/admin.h"
#include "consumer/pipeline/dimension_lease.h"
#include "scd/state/offsets.h"
#include "scd/state/topics.h"

typedef struct {
    enum { TO_EARLIEST, TO_LATEST, TO_OFFSET, TO_TIME } kind;
    int64_t value;
} Destination;

typedef struct {
    const Invocation *invocation;
    const DimensionConfig *dimension;
    const char *topic;
    StoredTopic stored_topic;
    DimensionLease lease;
    TopicView view;
    int64_t *target_offsets; /* for each partition in Kafka; -1 if it is unchanged */
    bool is_topic_replaced;  /* the stored offsets refer to another topic or cluster */
} OffsetReset;

static bool parse_destination(const char *text, const Zone *zone, Destination *destination, Error *error) {
    *destination = (Destination){strcasecmp(text, "latest") == 0 ? TO_LATEST : TO_EARLIEST, 0};
    if (destination->kind == TO_LATEST || strcasecmp(text, "earliest") == 0)
        return true;
    if (*text && !text[strspn(text, "0123456789")]) {
        *destination = (Destination){TO_OFFSET, strtoll(text, nullptr, 10)};
        return true;
    }
    destination->kind = TO_TIME;
    if (parameter_parse_instant(text, zone, &destination->value, error))
        return true;
    error->kind = ERROR_CONFIG;
    return fail_with_hint(error, "Give earliest, latest, an offset, or a time such as '2024-01-31 18:30:00'.");
}

static bool check_offset(const OffsetReset *reset, size_t partition_index, int64_t offset, Error *error) {
    const PartitionView *partition = &reset->view.partitions[partition_index];
    if (!reset->invocation->partition && reset->view.kafka_partition_count > 1) {
        error_set(error, ERROR_CONFIG, "an offset belongs to one partition, and the topic has %zu",
                  reset->view.kafka_partition_count);
        return fail_with_hint(error, "Add --partition, or give a time.");
    }
    return (offset >= partition->first_offset && offset <= partition->end_offset) ||
           fail(error, ERROR_CONFIG, "partition %zu can be read from offsets %lld to %lld, not from %lld",
                partition_index, (long long)partition->first_offset, (long long)partition->end_offset,
                (long long)offset);
}

static bool find_targets(OffsetReset *reset, Destination to, Error *error) {
    TopicView *view = &reset->view;
    const char *only = reset->invocation->partition;
    if (only && strtoull(only, nullptr, 10) >= view->kafka_partition_count)
        return fail(error, ERROR_CONFIG, "the topic has partitions 0 to %zu, and no %s",
                    view->kafka_partition_count - 1, only);
    reset->target_offsets = arena_array(&view->arena, int64_t, view->kafka_partition_count);
    if (to.kind == TO_TIME &&
        !kafka_query_offsets(&view->client, view->topic, view->kafka_partition_count,
                             to.value < 0 ? 0 : to.value / MILLISECOND, reset->target_offsets, error))
        return false;
    for (size_t i = 0; i < view->kafka_partition_count; i++) {
        int64_t *target = &reset->target_offsets[i];
        if (only && strtoull(only, nullptr, 10) != i)
            *target = -1;
        else if (to.kind == TO_EARLIEST)
            *target = view->partitions[i].first_offset;
        else if (to.kind == TO_LATEST || (to.kind == TO_TIME && *target < 0))
            *target = view->partitions[i].end_offset;
        else if (to.kind == TO_OFFSET && !check_offset(reset, i, *target = to.value, error))
            return false;
    }
    return true;
}

static bool detect_replaced_topic(OffsetReset *reset, Error *error) {
    TopicView *view = &reset->view;
    const char *stored = reset->lease.state.cluster_id;
    const char *stored_id = reset->stored_topic.topic_id,
               *id = stored_id ? kafka_get_topic_id(&view->client, &view->arena, view->topic) : nullptr;
    reset->is_topic_replaced = (id && strcmp(id, stored_id) != 0) ||
                               view->partition_count > view->kafka_partition_count ||
                               (stored && view->cluster_id && strcmp(stored, view->cluster_id) != 0);
    if (reset->is_topic_replaced && reset->invocation->partition && view->kafka_partition_count > 1) {
        error_set(error, ERROR_CONFIG, "this is another topic or cluster than was read, so no stored offset holds");
        return fail_with_hint(error, "Leave out --partition.");
    }
    for (size_t i = 0; i < view->kafka_partition_count && !reset->is_topic_replaced; i++)
        if (reset->target_offsets[i] >= 0 && !topic_view_is_replaced(view, i, &reset->is_topic_replaced, error))
            return false;
    return true;
}

/* Returns the reason why reading a message twice could change the history, or nullptr if it cannot. */
static const char *get_rewind_hazard(const TableSpec *spec, const DimensionState *state) {
    if (!state->settings)
        return nullptr;
    if (spec->uses_load_clock)
        return "versions are dated by the load's clock";
    if (!spec->is_from_log && !spec->updated_at)
        return "events have no updated_at and are ordered as they arrive";
    if (spec->scd_type == 2 && !spec->history.names[ROLE_VALID_FROM])
        return "the table has no `valid_from` column to order events by";
    return state->has_undated_deletes ? "the topic has deletes without a date" : nullptr;
}

/* A log's repeated changes are recognized by their positions, but a tombstone has none. If it is read without its
 * delete, it closes a row that was inserted after it. */
static bool check_tombstones(OffsetReset *reset, Error *error) {
    for (size_t i = 0; i < reset->view.kafka_partition_count; i++) {
        int64_t target = reset->target_offsets[i], unpaired_offset = -1;
        if (target >= 0 && target < reset->view.partitions[i].min_next_offset &&
            !topic_view_find_last_unpaired_tombstone(&reset->view, i, target, &unpaired_offset, error))
            return false;
        if (unpaired_offset >= 0) {
            error_set(error, ERROR_FATAL,
                      "the tombstone at partition %zu offset %lld would be read again without its delete, which could "
                      "alter the history",
                      i, (long long)unpaired_offset);
            return fail_with_hint(error, "Move to a later offset, or run `tidemark reset` to load the history again.");
        }
    }
    return true;
}

static bool confirm_reset(OffsetReset *reset, Error *error) {
    TopicView *view = &reset->view;
    int64_t skipped_count = 0, repeated_count = 0;
    for (size_t i = 0; i < view->kafka_partition_count; i++) {
        const PartitionView *partition = &view->partitions[i];
        int64_t from = reset->is_topic_replaced || partition->min_next_offset < partition->first_offset
                           ? partition->first_offset
                           : partition->min_next_offset;
        if (reset->target_offsets[i] > from)
            skipped_count += reset->target_offsets[i] - from;
        else if (reset->target_offsets[i] >= 0)
            repeated_count += from - reset->target_offsets[i];
    }
    const char *hazard = get_rewind_hazard(&reset->dimension->spec, &reset->lease.state),
               *name = reset->dimension->spec.name;
    if (repeated_count && hazard) {
        error_set(error, ERROR_FATAL, "reading messages again could alter the history of %s, because %s", name, hazard);
        return fail_with_hint(error, "Run `tidemark reset` to load the history again from the start of the topic.");
    }
    if (repeated_count && reset->dimension->spec.is_from_log && reset->lease.state.settings &&
        !check_tombstones(reset, error))
        return false;
    if (repeated_count && reset->lease.state.prune_cutoff != INSTANT_NONE)
        log_line(LOG_LEVEL_WARNING, name, "events before the prune cutoff %s will be rejected",
                 instant_format(reset->lease.state.prune_cutoff).text);
    if (reset->is_topic_replaced)
        log_line(LOG_LEVEL_WARNING, name,
                 "this is not the topic that was read: its messages will be added to the history that is there, and "
                 "keys that it does not mention stay as they are");
    const char *caution =
        reset->is_topic_replaced && hazard
            ? arena_printf(&view->arena, "Any old messages that this topic repeats can alter the history, because %s. ",
                           hazard)
            : "";
    const char *question =
        skipped_count ? arena_printf(&view->arena, "%sSkip up to %s message%s that %s has not loaded?", caution,
                                     format_count(skipped_count).text, get_plural_suffix(skipped_count), name)
                      : arena_printf(&view->arena, "%sRead it into %s?", caution, name);
    return (!skipped_count && !*caution) || command_confirm(reset->invocation, question, error);
}

static bool store_offsets(OffsetReset *reset, Error *error) {
    const TopicView *view = &reset->view;
    OffsetMove request = {
        view->topic,      reset->target_offsets,    view->kafka_partition_count,  reset->is_topic_replaced,
        view->cluster_id, reset->dimension->topics, reset->dimension->topic_count};
    return dimension_lease_write(&reset->lease, error, offsets_move, &request);
}

static bool reset_offsets(OffsetReset *reset, Destination destination, Error *error) {
    reset->topic = topic_option_resolve(reset->invocation, reset->dimension, error);
    if (!reset->topic || !dimension_lease_open_standalone(&reset->lease, reset->invocation->config,
                                                          &reset->dimension->spec, LEASE_FORCED, error))
        return false;
    Pool *pool = reset->lease.pool;
    Db *db = pool_acquire(pool, error);
    bool ok = db && topic_view_read_stored(&reset->view, db, reset->topic, &reset->lease.state, error) &&
              topics_read(db, &reset->view.arena, reset->lease.state.id, reset->topic, &reset->stored_topic, error);
    pool_release(pool, db);
    return ok && topic_view_read_kafka(&reset->view, reset->invocation->config, error) &&
           find_targets(reset, destination, error) && detect_replaced_topic(reset, error) &&
           confirm_reset(reset, error) && store_offsets(reset, error);
}

ExitStatus command_offsets_set(const Invocation *invocation) {
    Error error;
    Destination destination;
    const DimensionConfig *dimension = config_find_dimension(invocation->config, invocation->dimension, &error);
    if (!dimension ||
        !parse_destination(invocation->arguments[0], dimension->spec.parse_options.zone, &destination, &error))
        return command_report_error(&error);
    if (dimension->source != SOURCE_TOPIC) {
        error_set(&error, ERROR_CONFIG, "the dimension %s is not read from a topic", dimension->spec.name);
        error_set_hint(&error, "`tidemark variables set` moves a watermark.");
        return command_report_error(&error);
    }
    OffsetReset reset = {.invocation = invocation, .dimension = dimension};
    bool ok = reset_offsets(&reset, destination, &error);
    dimension_lease_close(&reset.lease);
    topic_view_free(&reset.view);
    Invocation shown = *invocation;
    shown.dimension = dimension->spec.name;
    return ok ? command_offsets_show(&shown) : command_report_error(&error);
}
