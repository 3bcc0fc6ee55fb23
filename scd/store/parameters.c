#include "scd/store/parameters.h"

#include <md5.h>
#include <zlib.h>

#include "base/core/text.h"
#include "scd/table/boundary.h"

static Value get_key_value(Bytes key, size_t index) {
    Value value = key_unpack_next(&key);
    while (index--)
        value = key_unpack_next(&key);
    return value;
}

/* printf would take a tenth of the time of a load that records a correction for each new key. */
static void append_integer(Buffer *out, int64_t number) {
    char digits[20], *first = digits + sizeof digits;
    for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest || first == digits + sizeof digits;
         rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (number < 0)
        *--first = '-';
    buffer_add(out, first, (size_t)(digits + sizeof digits - first));
}

void key_format_json(Buffer *out, const Layout *layout, Bytes key) {
    Buffer text = {};
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++) {
        const TableColumn *column = layout->columns[i];
        buffer_add_text(out, i ? ", " : "{");
        text_append_json_string(out, column->name, strlen(column->name));
        buffer_add_text(out, ": ");
        if (type_is_integer(column->type)) {
            append_integer(out, value_get_integer(key_unpack_next(&key)));
            continue;
        }
        text.size = 0;
        value_format(&text, column->type, key_unpack_next(&key));
        text_append_json_string(out, text.data, text.size);
    }
    buffer_add_byte(out, '}');
    buffer_free(&text);
}

static uint8_t *reserve_scratch(WriteSet *write_set, size_t size) {
    write_set->parameter_scratch.size = 0;
    return buffer_extend(&write_set->parameter_scratch, size);
}

[[nodiscard]] static bool convert_to_column_type(WriteSet *write_set, TypeKind kind, Value source,
                                                 const TableColumn *column, Value *value, Error *error) {
    *value = source;
    if (kind == TYPE_INT8 && column->type.kind == TYPE_INT8)
        return true;
    if (!value_convert(write_set->arena, (Type){.kind = kind}, source, column->type,
                       write_set->layout->fold_options.parse_options, value, error))
        return fail_with_context(error, "column \"%s\"", column->name);
    return true;
}

[[nodiscard]] static bool encode_integer(WriteSet *write_set, int64_t number, const TableColumn *column, Value *value,
                                         Error *error) {
    uint8_t *bytes = reserve_scratch(write_set, 8);
    store_int64(bytes, number);
    return convert_to_column_type(write_set, TYPE_INT8, (Value){bytes, 8}, column, value, error);
}

/* Converts `instant` for a date or timestamp column, whose type may differ from that of `valid_from`. */
static Value encode_instant(WriteSet *write_set, Instant instant, const TableColumn *column) {
    bool is_local_time = column->type.kind != TYPE_TIMESTAMPTZ && instant > INSTANT_NONE + 1;
    return boundary_to_value(column->type,
                             is_local_time ? zone_to_local(write_set->layout->spec->history.zone, instant) : instant,
                             reserve_scratch(write_set, 8));
}

static Value encode_period_end(WriteSet *write_set, Instant end, const TableColumn *column) {
    const Layout *layout = write_set->layout;
    if (end == INSTANT_INFINITY && layout->open_end == INSTANT_NONE)
        return NULL_VALUE;
    if (end == INSTANT_INFINITY)
        end = layout->open_end;
    else if (layout->spec->history.has_inclusive_ends)
        end -= layout->fold_options.precision_us;
    return boundary_to_value(column->type, end, reserve_scratch(write_set, 8));
}

/* Returns the CRC-32 of the compared columns as text, joined by |. NULL is the empty string. */
static int64_t compute_checksum(WriteSet *write_set, const Version *version) {
    const FoldOptions *options = &write_set->layout->fold_options;
    Buffer *text = &write_set->parameter_scratch;
    text->size = 0;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        if (!fold_options_is_compared(options, i))
            continue;
        if (version->values[i].size >= 0)
            value_format(text, options->columns[i].type, version->values[i]);
        buffer_add_byte(text, '|');
    }
    return text->size ? (int64_t)crc32_z(0, text->data, text->size - 1) : 0;
}

/* Computes the id as dbt does: the MD5 of the key columns and the start, as text, joined by |. */
static Value compute_version_id(WriteSet *write_set, const Version *version) {
    const Layout *layout = write_set->layout;
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM];
    Buffer *text = &write_set->parameter_scratch;
    text->size = 0;
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++) {
        value_format(text, layout->columns[i]->type, version->values[i]);
        buffer_add_byte(text, '|');
    }
    uint8_t bytes[8];
    if (valid_from)
        value_format(text, valid_from->type, boundary_to_value(valid_from->type, version->start, bytes));
    else
        buffer_printf(text, "%lld", (long long)version->version_number);
    return value_from_cstring(MD5Data(text->data, text->size, arena_alloc(write_set->arena, MD5_DIGEST_STRING_LENGTH)));
}

[[nodiscard]] static bool get_role_value(WriteSet *write_set, const StatementParameter *parameter,
                                         const Version *version, Instant now, Value *value, Error *error) {
    const Layout *layout = write_set->layout;
    const TableColumn *column = parameter->column;
    switch ((Role)parameter->index) {
    case ROLE_SURROGATE_KEY:
        return encode_integer(write_set, version->surrogate_key, column, value, error);
    case ROLE_VERSION:
        return encode_integer(write_set, version->version_number, column, value, error);
    case ROLE_CHECKSUM:
        return encode_integer(write_set, compute_checksum(write_set, version), column, value, error);
    case ROLE_VERSION_ID:
        return convert_to_column_type(write_set, TYPE_TEXT, compute_version_id(write_set, version), column, value,
                                      error);
    case ROLE_VALID_FROM:
        *value = boundary_to_value(column->type, version->start, reserve_scratch(write_set, 8));
        break;
    case ROLE_VALID_TO:
        *value = encode_period_end(write_set, version->end, column);
        break;
    case ROLE_CURRENT:
        *value = layout->current_values[version->end == INSTANT_INFINITY];
        break;
    case ROLE_DELETED:
        *value = layout->deleted_values[version->is_deleted];
        break;
    case ROLE_CHANGED_AT:
        *value = encode_instant(
            write_set,
            layout->fold_options.has_valid_from ? zone_from_local(layout->fold_options.zone, version->start) : now,
            column);
        break;
    default:
        *value = encode_instant(write_set, now, column);
    }
    return true;
}

bool parameter_get_value(WriteSet *write_set, const StatementParameter *parameter, const RowWrite *row, Instant now,
                         Value *value, Error *error) {
    switch (parameter->kind) {
    case PARAMETER_VALUE:
        *value = row->version->values[parameter->index];
        return true;
    case PARAMETER_XMIN:
        *value = (Value){reserve_scratch(write_set, 4), 4};
        store_int32((uint8_t *)value->data, (int32_t)row->stored->xmin);
        return true;
    case PARAMETER_METADATA:
        *value = row->metadata;
        return true;
    case PARAMETER_KEY:
        *value = get_key_value(row->key, parameter->index);
        return true;
    default:
        return get_role_value(write_set, parameter, parameter->kind == PARAMETER_ROLE ? row->version : row->stored, now,
                              value, error);
    }
}
