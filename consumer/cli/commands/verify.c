/* tidemark verify: reports invalid histories, duplicate surrogate keys and wrong lookups. */
#include <stdlib.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/verify_repair.h"
#include "consumer/cli/table_inspector.h"
#include "scd/state/dimension_state.h"
#include "scd/table/catalog.h"
#include "scd/table/layout_open.h"
#include "scd/table/lookup_queries.h"

#include "consumer/cli/commands/verify_history.h"

#define DEFAULT_LIMIT "20"

static const char *const VIOLATION_NAMES[VIOLATION_COUNT] = {
    "duplicate key", "no start",           "empty version",       "overlap",
    "two open rows", "wrong current flag", "wrong version number"};

static void print_invalid_keys(Arena *arena, const Layout *layout, const HistoryReport *report) {
    const FoldOptions *options = &layout->fold_options;
    TextTable table = {};
    Buffer text = {};
    for (size_t i = 0; i < options->key_column_count; i++)
        text_table_add_text(&table, layout->columns[i]->name);
    text_table_add_header(&table, layout->roles[ROLE_VALID_FROM] ? "problem|first in the row from" : "problem");
    for (const InvalidKey *key = report->listed_keys; key < report->listed_keys + report->listed_key_count; key++) {
        for (size_t i = 0; i < options->key_column_count; i++) {
            text.size = 0;
            value_format(&text, options->columns[i].type, key->key[i]);
            text_table_add_text(&table, buffer_get_cstring(&text));
        }
        text.size = 0;
        for (size_t i = 0; i < VIOLATION_COUNT; i++)
            if (key->violations >> i & 1)
                buffer_printf(&text, "%s%s", text.size ? ", " : "", VIOLATION_NAMES[i]);
        text_table_add_text(&table, buffer_get_cstring(&text));
        text_table_add_text(&table,
                            key->start == INSTANT_NONE ? "" : inspect_format_boundary(arena, layout, key->start));
        text_table_end_row(&table);
    }
    text_table_print(&table);
    buffer_free(&text);
}

static void print_report(Arena *arena, const Layout *layout, const HistoryReport *report) {
    int64_t rows = report->row_count, invalid_key_count = report->invalid_key_count;
    if (!invalid_key_count) {
        output_print_line("%s: no problems in %s row%s", layout->spec->name, format_count(rows).text,
                          get_plural_suffix(rows));
        return;
    }
    output_print_line("%s: %s key%s with problems in %s row%s", layout->spec->name,
                      format_count(invalid_key_count).text, get_plural_suffix(invalid_key_count),
                      format_count(rows).text, get_plural_suffix(rows));
    print_invalid_keys(arena, layout, report);
    int64_t unlisted_count = invalid_key_count - (int64_t)report->listed_key_count;
    if (unlisted_count)
        output_print_line("and %s more; --limit shows them", format_count(unlisted_count).text);
}

/* A surrogate key that two rows share joins a fact to both. */
static ExitStatus verify_surrogate_keys(Db *db, Arena *arena, const Layout *layout, const char *limit) {
    const TableColumn *surrogate = layout->roles[ROLE_SURROGATE_KEY];
    if (!surrogate || catalog_has_unique_index(&layout->catalog, surrogate))
        return EXIT_DONE;
    Error error;
    SCOPED_RESULT duplicates =
        db_query(db, &error,
                 arena_printf(arena,
                              "select %s, count(*), count(*) over () from %s where %s is not "
                              "null group by 1 having count(*) > 1 order by 1 limit $1",
                              surrogate->quoted_name, layout->catalog.quoted_name, surrogate->quoted_name),
                 limit);
    if (!duplicates)
        return command_report_error(&error);
    if (!PQntuples(duplicates))
        return EXIT_DONE;
    int64_t count = db_get_number(duplicates, 0, 2);
    output_print_line("%s: %s duplicate surrogate key%s", layout->spec->name, format_count(count).text,
                      get_plural_suffix(count));
    TextTable table = {};
    text_table_add_text(&table, surrogate->name);
    text_table_add_header(&table, "rows");
    for (int row = 0; row < PQntuples(duplicates); row++) {
        text_table_add_text(&table, PQgetvalue(duplicates, row, 0));
        text_table_add_text(&table, PQgetvalue(duplicates, row, 1));
        text_table_end_row(&table);
    }
    text_table_print(&table);
    return EXIT_FAILED;
}

static ExitStatus verify_lookup(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup, const char *limit) {
    const TableColumn *column = layout->columns[lookup->column];
    if (column->is_planned)
        return EXIT_DONE;
    Error error;
    SCOPED_RESULT keys = db_query(db, &error, lookup_build_violation_query(db, arena, layout, lookup), limit);
    if (!keys)
        return command_report_error(&error);
    if (!PQntuples(keys))
        return EXIT_DONE;
    int64_t count = db_get_number(keys, 0, 0);
    output_print_line("%s: %s key%s whose %s is not the row of %s that is in force; `tidemark status` shows whether "
                      "the lookup is behind",
                      layout->spec->name, format_count(count).text, get_plural_suffix(count), column->name,
                      lookup->spec->parent->name);
    TextTable table = {};
    for (int row = -1; row < PQntuples(keys); row++) {
        for (int i = 1; i < PQnfields(keys); i++)
            text_table_add_text(&table, row < 0 ? layout->columns[i - 1]->name : PQgetvalue(keys, row, i));
        text_table_end_row(&table);
    }
    text_table_print(&table);
    return EXIT_FAILED;
}

static ExitStatus verify_dimension(Db *db, const Config *config, const TableSpec *spec, const char *limit) {
    Error error;
    Arena arena = {};
    const Layout *layout = layout_inspect(db, spec, &error);
    HistoryReport report = {};
    bool is_read = layout && verify_history(db, &arena, config, layout, strtoull(limit, nullptr, 10), &report, &error);
    if (!is_read)
        error_add_context(&error, "%s", spec->name);
    ExitStatus status = is_read ? verify_surrogate_keys(db, &arena, layout, limit) : command_report_error(&error);
    for (size_t i = 0; is_read && i < layout->lookup_count; i++)
        if (verify_lookup(db, &arena, layout, &layout->lookups[i], limit) != EXIT_DONE)
            status = EXIT_FAILED;
    if (is_read && report.invalid_key_count)
        status = EXIT_FAILED;
    if (is_read && (status == EXIT_DONE || report.invalid_key_count))
        print_report(&arena, layout, &report);
    layout_free(layout);
    arena_free(&arena);
    return status;
}

/* A pattern also matches topics that never get a table: empty topics and the connector's control topics. */
static bool is_unused_match(Db *db, const DimensionConfig *dimension) {
    Error error;
    Arena arena = {};
    DimensionState state;
    Catalog catalog;
    bool is_unused = dimension->template && dimension_state_read(db, &arena, &dimension->spec, &state, &error) &&
                     catalog_read(db, &arena, state.schema, dimension->spec.table, &catalog, &error) &&
                     !catalog.exists && !state.has_seen_rows;
    arena_free(&arena);
    return is_unused;
}

ExitStatus command_verify(const Invocation *invocation) {
    Error error;
    const Config *config = invocation->config;
    const DimensionConfig *only = nullptr;
    if (invocation->dimension && !(only = config_find_dimension(config, invocation->dimension, &error)))
        return command_report_error(&error);
    Db *db = inspect_connect(config->conninfo, &error);
    if (!db)
        return command_report_error(&error);
    ExitStatus worst = EXIT_DONE;
    for (size_t i = 0; i < config->dimension_count; i++) {
        if (only ? only != &config->dimensions[i] : is_unused_match(db, &config->dimensions[i]))
            continue;
        const TableSpec *spec = &config->dimensions[i].spec;
        const char *limit = invocation->limit ? invocation->limit : DEFAULT_LIMIT;
        ExitStatus status =
            !invocation->repair || verify_repair_dimension(invocation, spec, strtoull(limit, nullptr, 10), &error)
                ? verify_dimension(db, config, spec, limit)
                : command_report_error(&error);
        worst = status > worst ? status : worst;
    }
    PQfinish(db);
    return worst;
}
