#include "codecs/debezium/envelope.h"

/* Returns the index of the field `name` if its type is a record or an optional record; otherwise -1. */
static int find_record_field(const AvroNode *record, const char *name) {
    int index = avro_find_field(record, name);
    return index >= 0 && avro_is_row(avro_unwrap_optional(record->members[index].node)) ? index : -1;
}

static const AvroNode *get_field_node(const AvroNode *record, int index) {
    return avro_unwrap_optional(record->members[index].node);
}

static bool has_source_and_op(const AvroNode *record) {
    int op = avro_find_field(record, "op");
    return find_record_field(record, "source") >= 0 && op >= 0 &&
           (get_field_node(record, op)->kind == AVRO_KIND_STRING || get_field_node(record, op)->kind == AVRO_KIND_ENUM);
}

bool debezium_is_envelope(const AvroNode *record) {
    return has_source_and_op(record) && find_record_field(record, "after") >= 0;
}

static bool has_fields(const AvroNode *record, const char *const *names) {
    while (*names && avro_find_field(record, *names) >= 0)
        names++;
    return !*names;
}

/* A table's row has a name of its own, such as crm.public.audit.Value. JSON without a schema has a generated name. */
static bool may_have_control_name(const AvroNode *record) {
    static const char *const PREFIXES[] = {"io.debezium.", "tidemark.struct"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(record->name, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return true;
    return strcmp(record->name, "json") == 0;
}

bool debezium_is_control_message(const AvroNode *record) {

    static const char *const SIGNATURES[][5] = {{"status", "id", "event_count", "data_collections"},
                                                {"source", "databaseName", "ddl"},
                                                {"source", "databaseName", "tableChanges"},
                                                {"source", "position", "tableChanges"}};
    if (!may_have_control_name(record))
        return false;
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (has_fields(record, SIGNATURES[i]))
            return true;
    return strcmp(record->name, "io.debezium.connector.common.Heartbeat") == 0 ||
           (record->count == 1 && avro_find_field(record, "ts_ms") == 0) ||
           (has_source_and_op(record) && find_record_field(record, "message") >= 0);
}

static const RowPlan *compile_image(Arena *arena, const AvroNode *image, const DecoderOptions *options) {
    RowPlan *plan = arena_alloc(arena, sizeof *plan);
    row_plan_compile(plan, arena, image, options->paths, options->path_count);
    return plan;
}

/* Whether the PostgreSQL connector sends NULL for an unchanged TOASTed value of this type, for lack of a placeholder.
 */
static bool lacks_placeholder(const AvroNode *node) {
    if (node->kind != AVRO_KIND_ARRAY)
        return false;
    TypeKind kind = node->type.kind;
    return kind != TYPE_TEXT && kind != TYPE_BYTEA && kind != TYPE_INT4 && kind != TYPE_INT8 && kind != TYPE_DATE &&
           kind != TYPE_UUID;
}

void envelope_plan_compile(EnvelopePlan *plan, Arena *arena, const AvroNode *record, const DecoderOptions *options) {
    static const char *const TRANSACTION_FIELDS[] = {"id"};
    assert(debezium_is_envelope(record));
    *plan = (EnvelopePlan){
        .record = record,
        .before = find_record_field(record, "before"),
        .after = find_record_field(record, "after"),
        .source = find_record_field(record, "source"),
        .op = avro_find_field(record, "op"),
        .transaction = find_record_field(record, "transaction"),
    };
    const AvroNode *after = get_field_node(record, plan->after);
    plan->before_plan = plan->after_plan = compile_image(arena, after, options);
    if (plan->before >= 0 && get_field_node(record, plan->before) != after)
        plan->before_plan = compile_image(arena, get_field_node(record, plan->before), options);
    plan->reads_previous_values = options->reads_previous_values && plan->before_plan == plan->after_plan;
    plan->source_plan = source_plan_compile(arena, get_field_node(record, plan->source), false);
    if (options->reads_source_block)
        plan->source_block_plan = compile_image(arena, get_field_node(record, plan->source), &(DecoderOptions){});
    for (size_t i = 0; plan->source_plan.connector == CONNECTOR_POSTGRES && i < after->count; i++)
        if (lacks_placeholder(get_field_node(after, (int)i)))
            arena_append(arena, plan->ambiguous_null_fields, plan->ambiguous_null_field_count, i);
    if (plan->transaction >= 0)
        plan->transaction_slots =
            avro_compile_projection(arena, get_field_node(record, plan->transaction), TRANSACTION_FIELDS, 1);
}

/* The result of one pass over the envelope. `op` follows the images, so `before` is located and decoded only if needed.
 */
typedef struct {
    const uint8_t *before;
    Value *after;
    ScalarField op, transaction;
} EnvelopeParts;

/* Leaves the cursor before the block. */
static bool read_source_block(const EnvelopePlan *plan, ValueReader *reader, Change *change, Error *error) {
    const uint8_t *start = reader->cursor.next;
    change->source_block_schema = &plan->source_block_plan->row_schema;
    change->source_block = row_plan_read(plan->source_block_plan, reader, error);
    reader->cursor.next = start;
    return change->source_block;
}

static bool read_parts(const EnvelopePlan *plan, ValueReader *reader, EnvelopeParts *parts, Change *change,
                       Error *error) {
    AvroCursor *cursor = &reader->cursor;
    for (int i = 0; i < (int)plan->record->count; i++) {
        const AvroNode *node = avro_read_branch(cursor, plan->record->members[i].node);
        if (!node || cursor->decode_error)
            continue;
        if (i == plan->after) {
            parts->after = row_plan_read(plan->after_plan, reader, error);
            if (!parts->after)
                return false;
        } else if (i == plan->source) {
            if (plan->source_block_plan && !read_source_block(plan, reader, change, error))
                return false;
            source_plan_read(&plan->source_plan, cursor, change);
        } else if (i == plan->op) {
            parts->op = avro_read_scalar_field(cursor, node);
        } else if (i == plan->transaction) {
            avro_read_projection(cursor, node, plan->transaction_slots, &parts->transaction);
        } else {
            if (i == plan->before)
                parts->before = cursor->next;
            avro_skip_value(cursor, node);
        }
    }
    return true;
}

static Value *read_before_image(const EnvelopePlan *plan, ValueReader *reader, const uint8_t *start, Error *error) {
    const uint8_t *end = reader->cursor.next;
    reader->cursor.next = start;
    Value *values = row_plan_read(plan->before_plan, reader, error);
    reader->cursor.next = end;
    return values;
}

/* An update has no `before` unless the table has REPLICA IDENTITY FULL, which also sends unchanged TOASTed values. */
static void mark_ambiguous_nulls(const EnvelopePlan *plan, Value *values) {
    for (size_t i = 0; values && i < plan->ambiguous_null_field_count; i++)
        if (values[plan->ambiguous_null_fields[i]].size == SIZE_NULL)
            values[plan->ambiguous_null_fields[i]].size = SIZE_NULL_OR_UNCHANGED;
}

bool envelope_plan_read(const EnvelopePlan *plan, ValueReader *reader, Change *change, Error *error) {
    EnvelopeParts parts = {};
    if (!read_parts(plan, reader, &parts, change, error))
        return false;
    if (reader->cursor.decode_error)
        return true;
    change->transaction = source_resolve_transaction(change, parts.transaction);
    Bytes op = parts.op.text;
    switch (op.size == 1 ? *op.data : 0) {
    case 'r':
        change->kind = CHANGE_READ;
        break;
    case 'c':
        change->is_insert = true;
        break;
    case 'u':
        if (!parts.before)
            mark_ambiguous_nulls(plan, parts.after);
        else if (plan->reads_previous_values &&
                 !(change->previous_values = read_before_image(plan, reader, parts.before, error)))
            return false;
        break;
    case 'd':
        change->kind = CHANGE_DELETE;
        change->row_schema = parts.before ? &plan->before_plan->row_schema : nullptr;
        return !parts.before || (change->values = read_before_image(plan, reader, parts.before, error));
    case 't':
        change->kind = CHANGE_TRUNCATE;
        return true;
    case 'm':
        change->kind = CHANGE_CONTROL;
        return true;
    default:
        return fail(error, ERROR_RECORD, "the envelope's op is none of c, u, d, r, t and m");
    }
    change->row_schema = &plan->after_plan->row_schema;
    change->values = parts.after;
    return parts.after ||
           fail(error, ERROR_RECORD, "the envelope's op is \"%c\", but its field after is null", *op.data);
}
