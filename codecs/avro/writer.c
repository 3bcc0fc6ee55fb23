#include "codecs/avro/writer.h"

#include <stdlib.h>
#include <strings.h>

#include "base/core/text.h"
#include "codecs/avro/default.h"
#include "codecs/avro/limits.h"
#include "codecs/avro/writer_scalar.h"
#include "codecs/avro/writer_schema.h"

struct DatumWriter {
    WriterSchema schema;
    const ParseOptions *parse_options;
    Arena scratch;     /* reset for each datum */
    size_t step_count; /* for the current datum; bounds the backtracking over unions of records */
    Error *error;
};

/* One JSON value, the schema node that it is written as, and its location for error messages. */
typedef struct {
    const AvroNode *node;
    const json_t *value;
    const ExactJson *json; /* nullptr inside a default value, which has the Avro specification's JSON encoding */
    const char *path;
    int depth;
} WriteContext;

DatumWriter *datum_writer_new(json_t *schema, const ParseOptions *parse_options, Error *error) {
    DatumWriter *writer = must_calloc(1, sizeof *writer);

    writer->parse_options = parse_options;
    if (writer_schema_compile(&writer->schema, schema, error))
        return writer;
    datum_writer_free(writer);
    return nullptr;
}

void datum_writer_free(DatumWriter *writer) {
    if (!writer)
        return;
    writer_schema_free(&writer->schema);
    arena_free(&writer->scratch);
    free(writer);
}

const AvroNode *datum_writer_get_schema(const DatumWriter *writer) {
    return writer->schema.root;
}

static bool check_avro_status(DatumWriter *writer, int status) {
    return status == 0 || fail(writer->error, ERROR_RECORD, "avro-c: %s", avro_strerror());
}

static bool add_field_context(DatumWriter *writer, const WriteContext *context) {
    if (context->path[0])
        error_add_context(writer->error, "field \"%s\"", context->path);
    return false;
}

static WriteContext make_child_context(DatumWriter *writer, const WriteContext *context, const char *name,
                                       const AvroNode *node, const json_t *value) {
    const char *dot = context->path[0] && name[0] != '[' ? "." : "";
    return (WriteContext){node, value, context->json,
                          arena_printf(&writer->scratch, "%s%s%s", context->path, dot, name), context->depth + 1};
}

static Bytes get_scalar_text(DatumWriter *writer, const WriteContext *context) {
    if (context->json || !json_is_number(context->value))
        return exact_json_get_scalar(context->json, context->value);
    const char *text = json_is_integer(context->value)
                           ? arena_printf(&writer->scratch, "%" JSON_INTEGER_FORMAT, json_integer_value(context->value))
                           : arena_printf(&writer->scratch, "%.17g", json_real_value(context->value));
    return bytes_from_cstring(text);
}

/* Whether `node` accepts the JSON type of `value`. Only NaN and the infinities are strings for a float. */
static bool accepts_json_type(const AvroNode *node, const json_t *value) {
    switch (node->kind) {
    case AVRO_KIND_NULL:
        return json_is_null(value);
    case AVRO_KIND_BOOLEAN:
        return json_is_boolean(value);
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return json_is_number(value) ||
               (json_is_string(value) && (node->decode_kind == DECODE_DATE || node->decode_kind == DECODE_TIME ||
                                          node->decode_kind == DECODE_TIMESTAMP));
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        return json_is_number(value) || (json_is_string(value) && strpbrk(json_string_value(value), "NI"));
    case AVRO_KIND_RECORD:
    case AVRO_KIND_MAP:
        return json_is_object(value);
    case AVRO_KIND_ARRAY:
        return json_is_array(value);
    case AVRO_KIND_UNION:
        return true;
    default:
        return json_is_string(value) || (json_is_number(value) && node->decode_kind == DECODE_DECIMAL);
    }
}

static bool report_type_mismatch(DatumWriter *writer, const WriteContext *context) {
    static const char *const JSON_TYPE_NAMES[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "text", [JSON_INTEGER] = "a number",
        [JSON_REAL] = "a number",    [JSON_TRUE] = "true",      [JSON_FALSE] = "false", [JSON_NULL] = "null"};
    error_set(writer->error, ERROR_RECORD, "the schema's %s cannot be %s",
              avro_kind_get_name(avro_unwrap_optional(context->node)->kind),
              JSON_TYPE_NAMES[json_typeof(context->value)]);
    return add_field_context(writer, context);
}

static bool suggest_member(DatumWriter *writer, const AvroNode *node, const char *name) {
    const char **names = arena_array(&writer->scratch, const char *, node->count);
    for (size_t i = 0; i < node->count; i++)
        names[i] = node->members[i].name;
    const char *closest = text_find_closest_match(name, names, node->count);
    return closest && fail_with_hint(writer->error, "Did you mean \"%s\"?", closest);
}

static bool set_enum(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    const char *symbol = json_string_value(context->value);
    for (size_t i = 0; i < context->node->count && strlen(symbol) == json_string_length(context->value); i++)
        if (strcmp(context->node->members[i].name, symbol) == 0)
            return check_avro_status(writer, avro_value_set_enum(target, (int)i));
    error_set(writer->error, ERROR_RECORD, "the enum has no symbol \"%s\"", symbol);
    return suggest_member(writer, context->node, symbol);
}

static bool set_bytes(DatumWriter *writer, const WriteContext *context, Bytes text, avro_value_t *target) {
    const AvroNode *node = context->node;
    Bytes bytes;
    const json_t *precision = writer_schema_get_attribute(&writer->schema, node, "precision");
    if (!context->json && json_is_string(context->value))
        bytes = avro_decode_default_bytes(&writer->scratch, text);
    else if (!datum_writer_convert_bytes(&writer->scratch, node, text, json_get_nonnegative_int32(precision), &bytes,
                                         writer->error))
        return false;
    if (node->kind == AVRO_KIND_BYTES)
        return check_avro_status(writer, avro_value_set_bytes(target, (void *)bytes.data, bytes.size));
    if (bytes.size != node->size)
        return fail(writer->error, ERROR_RECORD, "the schema's fixed takes %zu bytes, not %zu", node->size, bytes.size);
    return check_avro_status(writer, avro_value_set_fixed(target, (void *)bytes.data, bytes.size));
}

static bool set_scalar(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    const AvroNode *node = context->node;
    Bytes text = get_scalar_text(writer, context);
    int64_t integer;
    double number;
    switch (node->kind) {
    case AVRO_KIND_NULL:
        return true;
    case AVRO_KIND_BOOLEAN:
        return check_avro_status(writer, avro_value_set_boolean(target, json_is_true(context->value)));
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return datum_writer_convert_integer(&writer->scratch, node, text, json_is_number(context->value),
                                            writer->parse_options, &integer, writer->error) &&
               check_avro_status(writer, node->kind == AVRO_KIND_INT ? avro_value_set_int(target, (int32_t)integer)
                                                                     : avro_value_set_long(target, integer));
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        return datum_writer_convert_float(&writer->scratch, node, text, &number, writer->error) &&
               check_avro_status(writer, node->kind == AVRO_KIND_FLOAT ? avro_value_set_float(target, (float)number)
                                                                       : avro_value_set_double(target, number));
    case AVRO_KIND_STRING: /* avro-c counts the NUL */
        return check_avro_status(writer, avro_value_set_string_len(target, (const char *)text.data, text.size + 1));
    case AVRO_KIND_ENUM:
        return set_enum(writer, context, target);
    default:
        return set_bytes(writer, context, text, target);
    }
}

static bool set_value(DatumWriter *writer, const WriteContext *context, avro_value_t *target);

/* Rejects a JSON member that matches no field, because it would be silently dropped. */
static bool check_members(DatumWriter *writer, const WriteContext *context) {
    const AvroNode *node = context->node;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)context->value, name, value) {
        size_t i = 0;
        while (i < node->count && (strcasecmp(node->members[i].name, name) != 0 ||
                                   json_find_member_ignoring_case(context->value, node->members[i].name) != value))
            i++;
        if (i == node->count) {
            error_set(writer->error, ERROR_RECORD, "the schema has no field \"%s\"",
                      make_child_context(writer, context, name, nullptr, nullptr).path);
            return suggest_member(writer, node, name);
        }
    }
    return true;
}

static bool allows_null(const AvroNode *node) {
    for (size_t i = 0; node->kind == AVRO_KIND_UNION && i < node->count; i++)
        if (node->members[i].node->kind == AVRO_KIND_NULL)
            return true;
    return node->kind == AVRO_KIND_NULL;
}

static bool set_record(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    if (!check_members(writer, context))
        return false;
    const json_t *fields = writer_schema_get_attribute(&writer->schema, context->node, "fields");
    for (size_t i = 0; i < context->node->count; i++) {
        const AvroMember *member = &context->node->members[i];
        WriteContext field = make_child_context(writer, context, member->name, member->node,
                                                json_find_member_ignoring_case(context->value, member->name));
        if (!field.value) {
            field.json = nullptr;
            field.value = json_object_get(json_array_get(fields, i), "default");
        }
        if (!field.value && !allows_null(member->node))
            return fail(writer->error, ERROR_RECORD, "field \"%s\" is missing, and has no default", field.path);
        if (!field.value)
            field.value = json_null();
        avro_value_t child;
        if (!check_avro_status(writer, avro_value_get_by_index(target, i, &child, nullptr)) ||
            !set_value(writer, &field, &child))
            return false;
    }
    return true;
}

static bool set_items(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    avro_value_t child;
    for (size_t i = 0; i < json_array_size(context->value); i++) {
        WriteContext item = make_child_context(writer, context, arena_printf(&writer->scratch, "[%zu]", i),
                                               context->node->item, json_array_get(context->value, i));
        if (!check_avro_status(writer, avro_value_append(target, &child, nullptr)) || !set_value(writer, &item, &child))
            return false;
    }
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)context->value, name, value) {
        WriteContext item = make_child_context(writer, context, name, context->node->item, value);
        if (!check_avro_status(writer, avro_value_add(target, name, &child, nullptr, nullptr)) ||
            !set_value(writer, &item, &child))
            return false;
    }
    return true;
}

/* Returns the 5 of {"long": 5} if `branch` is a long, and otherwise nullptr. */
static const json_t *unwrap_tagged_value(const json_t *value, const AvroNode *branch) {
    const char *tag = branch->name ? branch->name : avro_kind_get_name(branch->kind);
    return json_object_size(value) == 1 ? json_object_get(value, tag) : nullptr;
}

/* Writes the first branch that accepts the value. If none does, accepts Avro's JSON encoding of a union: {"long": 5}.
 */
static bool set_union(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    report_type_mismatch(writer, context); /* the error if no branch is tried */
    for (size_t attempt = 0; attempt < 2 * context->node->count; attempt++) {
        size_t index = attempt % context->node->count;
        WriteContext branch = *context;
        branch.node = context->node->members[index].node;
        if (attempt >= context->node->count)
            branch.value = unwrap_tagged_value(context->value, branch.node);
        if (!branch.value || !accepts_json_type(branch.node, branch.value))
            continue;
        avro_value_t child;
        int status = avro_value_set_branch(target, (int)index, &child);
        if (status != 0)
            return check_avro_status(writer, status);
        if (check_avro_status(writer, avro_value_reset(&child)) && set_value(writer, &branch, &child))
            return true;
    }
    return false;
}

static bool set_value(DatumWriter *writer, const WriteContext *context, avro_value_t *target) {
    if (context->depth > MAX_NESTING_DEPTH || ++writer->step_count > MAX_NESTED_VALUES)
        return fail(writer->error, ERROR_RECORD, "the value exceeds the limit on nesting depth or on nested values");
    if (!accepts_json_type(context->node, context->value))
        return report_type_mismatch(writer, context);
    switch (context->node->kind) {
    case AVRO_KIND_RECORD:
        return set_record(writer, context, target);
    case AVRO_KIND_ARRAY:
    case AVRO_KIND_MAP:
        return set_items(writer, context, target);
    case AVRO_KIND_UNION:
        return set_union(writer, context, target);
    default:
        return set_scalar(writer, context, target) || add_field_context(writer, context);
    }
}

static bool append_datum(DatumWriter *writer, avro_value_t *datum, Buffer *out) {
    size_t size;
    if (!check_avro_status(writer, avro_value_sizeof(datum, &size)))
        return false;
    avro_writer_t memory_writer = avro_writer_memory((const char *)buffer_extend(out, size), (int64_t)size);
    bool is_written = check_avro_status(writer, avro_value_write(memory_writer, datum));
    avro_writer_free(memory_writer);
    return is_written;
}

bool datum_writer_write(DatumWriter *writer, const ExactJson *json, const json_t *value, Buffer *out, Error *error) {
    arena_reset(&writer->scratch);
    writer->step_count = 0;
    writer->error = error;
    avro_value_t datum;
    if (!check_avro_status(writer, avro_generic_value_new(writer->schema.value_class, &datum)))
        return false;
    bool is_written = set_value(writer, &(WriteContext){writer->schema.root, value, json, "", 0}, &datum) &&
                      append_datum(writer, &datum, out);
    avro_value_decref(&datum);
    return is_written;
}
