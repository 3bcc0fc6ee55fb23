#include "consumer/config/row_sources.h"

#include <strings.h>

#include "consumer/config/odbc_string.h"
#include "scd/row_schema.h"

void read_csv_header(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    bool has_header = true;
    read_bool(loader, option, node, &has_header);
    ((CsvOptions *)target)->has_no_header = !has_header;
}

static bool check_field_count(Loader *loader, const OptionDefinition *option, const Node *node) {
    if (node->count > MAX_FILE_COLUMNS)
        add_diagnostic(&loader->diagnostics, node->line, "%s has more than %d fields", option->name, MAX_FILE_COLUMNS);
    return node->count <= MAX_FILE_COLUMNS;
}

void read_csv_fields(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    CsvOptions *csv = target;
    if (!expect_kind(loader, option->name, node, NODE_LIST) || !check_field_count(loader, option, node))
        return;
    StringList names = read_string_list(loader, option->name, node);
    for (size_t i = 0; i < names.count; i++)
        if (name_list_contains(names.items, i, names.items[i]))
            add_diagnostic(&loader->diagnostics, node->line, "fields contains \"%s\" twice", names.items[i]);
    csv->field_names = names.items;
    csv->field_name_count = names.count;
}

static void read_field_range(Loader *loader, const Node *node, FixedWidthField *field) {
    if (node->kind != NODE_LIST || node->count != 2) {
        add_diagnostic(&loader->diagnostics, node->line, "the fixed_width field \"%s\" must be [START, LENGTH]",
                       field->name);
        diagnostic_set_hint(&loader->diagnostics, "Both count characters, and the first is at 1, as in id: [1, 10].");
        return;
    }
    int64_t numbers[] = {1, 1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *name = arena_printf(loader->arena, "the %s of \"%s\"", i ? "length" : "start", field->name);
        read_int64(loader, &(OptionDefinition){.name = name, .min = 1, .max = MAX_ROW_BYTES}, node->entries[i].value,
                   &numbers[i]);
    }
    field->offset = (size_t)numbers[0] - 1;
    field->length = (size_t)numbers[1];
}

void read_fixed_width(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    FixedWidthLayout *layout = target;
    if (!expect_kind(loader, option->name, node, NODE_MAP) || !check_field_count(loader, option, node))
        return;
    if (!node->count)
        add_diagnostic(&loader->diagnostics, node->line, "%s has no fields", option->name);
    for (const Entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        FixedWidthField field = {.name = read_nonempty_string(loader, "a field name", entry->key)};
        if (!field.name)
            continue;
        read_field_range(loader, entry->value, &field);
        arena_append(loader->arena, layout->fields, layout->field_count, field);
    }
}

void read_file_date(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *format = read_nonempty_string(loader, option->name, node);
    Error error;
    if (format && !date_format_check(format, &error))
        loader_report_error(loader, node->line, option->name, &error);
    *(const char **)target = format;
}

void read_odbc_connection(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_secret_string(loader, option->name, node);
    OdbcAttributes attributes;
    Error error;
    if (text && !odbc_string_parse(loader->arena, text, &attributes, &error))
        loader_report_error(loader, node->line, option->name, &error);
    for (size_t i = 0; text && i < attributes.secret_count; i++)
        loader_add_secret(loader, attributes.secrets[i]);
    *(const char **)target = text;
}

/* Reports "`key` `reason`" if `is_invalid` is true and `map` has `key`. */
static void report_conflict(Loader *loader, const Node *map, const char *key, bool is_invalid, const char *reason) {
    if (is_invalid && node_get(map, key))
        add_diagnostic(&loader->diagnostics, node_get_line(map, key), "%s %s", key, reason);
}

static void check_file_settings(Loader *loader, const DimensionBuilder *builder) {
    static const char *const DELIMITED_KEYS[] = {"header", "fields", "delimiter", "quote", "escape"};
    const DimensionConfig *dimension = &builder->config;
    const Node *csv = node_get(builder->node, "csv");
    report_conflict(loader, builder->node, "fixed_width", dimension->source != SOURCE_FILE, "is only for files");
    report_conflict(loader, builder->node, "file_date", dimension->source != SOURCE_FILE, "is only for files");
    report_conflict(loader, builder->node, "file_date", dimension->spec.is_from_log,
                    "cannot be used with format: debezium");
    bool is_json = dimension->decoding.serialization == SERIALIZATION_JSON;
    report_conflict(loader, builder->node, "fixed_width", is_json, "cannot be used with serialization: json");
    if (is_json || node_get(builder->node, "fixed_width")) {
        for (size_t i = 0; i < COUNT_OF(DELIMITED_KEYS); i++)
            report_conflict(loader, csv, DELIMITED_KEYS[i], true, "is only for delimited text");
        return;
    }
    report_conflict(loader, csv, "header", dimension->csv.has_no_header && !node_get(csv, "fields"),
                    "is false, so csv needs `fields`, which lists the names of the file's fields in order");
    report_conflict(loader, csv, "fields", !node_get(csv, "header"),
                    "needs `header`: false if the first line is a row, or true if it is a header to skip");
}

void finish_row_source(Loader *loader, DimensionBuilder *builder) {
    DimensionConfig *dimension = &builder->config;
    TableSpec *spec = &dimension->spec;
    /* A snapshot is dated by its extract time instead, which stores nothing for a row that is unchanged. */
    spec->is_dated_by_file = dimension->file_date && !spec->updated_at && !spec->is_snapshot;
    dimension->has_explicit_lookback = node_get(builder->node, "lookback");
    check_file_settings(loader, builder);
    const Node *query = node_get(builder->node, "query");
    report_conflict(loader, query, "odbc", node_get(query, "postgres"), "and postgres both name the source; keep one");
    for (size_t i = 0; i < spec->column_count; i++)
        if (spec->columns[i].permits_rounding &&
            name_list_contains(spec->key_fields, spec->key_field_count, spec->columns[i].field))
            add_diagnostic(&loader->diagnostics, builder->column_lines[i],
                           "\"%s\" is part of the key, so it cannot have `round`, which would merge keys",
                           spec->columns[i].field);
}
