/* The options of tidemark init that say how to reach and read its source. */
#include <ctype.h>
#include <stdlib.h>

#include "base/core/log.h"
#include "consumer/cli/commands/init.h"
#include "consumer/config/odbc_string.h"
#include "consumer/config/services.h"

const char *init_add_secret_variable(InitContext *context, const char *name, const char *value, const char *meaning) {
    arena_append(&context->arena, context->secret_variables, context->secret_variable_count,
                 (SecretVariable){name, value, meaning});
    return arena_printf(&context->arena, "${%s}", name);
}

/* Returns KAFKA_SASL_PASSWORD for sasl.password. */
static const char *derive_variable_name(Arena *arena, const char *property) {
    char *name = arena_printf(arena, "KAFKA_%s", property);
    for (char *character = name; *character; character++)
        *character = (char)(isalnum((unsigned char)*character) ? toupper((unsigned char)*character) : '_');
    return name;
}

/* A value of the form ${NAME} is read from the environment, which keeps a secret out of the process list. */
static bool add_kafka_property(InitContext *context, Setting property, Error *error) {
    Arena *arena = &context->arena;
    size_t length = strncmp(property.value, "${", 2) == 0 ? parameter_get_name_length(property.value + 2) : 0;
    const char *variable = length && strcmp(property.value + 2 + length, "}") == 0
                               ? arena_strndup(arena, property.value + 2, length)
                               : nullptr;
    if (variable && !(property.value = getenv(variable)))
        return fail(error, ERROR_CONFIG, "--kafka %s: the environment variable %s is not set", property.name, variable);
    for (size_t i = 0; i < context->config.kafka_property_count; i++)
        if (strcmp(context->config.kafka_properties[i].name, property.name) == 0)
            return fail(error, ERROR_CONFIG, "the Kafka property %s is specified more than once", property.name);
    if (is_secret_property(property.name)) {
        log_add_secret(property.value);
        variable = variable ? variable : derive_variable_name(arena, property.name);
    }
    size_t count = context->config.kafka_property_count;
    arena_append(arena, context->kafka_placeholders, count,
                 variable ? init_add_secret_variable(context, variable, property.value,
                                                     arena_printf(arena, "Kafka's %s", property.name))
                          : nullptr);
    arena_append(arena, context->config.kafka_properties, context->config.kafka_property_count, property);
    return true;
}

static bool apply_topic_options(InitContext *context, const Invocation *invocation, Error *error) {
    if (!invocation->brokers) {
        error_set(error, ERROR_CONFIG, "--topic needs --brokers");
        return fail_with_hint(error, "For example: --brokers localhost:9092 --registry http://localhost:8081");
    }
    bool ok = add_kafka_property(context, (Setting){"bootstrap.servers", invocation->brokers}, error);
    for (size_t i = 0; ok && i < invocation->kafka_property_count; i++)
        ok = add_kafka_property(context, invocation->kafka_properties[i], error);
    return ok;
}

static bool parse_positive_number(const char *text, size_t *number) {
    Scanner input = scanner_from_bytes(text, text ? strlen(text) : 0);
    int64_t value = 0;
    bool ok =
        scan_number(&input, 1, 9, &value) && scanner_is_at_end(&input) && value > 0 && (size_t)value <= MAX_ROW_BYTES;
    *number = (size_t)value;
    return ok;
}

static const char *pop_name(char **list, const char *separator) {
    char *name = strsep(list, separator);
    for (size_t length = strlen(name); length && name[length - 1] == ' ';)
        name[--length] = '\0';
    return name + strspn(name, " ");
}

static bool parse_fixed_width(Arena *arena, const char *text, FixedWidthLayout *layout, Error *error) {
    for (char *list = arena_strdup(arena, text); list;) {
        char *item = strsep(&list, ",");
        FixedWidthField field = {.name = pop_name(&item, ":")};
        if (!*field.name || !parse_positive_number(strsep(&item, ":"), &field.offset) ||
            !parse_positive_number(item, &field.length)) {
            error_set(error, ERROR_CONFIG, "item %zu of --fixed-width is not NAME:START:LENGTH",
                      layout->field_count + 1);
            return fail_with_hint(error, "The first character is at 1, as in --fixed-width id:1:10,name:11:40.");
        }
        field.offset--;
        arena_append(arena, layout->fields, layout->field_count, field);
    }
    return true;
}

static bool parse_field_names(Arena *arena, const char *text, CsvOptions *csv, Error *error) {
    csv->has_no_header = true;
    for (char *list = arena_strdup(arena, text); list;) {
        const char *name = pop_name(&list, ",");
        if (!*name || csv->field_name_count == MAX_FILE_COLUMNS)
            return fail(error, ERROR_CONFIG, "--fields must list up to %d names, with commas between them",
                        MAX_FILE_COLUMNS);
        arena_append(arena, csv->field_names, csv->field_name_count, name);
    }
    return true;
}

static bool apply_file_options(InitContext *context, const Invocation *invocation, Error *error) {
    DimensionConfig *dimension = &context->dimension;
    dimension->csv.encoding = invocation->encoding;
    if (invocation->fields && invocation->fixed_width)
        return fail(error, ERROR_CONFIG, "--fields cannot be used with --fixed-width");
    return (!invocation->fields || parse_field_names(&context->arena, invocation->fields, &dimension->csv, error)) &&
           (!invocation->fixed_width ||
            parse_fixed_width(&context->arena, invocation->fixed_width, &dimension->fixed_width, error));
}

static bool apply_odbc_option(InitContext *context, const char *text, Error *error) {
    OdbcAttributes attributes;
    if (!odbc_string_parse(&context->arena, text, &attributes, error))
        return fail_with_context(error, "--odbc");
    for (size_t i = 0; i < attributes.secret_count; i++)
        log_add_secret(attributes.secrets[i]);
    context->dimension.query.odbc = text;
    if (attributes.secret_count)
        context->odbc_placeholder =
            init_add_secret_variable(context, "SOURCE_ODBC", text, "the ODBC connection string, with its password");
    return true;
}

bool init_apply_options(InitContext *context, const Invocation *invocation, Error *error) {
    if (!invocation->file && (invocation->fields || invocation->fixed_width || invocation->encoding))
        return fail(error, ERROR_CONFIG, "--fields, --fixed-width and --encoding need --file");
    if (!invocation->topic && invocation->kafka_property_count)
        return fail(error, ERROR_CONFIG, "--kafka needs --topic");
    if (!invocation->from_table && invocation->odbc)
        return fail(error, ERROR_CONFIG, "--odbc needs --from-table");
    return invocation->topic  ? apply_topic_options(context, invocation, error)
           : invocation->file ? apply_file_options(context, invocation, error)
                              : !invocation->odbc || apply_odbc_option(context, invocation->odbc, error);
}
