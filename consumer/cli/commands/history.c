/* tidemark history: one key's versions, as a timeline or as JSON. */
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/history_periods.h"
#include "consumer/cli/commands/key_operands.h"
#include "consumer/config/parameters.h"
#include "scd/table/layout_open.h"

static void print_heading(Arena *arena, const Layout *layout, const Period *period, size_t version_index) {
    Buffer line = {};
    if (period->is_deleted)
        buffer_add_text(&line, "x deleted");
    else if (period->version_number)
        buffer_printf(&line, "o version %s", period->version_number);
    else if (layout->fold_options.is_versioned)
        buffer_printf(&line, "o version %zu", version_index);
    else
        buffer_add_text(&line, "o row");
    if (period->start != INSTANT_NONE)
        buffer_printf(&line, " %s %s", period->end == INSTANT_INFINITY ? "since" : "from",
                      inspect_format_boundary(arena, layout, period->start));
    if (period->end != INSTANT_NONE && period->end != INSTANT_INFINITY)
        buffer_printf(&line, " until %s", inspect_format_boundary(arena, layout, period->end));
    if (period->end == INSTANT_INFINITY && !period->is_deleted)
        buffer_add_text(&line, ", current");
    if (period->surrogate_key)
        buffer_printf(&line, "  (%s %s)", layout->roles[ROLE_SURROGATE_KEY]->name, period->surrogate_key);
    output_print_line("%s", buffer_get_cstring(&line));
    buffer_free(&line);
}

/* Quotes a value that is empty, has a space at either end, or is the text NULL. */
static const char *format_cell(Arena *arena, const char *value) {
    if (!value)
        return "NULL";
    bool needs_quotes = !*value || *value == ' ' || value[strlen(value) - 1] == ' ' || strcmp(value, "NULL") == 0;
    return needs_quotes ? arena_printf(arena, "\"%s\"", value) : value;
}

static void print_values(const Periods *periods, const Period *period, bool shows_all_columns, bool last) {
    TextTable table = {};
    int width = 0;
    for (size_t i = 0; i < periods->column_count; i++)
        if ((int)strlen(periods->columns[i]->name) > width)
            width = (int)strlen(periods->columns[i]->name);
    for (size_t i = 0; i < periods->column_count; i++) {
        bool changed = period_has_changed(period, i);
        if (!changed && !shows_all_columns)
            continue;
        text_table_printf(&table, "%c %c %-*s", last ? ' ' : '|', changed ? '*' : ' ', width,
                          periods->columns[i]->name);
        const char *value = format_cell(&table.arena, period->values[i]);
        if (changed) {
            text_table_printf(&table, "%s -> %s", format_cell(&table.arena, period->previous_values[i]), value);
            text_table_set_bold(&table);
        } else {
            text_table_add_text(&table, value);
        }
        text_table_end_row(&table);
    }
    text_table_print(&table);
}

static bool is_valid_at(const Period *period, Instant boundary) {
    return boundary == INSTANT_NONE ||
           (period->start <= boundary && (boundary < period->end || period->end == INSTANT_NONE));
}

/* Versions between the first and the last show only what changed. */
static void print_timeline(Arena *arena, const Layout *layout, const char *const *key, const Periods *periods,
                           Instant as_of) {
    size_t version_count = 0, version_index = 0;
    for (size_t i = 0; i < periods->count; i++)
        version_count += !periods->items[i].is_deleted;
    output_print_line("%s %s: %zu version%s", layout->spec->name, key_operands_format(arena, layout, key),
                      version_count, get_plural_suffix((int64_t)version_count));
    for (size_t i = 0; i < periods->count; i++) {
        const Period *period = &periods->items[i];
        version_index += !period->is_deleted;
        if (!is_valid_at(period, as_of))
            continue;
        print_heading(arena, layout, period, version_index);
        bool is_single_period = as_of != INSTANT_NONE;
        if (!period->is_deleted)
            print_values(periods, period, is_single_period || version_index == 1 || version_index == version_count,
                         is_single_period || i + 1 == periods->count);
    }
}

static json_t *convert_boundary_to_json(const Layout *layout, Instant boundary) {
    bool finite = boundary > INSTANT_NONE + 1 && boundary != INSTANT_INFINITY;
    return json_from_instant(finite ? zone_from_local(layout->fold_options.zone, boundary) : INSTANT_NONE);
}

static json_t *convert_period_to_json(const Layout *layout, const Periods *periods, const Period *period) {
    json_t *values = period->is_deleted ? json_null() : json_object(), *changed = json_array();
    for (size_t i = 0; i < periods->column_count && !period->is_deleted; i++) {
        json_object_set_new(values, periods->columns[i]->name, json_from_text(period->values[i]));
        if (period_has_changed(period, i))
            json_array_append_new(changed, json_from_text(periods->columns[i]->name));
    }
    return json_pack("{sososbsbsosososo}", "from", convert_boundary_to_json(layout, period->start), "until",
                     convert_boundary_to_json(layout, period->end), "deleted", period->is_deleted, "current",
                     period->end == INSTANT_INFINITY && !period->is_deleted, "version",
                     json_from_text(period->version_number), "surrogate_key", json_from_text(period->surrogate_key),
                     "values", values, "changed", changed);
}

static void print_json(const Layout *layout, const char *const *key, const Periods *periods, Instant as_of) {
    json_t *named = json_object(), *list = json_array();
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        json_object_set_new(named, layout->columns[i]->name, json_from_text(key[i]));
    for (size_t i = 0; i < periods->count; i++)
        if (is_valid_at(&periods->items[i], as_of))
            json_array_append_new(list, convert_period_to_json(layout, periods, &periods->items[i]));
    output_print_json(
        json_pack("{sososo}", "dimension", json_from_text(layout->spec->name), "key", named, "periods", list));
}

static bool read_as_of(const Layout *layout, const char *text, Instant *boundary, Error *error) {
    *boundary = INSTANT_NONE;
    if (!text)
        return true;
    if (!layout->fold_options.is_versioned || !layout->roles[ROLE_VALID_FROM])
        return fail(error, ERROR_CONFIG, "--as-of needs a type 2 table with dates, but %s is not one",
                    layout->spec->name);
    if (!parameter_parse_instant(text, layout->spec->parse_options.zone, boundary, error)) {
        error->kind = ERROR_CONFIG;
        return fail_with_context(error, "--as-of");
    }
    *boundary = boundary_from_instant(&layout->fold_options, *boundary);
    return true;
}

static bool read_known_at(const Layout *layout, const char *text, Instant *known_at, Error *error) {
    *known_at = INSTANT_NONE;
    if (!text)
        return true;
    if (!layout->system_time.id) {
        error_set(error, ERROR_CONFIG, "--known-at needs superseded rows, but %s keeps none", layout->spec->name);
        return fail_with_hint(error, "Set `history: {system_time: true}` to keep them from the next run on.");
    }
    if (parameter_parse_instant(text, layout->spec->parse_options.zone, known_at, error))
        return true;
    error->kind = ERROR_CONFIG;
    return fail_with_context(error, "--known-at");
}

static bool print_history(Db *db, Arena *arena, const Layout *layout, const Invocation *invocation, Error *error) {
    const char *const *key = key_operands_read(db, arena, layout, invocation, error), *name = layout->spec->name;
    Periods periods;
    Instant as_of, known_at;
    if (!key || !read_as_of(layout, invocation->as_of, &as_of, error) ||
        !read_known_at(layout, invocation->known_at, &known_at, error))
        return false;
    if (!periods_read(db, arena, layout, key, known_at, &periods, error)) {
        if (error->kind == ERROR_RECORD)
            error->kind = ERROR_CONFIG;
        return fail_with_context(error, "%s %s", name, key_operands_format(arena, layout, key));
    }
    if (!periods.count)
        return fail(error, ERROR_FATAL, "%s %s no row with %s", name, known_at == INSTANT_NONE ? "has" : "then had",
                    key_operands_format(arena, layout, key));
    if (as_of != INSTANT_NONE && as_of < periods.items[0].start)
        return fail(error, ERROR_FATAL, "%s %s has no version before %s", name, key_operands_format(arena, layout, key),
                    inspect_format_boundary(arena, layout, periods.items[0].start));
    if (invocation->json)
        print_json(layout, key, &periods, as_of);
    else
        print_timeline(arena, layout, key, &periods, as_of);
    return true;
}

ExitStatus command_history(const Invocation *invocation) {
    Error error;
    const DimensionConfig *dimension = config_find_dimension(invocation->config, invocation->arguments[0], &error);
    Db *db = dimension ? inspect_connect(invocation->config->conninfo, &error) : nullptr;
    const Layout *layout = db ? layout_inspect(db, &dimension->spec, &error) : nullptr;
    Arena arena = {};
    bool ok = layout && print_history(db, &arena, layout, invocation, &error);
    arena_free(&arena);
    layout_free(layout);
    PQfinish(db);
    return ok ? EXIT_DONE : command_report_error(&error);
}
