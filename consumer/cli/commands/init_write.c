/* The text of the config that tidemark init writes. */
#include <ctype.h>

#include "base/core/text.h"
#include "consumer/cli/commands/init.h"
#include "scd/row_schema.h"

/* Also escapes $$ and ${, so that parameter substitution leaves the text unchanged. */
static const char *format_yaml_scalar(InitContext *context, const char *text) {
    bool is_plain =
        (isalpha((unsigned char)*text) || *text == '_') && !name_list_contains((const char *[]){"null"}, 1, text);
    Buffer literal = {}, sanitized = {}, quoted = {};
    for (const char *cursor = text; *cursor; cursor++) {
        is_plain &= isalnum((unsigned char)*cursor) || strchr("_-./", *cursor);
        if (cursor[0] == '$' && cursor[1] == '$') {
            buffer_add_text(&literal, "$$$");
            cursor++;
        } else if (cursor[0] == '$' && cursor[1] == '{') {
            buffer_add_byte(&literal, '$');
        }
        buffer_add_byte(&literal, (uint8_t)*cursor);
    }
    text_sanitize_utf8(&sanitized, literal.data, literal.size);
    text_append_json_string(&quoted, sanitized.data, sanitized.size);
    const char *result = is_plain ? text : arena_strndup(&context->arena, quoted.data, quoted.size);
    buffer_free(&literal);
    buffer_free(&sanitized);
    buffer_free(&quoted);
    return result;
}

static const char *format_setting(InitContext *context, const char *placeholder, const char *value) {
    return placeholder ? placeholder : format_yaml_scalar(context, value);
}

static void write_servers(Buffer *out, InitContext *context) {
    const Config *config = &context->config;
    buffer_printf(out, "# The warehouse: a libpq connection string or URL.\npostgres: %s\n",
                  format_setting(context, context->postgres_placeholder, context->postgres));
    if (!context->dimension.topic)
        return;
    buffer_add_text(out, "# Any librdkafka properties.\nkafka:\n");
    for (size_t i = 0; i < config->kafka_property_count; i++)
        buffer_printf(out, "  %s: %s\n", format_yaml_scalar(context, config->kafka_properties[i].name),
                      format_setting(context, context->kafka_placeholders[i], config->kafka_properties[i].value));
    if (config->registry.url)
        buffer_printf(out, "registry:\n  url: %s\n",
                      format_setting(context, context->registry_placeholder, config->registry.url));
    if (config->registry.api != REGISTRY_CONFLUENT)
        buffer_printf(out, "  api: apicurio-v%d\n", config->registry.api == REGISTRY_APICURIO_V2 ? 2 : 3);
    buffer_add_text(out, "# Metrics and health checks:\n# http: {listen: 9464}\n");
}

/* PostgreSQL folds an unquoted name to lower case. Databases behind ODBC ignore its case, but quote in different ways.
 */
static bool needs_quotes(const char *name, bool is_odbc) {
    for (const char *character = name; *character; character++)
        if (!(islower((unsigned char)*character) || *character == '_' ||
              (is_odbc && (character == name ? isalpha : isalnum)((unsigned char)*character))))
            return true;
    return false;
}

static void write_query(Buffer *out, InitContext *context) {
    const InferredConfig *inferred = &context->inferred;
    const RowSchema *row_schema = context->sample.schemas.row;
    const char *odbc = context->dimension.query.odbc;
    bool is_incremental =
        inferred->date_field && !inferred->date_warning && !(odbc && needs_quotes(inferred->date_field, true)) &&
        type_is_date_or_timestamp(row_schema->fields[row_schema_find_field(row_schema, inferred->date_field)].type);
    const char *sql = context->dimension.query.sql;
    if (is_incremental) {
        Buffer name = {};
        for (const char *character = inferred->date_field; *character; character++)
            buffer_printf(&name, "%c%s", *character, *character == '"' ? "\"" : "");
        sql = arena_printf(&context->arena,
                           needs_quotes(inferred->date_field, odbc) ? "%s where \"%s\" > $$SET_MAX_DATE"
                                                                    : "%s where %s > $$SET_MAX_DATE",
                           sql, buffer_get_cstring(&name));
        buffer_free(&name);
    }
    buffer_add_text(out, "    query:\n      sql: ");
    text_append_json_string(out, sql, strlen(sql));
    if (odbc)
        buffer_printf(out, "\n      odbc: %s\n", format_setting(context, context->odbc_placeholder, odbc));
    else
        buffer_add_text(out, "\n      # postgres: ${SOURCE_URL}  # where the source is not in the warehouse\n");
    buffer_add_text(out, "      # every: 5min              # without it, the query runs once\n");
    buffer_add_text(out, is_incremental ? "      # This query does not see rows that are removed from the source.\n"
                                        : "    # Each run reads every row, so keys that are absent count as deleted.\n"
                                          "    snapshot: full\n");
}

static void write_file_layout(Buffer *out, InitContext *context) {
    const CsvOptions *csv = &context->dimension.csv;
    const FixedWidthLayout *layout = &context->dimension.fixed_width;
    if (csv->encoding || csv->field_name_count)
        buffer_add_text(out, "    csv:\n");
    if (csv->encoding)
        buffer_printf(out, "      encoding: %s\n", format_yaml_scalar(context, csv->encoding));
    for (size_t i = 0; i < csv->field_name_count; i++)
        buffer_printf(out, "%s%s%s", i ? ", " : "      header: false\n      fields: [",
                      format_yaml_scalar(context, csv->field_names[i]), i + 1 == csv->field_name_count ? "]\n" : "");
    for (size_t i = 0; i < layout->field_count; i++)
        buffer_printf(out, "%s      %s: [%zu, %zu]\n",
                      i ? "" : "    # The start, from 1, and the length of each field.\n    fixed_width:\n",
                      format_yaml_scalar(context, layout->fields[i].name), layout->fields[i].offset + 1,
                      layout->fields[i].length);
}

static void write_source(Buffer *out, InitContext *context) {
    Framing framing = context->dimension.decoding.value.framing;
    if (context->dimension.query.sql) {
        write_query(out, context);
        return;
    }
    if (context->dimension.file)
        buffer_printf(out,
                      "    file: %s\n    # snapshot: full  # if it holds every row, so that absent keys are deleted\n",
                      format_yaml_scalar(context, context->dimension.file));
    else
        buffer_printf(out, "    topic: %s\n", format_yaml_scalar(context, context->dimension.topic));
    if (context->dimension.decoding.serialization == SERIALIZATION_JSON)
        buffer_add_text(out, "    serialization: json\n");
    if (context->dimension.topic && context->config.registry.url)
        buffer_printf(out, "    framing: %s\n",
                      framing == FRAMING_CONFLUENT  ? "confluent"
                      : framing == FRAMING_APICURIO ? "apicurio"
                                                    : "apicurio-legacy");
    write_file_layout(out, context);
    if (context->sample.has_omitted_fields)
        buffer_add_text(
            out, "    # Some objects omit fields. Set `keep` if that means unchanged.\n    missing_field: \"null\"\n");
    if (!context->sample.schemas.row->is_untyped)
        buffer_printf(out, "    format: %s\n",
                      context->dimension.decoding.format == FORMAT_DEBEZIUM ? "debezium" : "flat");
}

static void write_date(Buffer *out, InitContext *context) {
    const InferredConfig *inferred = &context->inferred;
    bool is_from_log = context->dimension.decoding.format == FORMAT_DEBEZIUM;
    if (inferred->file_date) {
        buffer_printf(
            out,
            "    # No field looks like the date of a change, so each file's path dates its rows.\n    file_date: %s\n",
            inferred->file_date);
        return;
    }
    if (!inferred->date_field) {
        if (!is_from_log)
            buffer_printf(out,
                          "    # No field looks like the date of a change, so versions are dated by %s.\n"
                          "    # updated_at: FIELD\n",
                          context->dimension.topic ? "their message" : "the run's start");
        return;
    }
    const char *field = format_yaml_scalar(context, inferred->date_field);
    buffer_add_text(out, is_from_log ? "    # A change of this field alone opens no version.\n"
                                     : "    # The field that dates a change.\n");
    if (inferred->date_warning)
        buffer_printf(out, "    # It is left off. %s\n", inferred->date_warning);
    buffer_printf(out, "    %supdated_at: ", inferred->date_warning ? "# " : "");
    if (inferred->date_unit)
        buffer_printf(out, "{field: %s, unit: %s}\n", field, inferred->date_unit);
    else if (inferred->date_format)
        buffer_printf(out, "{field: %s, format: \"%s\"}\n", field, inferred->date_format);
    else
        buffer_printf(out, "%s\n", field);
    buffer_add_text(out, "    # timezone: UTC  # of dates that name none\n");
}

static void write_columns(Buffer *out, InitContext *context) {
    static const char *const HISTORY_COLUMN_NAMES[] = {"scd_key", "valid_from", "valid_to", "is_current",
                                                       "scd_version"};
    const InferredConfig *inferred = &context->inferred;
    const RowSchema *row_schema = context->sample.schemas.row;
    buffer_add_text(out,
                    "    # 2 keeps every version, 1 only the last, 3 the last and the one before.\n    type: 2\n"
                    "    # Each field is tracked unless it is given another policy, such as overwrite or ignore.\n");
    if (row_schema->is_untyped)
        buffer_add_text(out, "    # Columns are text unless given a type, as in `salary: {type: numeric}`.\n");
    buffer_add_text(out, "    columns:\n");
    for (const Field *field = row_schema->fields; field < row_schema->fields + row_schema->field_count; field++) {
        if (name_list_contains(HISTORY_COLUMN_NAMES, COUNT_OF(HISTORY_COLUMN_NAMES), field->name) ||
            catalog_is_reserved_name(field->name))
            buffer_printf(out, "      %s: {name: source_%s}  # the table needs that name itself\n", field->name,
                          field->name);
        else if (field->name != inferred->date_field && field->name != inferred->deleted_field &&
                 !name_list_contains(inferred->key, inferred->key_count, field->name))
            buffer_printf(out, "      # %s: track\n", format_yaml_scalar(context, field->name));
    }
}

void init_write_config(Buffer *out, InitContext *context) {
    const InferredConfig *inferred = &context->inferred;
    buffer_add_text(out, "# Written by tidemark init. docs/config.md has every setting.\n");
    write_servers(out, context);
    buffer_printf(out, "\ndimensions:\n  - table: %s\n", format_yaml_scalar(context, context->table));
    write_source(out, context);
    buffer_printf(out, "    # What identifies a row. %s\n    key: [", inferred->key_reason);
    for (size_t i = 0; i < inferred->key_count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", format_yaml_scalar(context, inferred->key[i]));
    buffer_add_text(out, "]\n");
    write_date(out, context);
    if (inferred->deleted_field)
        buffer_printf(out, "    # Such a row closes its key's version.\n    deleted_when: {field: %s, %s}\n",
                      format_yaml_scalar(context, inferred->deleted_field), inferred->deleted_test);
    else if (context->dimension.decoding.format == FORMAT_FLAT)
        buffer_add_text(out,
                        "    # No field looks like a delete marker.\n    # deleted_when: {field: FIELD, in: [D]}\n");
    write_columns(out, context);
}
