/* The input for which tidemark init refuses to write a config, because the config would not load it correctly. */
#include <stdlib.h>

#include "base/core/text.h"
#include "consumer/cli/commands/init.h"
#include "consumer/config/loader.h"
#include "scd/row_schema.h"

static bool is_number_or_date(Sample *sample, const char *text) {
    Error ignored;
    Value value;
    return (ascii_is_digit(*text) || *text == '-') &&
           (value_convert(&sample->arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(text),
                          (Type){.kind = TYPE_NUMERIC}, &(ParseOptions){}, &value, &ignored) ||
            instant_parse(text, strlen(text), &(ParseOptions){}, &(Instant){}, &ignored));
}

static bool is_name_also_a_value(const Sample *sample, size_t field) {
    for (size_t i = 0; i < sample->row_count; i++)
        if (value_equal((Type){.kind = TYPE_TEXT}, sample->rows[i].row.values[field],
                        value_from_cstring(sample->schemas.row->fields[field].name)))
            return true;
    return false;
}

/* Two spaces are the padding of a fixed-width row. */
static bool is_name_like_a_value(Sample *sample, size_t field) {
    const char *name = sample->schemas.row->fields[field].name;
    return is_number_or_date(sample, name) || strstr(name, "  ") || is_name_also_a_value(sample, field) ||
           (sample->schemas.row->field_count == 1 && ascii_is_digit(*name));
}

/* A name that suggests a key is evidence of a header, unless it is the entire line. */
static bool check_header(InitContext *context, Error *error) {
    const RowSchema *row_schema = context->sample.schemas.row;
    if (!context->dimension.file || !row_schema->is_untyped || context->dimension.csv.field_name_count ||
        context->dimension.fixed_width.field_count ||
        (!context->inferred.is_key_arbitrary && row_schema->field_count > 1))
        return true;
    for (size_t i = 0; i < row_schema->field_count; i++) {
        if (!is_name_like_a_value(&context->sample, i))
            continue;
        const char *name = row_schema->fields[i].name;
        error_set(error, ERROR_CONFIG, "the file seems to have no header: \"%s\" would be the name of a field",
                  text_truncate_for_message(name, strlen(name)).text);
        return fail_with_hint(
            error,
            "Name the fields with --fields NAME,... if they are delimited, or with --fixed-width NAME:START:LENGTH,... "
            "If it does have a header, write the config from the example in docs/files.md.");
    }
    return true;
}

static bool check_field_names(Sample *sample, Error *error) {
    const RowSchema *row_schema = sample->schemas.row;
    const char **names = arena_array(&sample->arena, const char *, row_schema->field_count);
    for (size_t i = 0; i < row_schema->field_count; i++) {
        names[i] = row_schema->fields[i].name;
        if (strlen(names[i]) > MAX_IDENTIFIER_BYTES) {
            error_set(error, ERROR_FATAL, "the name of the field \"%s\" is longer than PostgreSQL's limit of %d bytes",
                      names[i], (int)MAX_IDENTIFIER_BYTES);
            return fail_with_hint(error, "Shorten it at the source, or write the config from the example in "
                                         "docs/config.md, with a `name` for it under `columns`.");
        }
        if (name_list_contains(names, i, names[i])) {
            error_set(error, ERROR_FATAL, "two fields are named \"%s\", ignoring case", names[i]);
            return fail_with_hint(error, "Rename one of them at the source.");
        }
    }
    return true;
}

static bool check_rows_are_readable(const InitContext *context, Error *error) {
    const Sample *sample = &context->sample;
    if (sample->invalid_value_count &&
        (sample->schemas.row->is_untyped || (sample->file && sample->schemas.row->is_sparse))) {
        error_set(error, ERROR_CONFIG, "the file has a NUL, or text that is not in %s",
                  context->dimension.csv.encoding ? context->dimension.csv.encoding : "UTF-8");
        return fail_with_hint(error, "Name its encoding with --encoding, such as windows-1252.");
    }
    if (sample->unreadable_count <= sample->row_count)
        return true;
    *error = sample->first_read_error;
    error->kind = ERROR_FATAL;
    return fail_with_context(error, "%zu of %zu records cannot be read, such as", sample->unreadable_count,
                             sample->unreadable_count + sample->row_count);
}

static bool have_equal_keys(const InitContext *context, const Change *first, const Change *second) {
    for (size_t i = 0; i < context->inferred.key_count; i++) {
        size_t field = row_schema_find_field(first->row_schema, context->inferred.key[i]);
        if (field == NO_COLUMN ||
            !value_equal(first->row_schema->fields[field].type, first->values[field], second->values[field]))
            return false;
    }
    return true;
}

static bool report_unusable_key(const InitContext *context, const char *cause, Error *error) {
    error_set(error, ERROR_FATAL, "found no key: \"%s\" %s", context->inferred.key[0], cause);
    return fail_with_hint(
        error, "Write the config from the example in docs/config.md, with the fields that identify a row as `key`.");
}

static bool check_key(const InitContext *context, Error *error) {
    const Sample *sample = &context->sample;
    size_t field = row_schema_find_field(sample->schemas.row, context->inferred.key[0]), null_count = 0;
    for (size_t i = 0; field != NO_COLUMN && !sample->schemas.key && i < sample->row_count; i++)
        null_count += sample->rows[i].row.values[field].size == SIZE_NULL;
    if (null_count * 2 > sample->row_count)
        return report_unusable_key(context, "is NULL in most rows", error);
    /* A table has one row for each key, whereas a file or a topic may list changes. */
    for (size_t i = 0; context->dimension.source == SOURCE_QUERY && i < sample->row_count; i++)
        for (size_t j = 0; j < i; j++)
            if (have_equal_keys(context, &sample->rows[i].row, &sample->rows[j].row))
                return report_unusable_key(context, "is not unique", error);
    return true;
}

bool init_validate_sample(InitContext *context, Error *error) {
    return check_header(context, error) && check_field_names(&context->sample, error) &&
           check_rows_are_readable(context, error) && check_key(context, error);
}

bool init_validate_config(const InitContext *context, Bytes text, Error *error) {
    for (size_t i = 0; i < context->secret_variable_count; i++)
        setenv(context->secret_variables[i].name, context->secret_variables[i].value,
               true); // NOLINT(concurrency-mt-unsafe): the sample's clients are closed
    Loader loader;
    loader_start(&loader, "", nullptr);
    loader_read(&loader, text);
    bool ok = !loader.diagnostics.count;
    if (!ok) {
        error_set(error, ERROR_CONFIG, "the config would be invalid: %s", loader.diagnostics.items[0].message);
        error_set_hint(error, "%s", loader.diagnostics.items[0].hint);
    }
    config_free(loader.config);
    return ok;
}
