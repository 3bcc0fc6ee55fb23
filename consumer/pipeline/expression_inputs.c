#include "consumer/pipeline/expression_inputs.h"

#include "consumer/pipeline/result_fields.h"
#include "scd/row_schema.h"
#include "scd/table/layout.h"

typedef struct {
    const ExpressionRequest *request;
    const RowSchema *row_schema;
    const Expression *expression;
    ExpressionInputs *inputs;
    bool has_undefined_column; /* in the last probe */
} Resolver;

/* Plans the expression over the inputs other than `omitted_index`, and checks privileges, but evaluates it for no row.
 * It is in a WHERE clause because that forbids aggregate, window and set-returning functions, whose results would
 * depend on the batch. */
static bool probe_expression(Resolver *resolver, size_t omitted_index, Error *error) {
    const ExpressionRequest *request = resolver->request;
    Buffer sql = {};
    buffer_add_text(&sql, "select from (select null as \"tidemark.mask\"");
    for (size_t i = 0; i < resolver->inputs->count; i++) {
        const ExpressionInput *input = &resolver->inputs->items[i];
        if (i != omitted_index)
            buffer_printf(&sql, ", null::%s as %s", type_get_name(input->type),
                          db_quote_identifier(request->db, request->arena, input->identifier));
    }
    buffer_printf(&sql, " offset 0) " EXPRESSION_SOURCE_ALIAS " where %s%s limit 0", resolver->expression->sql,
                  resolver->expression->field ? " is null" : "");
    PGresult *result = PQexecParams(request->db, buffer_get_cstring(&sql), 0, nullptr, nullptr, nullptr, nullptr, 0);
    buffer_free(&sql);
    resolver->has_undefined_column = result_has_sqlstate(result, SQLSTATE_UNDEFINED_COLUMN);
    return db_clear_result(db_check_result(request->db, result, error));
}

static bool is_partial_field(const TableSpec *spec, const char *field) {
    return !name_list_contains(spec->key_fields, spec->key_field_count, field) &&
           (spec->are_all_fields_partial || name_list_contains(spec->partial_fields, spec->partial_field_count, field));
}

static bool add_candidates(Resolver *resolver, Error *error) {
    const ExpressionRequest *request = resolver->request;
    for (size_t i = 0; i < resolver->expression->identifier_count; i++) {
        const char *identifier = resolver->expression->identifiers[i];
        size_t index = row_schema_find_field(resolver->row_schema, identifier);
        if (index == NO_COLUMN && strcmp(identifier, EXPRESSION_SOURCE_ALIAS) == 0) {
            error_set(error, ERROR_CONFIG, "the entire row \"%s\" cannot be read", identifier);
            return fail_with_hint(error,
                                  "Name each field. Qualify another table's column of that name with its table.");
        }
        if (index == NO_COLUMN)
            continue;
        const Field *field = &resolver->row_schema->fields[index];
        arena_append(request->arena, resolver->inputs->items, resolver->inputs->count,
                     (ExpressionInput){identifier, index, field->type,
                                       is_partial_field(&request->config->spec, field->name), field->is_always_null});
    }
    return true;
}

static bool check_input(const Resolver *resolver, const ExpressionInput *input, bool is_read, Error *error) {
    const Field *field = &resolver->row_schema->fields[input->field_index];
    if (is_read && field->is_encrypted) {
        error_set(error, ERROR_CONFIG, "the field \"%s\" is encrypted by a rule of its schema", field->name);
        return fail_with_hint(error, "Read a topic that holds the decrypted records.");
    }
    if (is_read || strcmp(input->identifier, "user") != 0)
        return true;
    error_set(error, ERROR_CONFIG, "an unquoted user is the database role, not the field \"%s\"", field->name);
    return fail_with_hint(error, "Write \"user\" in double quotes for the field, or current_user for the role.");
}

static bool remove_unread_candidates(Resolver *resolver, Error *error) {
    ExpressionInputs *inputs = resolver->inputs;
    for (size_t i = inputs->count; i-- > 0;) {
        /* Without a field of the alias's name, that name would still compile, as the entire row. */
        bool is_alias = strcmp(inputs->items[i].identifier, EXPRESSION_SOURCE_ALIAS) == 0;
        bool is_read = is_alias || !probe_expression(resolver, i, error);
        if ((is_read && !is_alias && error->kind == ERROR_TRANSIENT) ||
            !check_input(resolver, &inputs->items[i], is_read, error))
            return false;
        if (!is_read)
            inputs->items[i] = inputs->items[--inputs->count];
    }
    return true;
}

/* Whether the config or an earlier schema shows that the source has a field `name`. */
static bool is_known_field(const ExpressionRequest *request, const char *name) {
    const Expression *expression = config_find_expression(request->config, name);
    /* The stored schemas include the computed fields. */
    if (expression && !expression_names_own_field(expression))
        return false;
    for (size_t i = 0; request->history && i < request->history->count; i++)
        if (name_list_contains(request->history->schemas[i].fields, request->history->schemas[i].field_count, name))
            return true;
    return !expression && spec_find_column(&request->config->spec, name);
}

static const char *find_missing_field(const Resolver *resolver) {
    for (size_t i = 0; !resolver->request->is_message_key && i < resolver->expression->identifier_count; i++) {
        const char *identifier = resolver->expression->identifiers[i];
        if (row_schema_find_field(resolver->row_schema, identifier) == NO_COLUMN &&
            is_known_field(resolver->request, identifier))
            return identifier;
    }
    return nullptr;
}

static void set_hint(const Resolver *resolver, Error *error) {
    const RowSchema *row_schema = resolver->row_schema;
    Buffer fields = {};
    for (size_t i = 0; i < row_schema->field_count; i++)
        buffer_printf(&fields, "%s%s", i ? ", " : "", row_schema->fields[i].name);
    if (resolver->has_undefined_column)
        error_set_hint(error,
                       "An expression reads the source's fields, not other expressions: %.700s. If only later records "
                       "have the field, list it under `columns`.",
                       buffer_get_cstring(&fields));
    else if (row_schema->is_untyped)
        error_set_hint(error, "Correct the SQL. Every field of a delimited file is text, so cast it, as in id::int.");
    else
        error_set_default_hint(error, "Correct the SQL. It must give one value for each record.");
    buffer_free(&fields);
}

/* A JSON field that has only been null has no type yet. Any type gives it the same value, so this tries the
 * combinations of JSON's types. Keeps `error` if none compiles. */
static bool probe_types_of_nulls(Resolver *resolver, Error *error) {
    static const TypeKind KINDS[] = {TYPE_TEXT, TYPE_INT8, TYPE_BOOL, TYPE_JSONB};
    constexpr size_t MAX_COMBINATION_COUNT = 1024;
    bool has_undefined_column = resolver->has_undefined_column;
    for (size_t combination = 1; !has_undefined_column && combination < MAX_COMBINATION_COUNT; combination++) {
        size_t digits = combination;
        for (ExpressionInput *input = resolver->inputs->items;
             input < resolver->inputs->items + resolver->inputs->count; input++) {
            if (input->is_always_null) {
                input->type.kind = KINDS[digits % COUNT_OF(KINDS)];
                digits /= COUNT_OF(KINDS);
            }
        }
        Error cause;
        if (digits || error->kind == ERROR_TRANSIENT)
            break;
        if (probe_expression(resolver, SIZE_MAX, &cause))
            return true;
        if (cause.kind == ERROR_TRANSIENT)
            *error = cause;
    }
    return false;
}

static bool resolve_inputs(Resolver *resolver, Error *error) {
    if (!add_candidates(resolver, error))
        return false;
    if (probe_expression(resolver, SIZE_MAX, error) || probe_types_of_nulls(resolver, error))
        return remove_unread_candidates(resolver, error);
    resolver->inputs->missing_field = resolver->has_undefined_column ? find_missing_field(resolver) : nullptr;
    if (error->kind != ERROR_TRANSIENT)
        set_hint(resolver, error);
    return resolver->inputs->missing_field;
}

bool expression_inputs_resolve(const ExpressionRequest *request, const RowSchema *row_schema,
                               const Expression *expression, ExpressionInputs *inputs, Error *error) {
    *inputs = (ExpressionInputs){};
    if (resolve_inputs(&(Resolver){request, row_schema, expression, inputs, false}, error))
        return true;
    error->kind = error->kind == ERROR_TRANSIENT ? ERROR_TRANSIENT : ERROR_CONFIG;
    return fail_with_context(error, "`%s`", expression->setting);
}
