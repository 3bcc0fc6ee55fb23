/* tidemark init: samples a source, and writes a config for it. */
#include "consumer/cli/commands/init.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "codecs/debezium/flattened.h"
#include "codecs/framing.h"
#include "codecs/json/tokens.h"
#include "consumer/cli/table_inspector.h"
#include "consumer/sources/query/odbc/odbc_catalog.h"
#include "consumer/sources/source.h"
#include "consumer/sources/topic/peek.h"

static const char SQL_SOURCE_DESCRIBE[] = {
#embed "sql/source_describe.sql" suffix(, 0)
};

#define DEFAULT_OUTPUT_PATH "tidemark.yaml"

constexpr size_t MAX_SUBJECT_LENGTH = 50;
static const char PRIMARY_KEY_REASON[] = "The table's primary key.";

/* A connection string with a secret is omitted entirely, because URLs and keyword strings escape a password
 * differently. */
static bool choose_postgres(InitContext *context, const char *conninfo, Error *error) {
    PQconninfoOption *options = conninfo ? PQconninfoParse(conninfo, nullptr) : nullptr;
    if (conninfo && !options) {
        error_set(error, ERROR_CONFIG, "--postgres is not a libpq connection string or URL");
        return fail_with_hint(error, "Write it as postgresql://USER@HOST:PORT/DATABASE.");
    }
    context->postgres = conninfo;
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        /* An @ in the host is the rest of a password that was not escaped. */
        if (option->val && (strstr(option->keyword, "password") || strstr(option->keyword, "secret") ||
                            (strcmp(option->keyword, "host") == 0 && strchr(option->val, '@') > option->val))) {
            log_add_secret(option->val);
            context->postgres = nullptr;
        }
    }
    PQconninfoFree(options);
    return true;
}

/* Confluent's ids start at 1, so four zero bytes are the first half of an 8-byte id. */
static void choose_framing(InitContext *context, const Message *message) {
    const char *url = context->config.registry.url, *api = strstr(url, "/apis/");
    bool in_header = message_find_header(message, "apicurio.value.globalId").data ||
                     message_find_header(message, "apicurio.value.contentId").data;
    bool long_id = !message_find_header(message, "__value_schema_id").data && message->value.size >= 9 &&
                   memcmp(message->value.data, "\0\0\0\0", 5) == 0;
    if (!in_header && !long_id && !strstr(url, "/apis/registry/"))
        return;
    context->dimension.decoding.value.framing = long_id && !in_header ? FRAMING_APICURIO_LEGACY : FRAMING_APICURIO;
    context->config.registry.api = strstr(url, "/apis/registry/v3") ? REGISTRY_APICURIO_V3 : REGISTRY_APICURIO_V2;
    if (api)
        context->config.registry.url = arena_strndup(&context->arena, url, (size_t)(api - url));
}

/* Avro's binary encoding of a record is practically never a valid JSON object. */
static bool choose_serialization(InitContext *context, const Message *message, Error *error) {
    DecoderOptions *decoding = &context->dimension.decoding;
    if (context->config.registry.url)
        choose_framing(context, message);
    Frame frame;
    bool is_framed = framing_split(decoding->value.framing, message->value, message, false, &frame, nullptr);
    Buffer tokens = {};
    Error not_json;
    const JsonToken *root = json_tokenize(is_framed ? frame.datum : message->value, &tokens, &not_json);
    decoding->serialization = root && root->kind == TOKEN_OBJECT ? SERIALIZATION_JSON : SERIALIZATION_AVRO;
    buffer_free(&tokens);
    if (context->config.registry.url || !is_framed)
        return true;
    error_set(error, ERROR_CONFIG, "the messages name their schemas, so --topic needs --registry");
    return fail_with_hint(error, "For example: --registry http://localhost:8081");
}

static bool has_flattening_field(const RowSchema *row_schema) {
    for (size_t i = 0; row_schema && i < row_schema->field_count; i++)
        if (debezium_is_flattening_field(row_schema->fields[i].name))
            return true;
    return false;
}

static bool sample_source(InitContext *context, Error *error) {
    SampleRequest request = {.config = &context->config, .dimension = &context->dimension};
    return source_read_sample(&request, &context->sample, error);
}

/* With `format: flat`, the decoder fails on a Debezium envelope, which identifies the format. */
static bool detect_format(InitContext *context, Error *error) {
    bool is_read = sample_source(context, error);
    const RowSchema *row_schema = context->sample.schemas.row;
    if (is_read ? !row_schema || !row_schema->record_name || !has_flattening_field(row_schema)
                : error->kind != ERROR_FATAL)
        return is_read;
    Error as_debezium;
    sample_free(&context->sample);
    context->dimension.decoding.format = FORMAT_DEBEZIUM;
    return sample_source(context, is_read ? error : &as_debezium);
}

static bool sample_topic(InitContext *context, Error *error) {

    Message *messages;
    size_t count, first = 0;
    if (!topic_peek_messages(&context->config, context->dimension.topic, false, &context->arena, &messages, &count,
                             error))
        return false;
    while (first < count && !messages[first].value.data)
        first++;
    return (first == count || choose_serialization(context, &messages[first], error)) && detect_format(context, error);
}

static bool describe_table(InitContext *context, Db *db, const char **name, Error *error) {
    SCOPED_RESULT table = db_query(db, error, SQL_SOURCE_DESCRIBE, *name);
    if (!PQntuples(table))
        return table && fail(error, ERROR_FATAL, "there is no table %s", *name);
    context->dimension.query.sql = arena_printf(&context->arena, "select * from %s", PQgetvalue(table, 0, 0));
    *name = db_get_text(&context->arena, table, 0, 1);
    for (int i = 0; i < PQntuples(table) && !PQgetisnull(table, i, 2); i++)
        arena_append(&context->arena, context->inferred.key, context->inferred.key_count,
                     db_get_text(&context->arena, table, i, 2));
    context->inferred.key_reason = PRIMARY_KEY_REASON;
    return true;
}

static bool sample_table(InitContext *context, const char *conninfo, const char **name, Error *error) {
    if (!conninfo && (conninfo = getenv(POSTGRES_VARIABLE))) {
        if (!choose_postgres(context, conninfo, error))
            return false;
        context->postgres = nullptr;
    }
    if (!conninfo)
        return fail(error, ERROR_CONFIG, "--from-table needs --postgres, or " POSTGRES_VARIABLE " in the environment");
    Db *db = inspect_connect(conninfo, error);
    bool ok = db && describe_table(context, db, name, error);
    PQfinish(db);
    context->config.conninfo = conninfo;
    return ok && sample_source(context, error);
}

static bool sample_odbc_table(InitContext *context, const char *name, Error *error) {
    StringList key;
    if (!odbc_catalog_read_primary_key(&context->arena, context->dimension.query.odbc, name, &key, error))
        return false;
    context->inferred.key = key.items;
    context->inferred.key_count = key.count;
    context->inferred.key_reason = PRIMARY_KEY_REASON;
    context->dimension.query.sql = arena_printf(&context->arena, "select * from %s", name);
    return sample_source(context, error);
}

/* Returns "customers" for both crm.public.customers and in/Customers.csv. */
static const char *derive_subject(InitContext *context, const char *name) {
    const char *parent = strrchr(name, context->dimension.file ? '/' : '.');
    name = parent ? parent + 1 : name;
    size_t length = strcspn(name, ".*?[");
    char *subject = arena_strndup(&context->arena, name, length < MAX_SUBJECT_LENGTH ? length : MAX_SUBJECT_LENGTH);
    for (char *character = subject; *character; character++)
        *character = (char)(isalnum((unsigned char)*character) ? tolower((unsigned char)*character) : '_');
    return subject;
}

static bool inspect_source(InitContext *context, const Invocation *invocation, Error *error) {
    const char *name = context->dimension.topic  ? context->dimension.topic
                       : context->dimension.file ? context->dimension.file
                                                 : invocation->from_table;
    if (!choose_postgres(context, invocation->postgres, error) || !init_apply_options(context, invocation, error) ||
        !(context->dimension.topic  ? sample_topic(context, error)
          : context->dimension.file ? detect_format(context, error)
          : invocation->odbc        ? sample_odbc_table(context, name, error)
                                    : sample_table(context, invocation->postgres, &name, error)))
        return false;
    if (!context->sample.schemas.row || !context->sample.schemas.row->field_count) {
        error_set(error, ERROR_FATAL, "%s has no row to sample", name);
        return fail_with_hint(error, "Try again when it has one, or start from the example in docs/config.md.");
    }
    const char *subject = derive_subject(context, name);
    if (!context->table)
        context->table = arena_printf(&context->arena, "dim_%s", subject);
    infer_key(&context->inferred, &context->sample, subject);
    if (context->dimension.decoding.format == FORMAT_FLAT)
        infer_deleted_when(&context->inferred, &context->sample);
    infer_updated_at(&context->inferred, &context->sample);
    if (context->dimension.file && context->dimension.decoding.format == FORMAT_FLAT)
        infer_file_date(&context->inferred, &context->sample);
    return init_validate_sample(context, error);
}

static void choose_server_placeholders(InitContext *context) {
    const char *url = context->config.registry.url;
    /* The value serves only to validate the rest of the config. */
    if (!context->postgres)
        context->postgres_placeholder = init_add_secret_variable(
            context, POSTGRES_VARIABLE, "dbname=warehouse", "the warehouse's connection string, with any password");
    if (context->dimension.topic && url && strchr(url, '@'))
        context->registry_placeholder =
            init_add_secret_variable(context, REGISTRY_VARIABLE, url, "the registry's URL, with its password");
}

/* A relative path in a config is resolved against the config's directory. */
static void make_file_path_absolute(InitContext *context, const char *output) {
    char *working_directory = context->dimension.file && *context->dimension.file != '/' && strchr(output, '/')
                                  ? getcwd(nullptr, 0)
                                  : nullptr;
    if (working_directory)
        context->dimension.file = arena_printf(&context->arena, "%s/%s", working_directory, context->dimension.file);
    free(working_directory);
}

static bool report_output_error(const char *path, int cause, Error *error) {
    error_set(error, ERROR_FATAL, "cannot write %s: %s", path, strerror(cause));
    return fail_with_hint(error, "Name a new file with --output, or print the config with --output -.");
}

static bool save_config(const char *path, Buffer *text, Error *error) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return report_output_error(path, errno, error);
    bool written = fputs(buffer_get_cstring(text), file) >= 0;
    if (fclose(file) == 0 && written)
        return true;
    report_output_error(path, errno, error);
    unlink(path);
    return false;
}

static void print_summary(InitContext *context, const char *path) {
    const InferredConfig *inferred = &context->inferred;
    const char *key = "";
    for (size_t i = 0; i < inferred->key_count; i++)
        key = arena_printf(&context->arena, "%s%s%s", key, i ? ", " : "", inferred->key[i]);
    bool is_from_log = context->dimension.decoding.format == FORMAT_DEBEZIUM;
    output_print_line("Wrote %s for the table %s, from %zu row%s.", path, context->table, context->sample.row_count,
                      get_plural_suffix((int64_t)context->sample.row_count));
    output_print_line("  format   %s%s", is_from_log ? "debezium" : "flat",
                      context->dimension.decoding.serialization == SERIALIZATION_JSON ? ", as JSON" : "");
    output_print_line("  key      %s. %s", key, inferred->key_reason);
    if (inferred->date_warning && !is_from_log)
        output_print_line("  date     %s is left off. %s", inferred->date_field, inferred->date_warning);
    else
        output_print_line("  date     %s", is_from_log            ? "the source's own time"
                                           : inferred->date_field ? inferred->date_field
                                           : inferred->file_date  ? "from each file's path"
                                                                  : "none found");
    output_print_line("  deletes  %s", is_from_log               ? "as Debezium sends them"
                                       : inferred->deleted_field ? inferred->deleted_field
                                                                 : "no marker found");
    output_print_line("Read it, then:");
    for (size_t i = 0; i < context->secret_variable_count; i++)
        output_print_line("  export %s=...  # %s", context->secret_variables[i].name,
                          context->secret_variables[i].meaning);
    output_print_line("  tidemark check %s", path);
    output_print_line("  tidemark run %s", path);
}

ExitStatus command_init(const Invocation *invocation) {
    const char *path = invocation->output ? invocation->output : DEFAULT_OUTPUT_PATH;
    bool uses_stdout = strcmp(path, "-") == 0;
    InitContext context = {.table = invocation->table,

                           .config.registry.url = invocation->registry,
                           .dimension = {.source = invocation->topic  ? SOURCE_TOPIC
                                                   : invocation->file ? SOURCE_FILE
                                                                      : SOURCE_QUERY,
                                         .topic = invocation->topic,
                                         .file = invocation->file,
                                         .decoding.key.framing = FRAMING_AS_VALUE}};
    Error error;
    Buffer text = {};
    bool ok = (uses_stdout || access(path, F_OK) != 0 || report_output_error(path, EEXIST, &error)) &&
              inspect_source(&context, invocation, &error);
    if (ok) {
        make_file_path_absolute(&context, path);
        choose_server_placeholders(&context);
        init_write_config(&text, &context);
        ok = init_validate_config(&context, (Bytes){text.data, text.size}, &error) &&
             (uses_stdout || save_config(path, &text, &error));
    }
    if (ok && uses_stdout)
        fputs(buffer_get_cstring(&text), stdout);
    else if (ok)
        print_summary(&context, path);
    buffer_free(&text);
    sample_free(&context.sample);
    arena_free(&context.arena);
    return ok ? EXIT_DONE : command_report_error(&error);
}
