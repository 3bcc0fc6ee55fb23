/* tidemark erase. One transaction erases the key and records the erasure, so an interrupted command erases nothing. */
#include <stdlib.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/key_operands.h"
#include "consumer/pipeline/dimension_lease.h"
#include "consumer/sources/topic/peek.h"
#include "scd/state/lease.h"
#include "scd/store/erase.h"
#include "scd/table/layout_open.h"

typedef struct {
    const Invocation *invocation;
    const DimensionConfig *dimension;
    Arena arena;
    Db *db;
    const char *key_text; /* for messages */
    EraseRequest request;
} EraseCommand;

[[nodiscard]] static bool parse_key(EraseCommand *command, const Layout *layout, Error *error) {
    const char *const *texts = key_operands_read(command->db, &command->arena, layout, command->invocation, error);
    Value *key = arena_array(&command->arena, Value, layout->fold_options.key_column_count);
    for (size_t i = 0; texts && i < layout->fold_options.key_column_count; i++) {
        if (!value_convert(&command->arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(texts[i]),
                           layout->columns[i]->type, &(ParseOptions){.zone = layout->spec->parse_options.zone}, &key[i],
                           error)) {
            error->kind = ERROR_CONFIG;
            return fail_with_context(error, "key column \"%s\"", layout->columns[i]->name);
        }
    }
    command->request.key = key;
    command->key_text = texts ? key_operands_format(&command->arena, layout, texts) : nullptr;
    return texts;
}

[[nodiscard]] static bool parse_columns(EraseCommand *command, const Layout *layout, Error *error) {
    const char **names = nullptr, *list = command->invocation->columns;
    size_t count = 0;
    for (char *rest = list ? arena_strdup(&command->arena, list) : nullptr; rest;) {
        rest += strspn(rest, " ");
        const char *name = erase_find_column(layout, strsep(&rest, ","), error);
        if (!name)
            return false;
        arena_append(&command->arena, names, count, arena_strdup(&command->arena, name));
    }
    command->request.column_names = names;
    command->request.column_count = count;
    return true;
}

[[nodiscard]] static bool parse_request(EraseCommand *command, const Layout *layout, Error *error) {
    return layout && parse_key(command, layout, error) && parse_columns(command, layout, error);
}

[[nodiscard]] static bool confirm_erasure(EraseCommand *command, Error *error) {
    const char *columns = command->invocation->columns;
    return command_confirm(command->invocation,
                           arena_printf(&command->arena, "Erase %s%s of %s %s permanently?",
                                        columns ? "the columns " : "", columns ? columns : "every row",
                                        command->dimension->spec.name, command->key_text),
                           error);
}

[[nodiscard]] static bool add_end_offsets(KafkaClient *client, Arena *arena, const char *topic, json_t *topics,
                                          Error *error) {
    TopicPeek peek;
    if (!topic_peek_open(client, arena, topic, &peek, error))
        return false;
    json_t *offsets = json_array();
    for (size_t i = 0; i < peek.partition_count; i++)
        json_array_append_new(offsets, json_integer(peek.end_offsets[i]));
    json_object_set_new(topics, topic, offsets);
    return true;
}

/* An erasure must not depend on Kafka, so a failure is only a warning. */
static void read_end_offsets(EraseCommand *command) {
    if (command->dimension->source != SOURCE_TOPIC)
        return;
    Error error;
    KafkaClient client = {};
    json_t *topics = json_object();
    bool ok = topic_peek_connect(&client, command->invocation->config, &error);
    for (size_t i = 0; ok && i < command->dimension->topic_count; i++)
        ok = add_end_offsets(&client, &command->arena, command->dimension->topics[i], topics, &error);
    if (!ok) {
        error_set_hint(&error, "Only their timestamps will show which unread messages precede the erasure.");
        log_error(LOG_LEVEL_WARNING, command->dimension->spec.name, &error);
    }
    kafka_close(&client);
    char *text = json_dumps(topics, JSON_COMPACT);
    command->request.end_offsets = arena_strdup(&command->arena, text);
    free(text);
    json_decref(topics);
}

static void print_result(const EraseCommand *command, const EraseResult *result) {
    const char *name = command->dimension->spec.name;
    output_print_line("%s: %s %s row%s and %s superseded; %s reject%s deleted and %s emptied; %s lookup%s unresolved",
                      name, command->request.column_count ? "erased the columns in" : "erased",
                      format_count(result->row_count).text, get_plural_suffix(result->row_count),
                      format_count(result->superseded_row_count).text, format_count(result->rejects.deleted_count).text,
                      get_plural_suffix(result->rejects.deleted_count),
                      format_count(result->rejects.redacted_count).text, format_count(result->child_row_count).text,
                      get_plural_suffix(result->child_row_count));
    if (!result->row_count)
        output_print_line("%s: the table had no row with that key; its earlier events will not be loaded", name);
    if (result->rejects.unidentified_count)
        output_print_line("%s: rejects without a readable key, in which none of the erased values was found: %s", name,
                          format_count(result->rejects.unidentified_count).text);
    output_print_line("The source, Kafka, PostgreSQL's WAL and backups keep their copies.");
}

[[nodiscard]] static bool erase_as_owner(EraseCommand *command, const DimensionState *claim, Error *error) {
    const TableSpec *spec = &command->dimension->spec;
    const Layout *layout = claim->settings ? layout_open(command->db, spec, claim, (SourceSchemas){}, 0, error)
                                           : layout_inspect(command->db, spec, error);
    EraseResult result = {};
    /* The previous owner may have altered the table while the question was open. */
    bool ok = parse_request(command, layout, error) &&
              db_end_transaction(command->db,
                                 lease_begin_transaction(command->db, claim, "", error) &&
                                     erase_key(command->db, layout, &command->request, &result, error),
                                 error);
    layout_free(layout);
    if (ok)
        print_result(command, &result);
    return ok;
}

[[nodiscard]] static bool run_erasure(EraseCommand *command, Error *error) {
    const TableSpec *spec = &command->dimension->spec;
    const Layout *layout = layout_inspect(command->db, spec, error);
    bool ok = parse_request(command, layout, error) && confirm_erasure(command, error);
    layout_free(layout);
    if (!ok)
        return false;
    read_end_offsets(command);
    DimensionLease lease;
    ok = dimension_lease_open_standalone(&lease, command->invocation->config, spec, LEASE_FORCED, error) &&
         erase_as_owner(command, &lease.state, error);
    dimension_lease_close(&lease);
    return ok || fail_with_context(error, "cannot erase from %s", spec->name);
}

ExitStatus command_erase(const Invocation *invocation) {
    Error error;
    EraseCommand command = {.invocation = invocation,
                            .dimension = config_find_dimension(invocation->config, invocation->arguments[0], &error)};
    command.db = command.dimension ? db_connect(invocation->config->conninfo, &error) : nullptr;
    bool ok = command.db && run_erasure(&command, &error);
    PQfinish(command.db);
    arena_free(&command.arena);
    return ok ? EXIT_DONE : command_report_error(&error);
}
