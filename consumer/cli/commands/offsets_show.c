/* tidemark offsets show */
#include <stdlib.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/topic_view.h"

typedef struct {
    const Invocation *invocation;
    TextTable table;
    json_t *list;
    bool is_incomplete;
} Listing;

static int64_t compute_lag(const PartitionView *partition) {
    if (partition->end_offset < 0 || partition->min_next_offset > partition->end_offset)
        return -1;
    return partition->end_offset - (partition->min_next_offset > partition->first_offset ? partition->min_next_offset
                                                                                         : partition->first_offset);
}

static void add_partition(Listing *listing, const DimensionConfig *dimension, const char *topic, size_t partition_index,
                          const PartitionView *partition) {
    static const char *const names[] = {"first_offset", "next_offset", "end_offset", "lag"};
    const int64_t numbers[] = {partition->first_offset, partition->min_next_offset, partition->end_offset,
                               compute_lag(partition)};
    json_t *entry = json_pack("{sososI}", "dimension", json_from_text(dimension->spec.name), "topic",
                              json_from_text(topic), "partition", (json_int_t)partition_index);
    text_table_add_text(&listing->table, dimension->spec.name);
    text_table_add_text(&listing->table, topic);
    text_table_printf(&listing->table, "%zu", partition_index);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        json_object_set_new(entry, names[i], numbers[i] < 0 ? json_null() : json_integer(numbers[i]));
        text_table_add_text(&listing->table, numbers[i] < 0 ? "-" : db_number(numbers[i]));
    }
    json_object_set_new(entry, "watermark", json_from_instant(partition->watermark));
    text_table_add_text(&listing->table, instant_format(partition->watermark).text);
    text_table_end_row(&listing->table);
    json_array_append_new(listing->list, entry);
}

static bool add_topic(Listing *listing, Db *db, const DimensionConfig *dimension, const char *topic, Error *error) {
    const char *only = listing->invocation->partition;
    TopicView view = {};
    DimensionState state;
    bool ok = dimension_state_read(db, &view.arena, &dimension->spec, &state, error) &&
              topic_view_read_stored(&view, db, topic, &state, error);
    /* The stored offsets are shown even if Kafka is unreachable. */
    if (ok && !topic_view_read_kafka(&view, listing->invocation->config, error)) {
        log_error(LOG_LEVEL_ERROR, dimension->spec.name, error);
        listing->is_incomplete = true;
    }
    for (size_t i = 0; i < view.partition_count; i++)
        if (!only || strtoull(only, nullptr, 10) == i)
            add_partition(listing, dimension, topic, i, &view.partitions[i]);
    topic_view_free(&view);
    return ok;
}

ExitStatus command_offsets_show(const Invocation *invocation) {
    const Config *config = invocation->config;
    const DimensionConfig *only = nullptr;
    Error error;
    if (invocation->dimension && !(only = config_find_dimension(config, invocation->dimension, &error)))
        return command_report_error(&error);
    Listing listing = {.invocation = invocation, .list = json_array()};
    text_table_add_header(&listing.table, "DIMENSION|TOPIC|>PARTITION|>FIRST|>NEXT|>END|>LAG|WATERMARK");
    Db *db = db_connect(config->conninfo, &error);
    bool ok = db;
    for (const DimensionConfig *dimension = config->dimensions;
         ok && dimension < config->dimensions + config->dimension_count; dimension++)
        for (size_t i = 0; ok && (!only || dimension == only) && i < dimension->topic_count; i++)
            ok = add_topic(&listing, db, dimension, dimension->topics[i], &error);
    PQfinish(db);
    if (ok && invocation->json)
        output_print_json(json_incref(listing.list));
    else if (ok && json_array_size(listing.list))
        text_table_print(&listing.table);
    else if (ok)
        output_print_line("There are no partitions to show.");
    arena_free(&listing.table.arena);
    json_decref(listing.list);
    return !ok ? command_report_error(&error) : listing.is_incomplete ? EXIT_FAILED : EXIT_DONE;
}
