#include "codecs/datum.h"
#include "codecs/debezium/flattened.h"

typedef enum {
    BRANCH_NULL,
    BRANCH_ROW,
    BRANCH_ENVELOPE,
    BRANCH_FLATTENED,
    BRANCH_CONTROL_MESSAGE,
    BRANCH_NOT_A_ROW
} BranchKind;

struct DatumBranch {
    BranchKind kind;
    const AvroNode *node;
    RowPlan row;
    EnvelopePlan envelope;
    FlattenedPlan flattened;
};

static bool compile_branch(DatumBranch *branch, Arena *arena, const DecoderOptions *options, Error *error) {
    const AvroNode *node = branch->node;
    if (node->kind == AVRO_KIND_NULL) {
        branch->kind = BRANCH_NULL;
    } else if (!options) {
        branch->kind = BRANCH_ROW;
        row_plan_compile(&branch->row, arena, node, nullptr, 0);
    } else if (!avro_is_row(node)) {
        branch->kind = BRANCH_NOT_A_ROW;
    } else if ((options->format == FORMAT_DEBEZIUM || options->is_from_pattern) && !debezium_is_envelope(node) &&
               debezium_is_control_message(node)) {
        branch->kind = BRANCH_CONTROL_MESSAGE;
    } else if (options->format == FORMAT_FLAT) {
        if (debezium_is_envelope(node)) {
            error_set(error, ERROR_FATAL, "the records are Debezium envelopes, but the format is flat");
            return fail_with_hint(error, "Set `format: debezium` for this dimension.");
        }
        branch->kind = BRANCH_ROW;
        row_plan_compile(&branch->row, arena, node, options->paths, options->path_count);
    } else if (debezium_is_envelope(node)) {
        branch->kind = BRANCH_ENVELOPE;
        envelope_plan_compile(&branch->envelope, arena, node, options);

    } else if (debezium_is_flattened(node)) {
        branch->kind = BRANCH_FLATTENED;
        flattened_plan_compile(&branch->flattened, arena, node, options);
    } else {
        error_set(error, ERROR_FATAL, "the format is debezium, but record \"%s\" is flat: it lacks after, source or op",
                  node->name);
        return fail_with_hint(error, "Set `format: flat` for this dimension. If ExtractNewRecordState flattened the "
                                     "records, set its add.fields=op,source.ts_ms instead.");
    }
    return true;
}

bool datum_plan_compile(DatumPlan *plan, Arena *arena, const AvroNode *root, const DecoderOptions *options,
                        Error *error) {
    bool is_union = root->kind == AVRO_KIND_UNION;
    *plan = (DatumPlan){.root = root, .branch_count = is_union ? root->count : 1};
    if (plan->branch_count > MAX_ROOT_UNION_BRANCHES)
        return fail(error, ERROR_RECORD, "the schema is a union of more than the limit of %d types",
                    MAX_ROOT_UNION_BRANCHES);
    plan->branches = arena_array(arena, DatumBranch, plan->branch_count);
    /* Branches may share one large record, and each compiles it again. */
    size_t max_used_bytes = arena_get_used_bytes(arena) + MEBIBYTES(MAX_DECODED_MIB);
    for (size_t i = 0; i < plan->branch_count; i++) {
        if (arena_get_used_bytes(arena) > max_used_bytes)
            return fail(error, ERROR_RECORD, "the schema compiles to more than the limit of %d MiB", MAX_DECODED_MIB);
        plan->branches[i].node = is_union ? root->members[i].node : root;
        if (!compile_branch(&plan->branches[i], arena, options, error))
            return false;
    }
    return true;
}

static bool read_branch(const DatumBranch *branch, ValueReader *reader, Change *change, Error *error) {
    switch (branch->kind) {
    case BRANCH_ROW:
        change->row_schema = &branch->row.row_schema;
        change->values = row_plan_read(&branch->row, reader, error);
        return change->values != nullptr;
    case BRANCH_ENVELOPE:
        return envelope_plan_read(&branch->envelope, reader, change, error);
    case BRANCH_FLATTENED:
        return flattened_plan_read(&branch->flattened, reader, change, error);
    case BRANCH_NULL:
        change->kind = CHANGE_TOMBSTONE;
        return true;
    default:
        change->kind = CHANGE_CONTROL;
        avro_skip_value(&reader->cursor, branch->node);
        return branch->kind == BRANCH_CONTROL_MESSAGE ||
               fail(error, ERROR_RECORD, "the value has the type %s, and is not a record of fields",
                    avro_kind_get_name(branch->node->kind));
    }
}

bool datum_plan_read(const DatumPlan *plan, ValueReader *reader, Change *change, Error *error) {
    *change = (Change){.kind = CHANGE_UPSERT, .source_time = INSTANT_NONE};
    const DatumBranch *branch = plan->branches;
    if (plan->root->kind == AVRO_KIND_UNION) {
        const AvroMember *member = avro_read_member(&reader->cursor, plan->root);
        branch = member ? branch + (member - plan->root->members) : nullptr;
    }
    if (branch && !read_branch(branch, reader, change, error))
        return false;
    /* A snapshot's position can be greater than that of a change that follows it. */
    if (change->kind == CHANGE_READ)
        change->position = (LogPosition){};
    return !reader->cursor.decode_error || fail(error, ERROR_RECORD, "%s", reader->cursor.decode_error);
}

const RowPlan *datum_plan_find_row_plan(const DatumPlan *plan, const RowSchema *row_schema) {
    for (size_t i = 0; i < plan->branch_count; i++)
        if (&plan->branches[i].row.row_schema == row_schema)
            return &plan->branches[i].row;
    return nullptr;
}
