/* tidemark rejects replay: claims each dimension in turn, and ingests its stored messages. The store deletes a reject
 * in the transaction that commits its event, so a replay may be interrupted at any point. */
#include <stdio.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/rejects.h"
#include "consumer/cli/commands/rejects_fetch.h"
#include "consumer/pipeline/ingest.h"
#include "scd/table/redaction.h"

constexpr size_t MAX_PENDING_RESULTS = 1000;

typedef struct {
    int64_t loaded_count, skipped_count, rejected_count, missing_value_count, not_replayable_count;
} ReplayCounts;

typedef struct {
    const Config *config;
    const DimensionConfig *dimension; /* the one that is claimed, or nullptr */
    const char *topic;
    DimensionConfig replay_config;
    Job job;
    Session session;
    Ingestor *ingestor;
    MessageFetcher fetcher;
    Arena message_arena;
    Arena result_arena;
    ReplayResult *results; /* not stored yet */
    size_t result_count;
    ReplayCounts counts;
} Replay;

static bool claim_dimension(Replay *replay, const DimensionConfig *dimension, const char *topic, Error *error) {
    replay->dimension = dimension;
    replay->replay_config = *dimension;
    replay->replay_config.stop_after_rejects = 0;
    job_init(&replay->job, runtime_new(replay->config, 1, &(RunOptions){.once = true}), &replay->replay_config);
    if (!session_open(&replay->session, &replay->job, true, error) || !session_open_table(&replay->session, error))
        return false;
    replay->ingestor = ingestor_new(&replay->session, error);
    if (!replay->ingestor)
        return false;

    replay->topic = arena_strndup(&replay->session.arena, topic, strlen(topic));
    return writers_set_stream(replay->session.writers, topic, nullptr, 0, error);
}

static void release_dimension(Replay *replay) {
    if (!replay->dimension)
        return;
    session_close(&replay->session, true);
    ingestor_free(replay->ingestor);
    job_destroy(&replay->job);
    runtime_free(replay->job.runtime);
    replay->ingestor = nullptr;
    replay->dimension = nullptr;
}

static bool save_results(Replay *replay, Error *error) {
    bool ok = !replay->result_count || dimension_lease_write(&replay->session.lease, error, rejects_save_replay_results,
                                                             replay->results, replay->result_count);
    replay->result_count = 0;
    arena_reset(&replay->result_arena);
    return ok;
}

static bool finish_dimension(Replay *replay, Error *error) {
    if (!replay->dimension)
        return true;
    if (!writers_flush(replay->session.writers, FLUSH_ALL, error) || !save_results(replay, error))
        return false;
    /* A constraint may reject an event that was ingested, and a loaded event may have a missing value. */
    EventCounts counts = job_get_status(&replay->job).counts;
    replay->counts.loaded_count -= counts.outcomes[OUTCOME_REJECTED];
    replay->counts.rejected_count += counts.outcomes[OUTCOME_REJECTED];
    replay->counts.missing_value_count += counts.missing_value_count;
    release_dimension(replay);
    return true;
}

static bool replay_reject(Replay *replay, const SelectedReject *reject, Error *error) {
    bool is_skipped;
    int64_t id = reject->stored.id;
    Arena *arena = &replay->result_arena;
    Message message = reject->stored.message;
    bool is_redacted = message_is_redacted(&message), is_found = !is_redacted;
    arena_reset(&replay->message_arena);
    /* With a space in its name, the topic has been recreated. */
    if (is_redacted && !strchr(replay->topic, ' ') &&
        !message_fetcher_read(&replay->fetcher, &replay->message_arena, replay->topic, &message, &is_found, error))
        return fail_with_context(error, "reject %lld", (long long)id);
    if (!is_found) {
        replay->counts.not_replayable_count++;
    } else if (ingest_replay_message(replay->ingestor, &message, &is_skipped, error)) {
        if (is_skipped)
            arena_append(arena, replay->results, replay->result_count, (ReplayResult){.id = id});
        replay->counts.skipped_count += is_skipped;
        replay->counts.loaded_count += !is_skipped;
    } else if (error->kind == ERROR_RECORD) {
        log_mask_secrets(error);
        if (is_redacted)
            redact_error(replay->session.layout, error);
        arena_append(
            arena, replay->results, replay->result_count,
            (ReplayResult){id, arena_printf(arena, "%s", error->message), arena_printf(arena, "%s", error->hint)});
        replay->counts.rejected_count++;
    } else {
        return fail_with_context(error, "reject %lld", (long long)id);
    }
    return (replay->result_count < MAX_PENDING_RESULTS || save_results(replay, error)) &&
           writers_flush(replay->session.writers, FLUSH_FULL, error);
}

static bool visit_reject(void *context, const SelectedReject *reject, Error *error) {
    Replay *replay = context;
    const DimensionConfig *dimension = reject->dimension;
    if (reject->stored.has_missing_value || !config_find_topic_of_stream(dimension, reject->stored.stream)) {
        replay->counts.missing_value_count += reject->stored.has_missing_value;
        replay->counts.not_replayable_count += !reject->stored.has_missing_value;
        return true;
    }
    bool is_claimed = dimension == replay->dimension && strcmp(reject->stored.stream, replay->topic) == 0;
    return (is_claimed ||
            (finish_dimension(replay, error) && claim_dimension(replay, dimension, reject->stored.stream, error))) &&
           replay_reject(replay, reject, error);
}

static void print_counts(const ReplayCounts *counts, bool json) {
    printf(json
               ? "{\"loaded\": %lld, \"skipped\": %lld, \"rejected\": %lld, \"gaps\": %lld, \"not_replayable\": %lld}\n"
               : "%lld loaded, %lld skipped, %lld rejected again, %lld gaps, %lld not replayable\n",
           (long long)counts->loaded_count, (long long)counts->skipped_count, (long long)counts->rejected_count,
           (long long)counts->missing_value_count, (long long)counts->not_replayable_count);
    if (json)
        return;
    if (counts->rejected_count)
        puts("`tidemark rejects list` gives the present reason of each that was rejected again.");
    if (counts->missing_value_count)
        puts("A gap's row is loaded, but its message lacks a value. Have the source send the row again, then discard "
             "the gap.");
    if (counts->not_replayable_count)
        puts("Only messages of a dimension's present topic can be replayed, and one without stored bytes only while "
             "Kafka has it. Load a file or query again with `tidemark run`: see \"Rejected rows\" in docs/files.md.");
}

ExitStatus command_rejects_replay(const Invocation *invocation) {
    Error error;
    RejectQuery query;
    Replay replay = {.config = invocation->config, .fetcher.config = invocation->config};
    bool ok = rejects_select(&query, invocation, true, &error) &&
              rejects_visit(&query, REJECTS_FULL_IN_SOURCE_ORDER, visit_reject, &replay, &error) &&
              finish_dimension(&replay, &error);
    if (!ok && replay.dimension)
        error_add_context(&error, "%s", replay.dimension->spec.name);
    release_dimension(&replay);
    message_fetcher_close(&replay.fetcher);
    arena_free(&replay.message_arena);
    arena_free(&replay.result_arena);
    rejects_close(&query);
    if (!ok)
        return command_report_error(&error);
    print_counts(&replay.counts, invocation->json);
    return replay.counts.rejected_count || replay.counts.missing_value_count || replay.counts.not_replayable_count
               ? EXIT_REJECTS
               : EXIT_DONE;
}
