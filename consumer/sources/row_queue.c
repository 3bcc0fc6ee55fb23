#include "consumer/sources/row_queue.h"

#include "base/value/binary.h"

static Value *copy_values(Arena *arena, const Value *values, size_t count) {
    Value *copy = arena_alloc(arena, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = values[i].size == SIZE_INVALID ? value_make_invalid(arena_strdup(arena, (const char *)values[i].data))
                                                 : value_copy(arena, values[i]);
    return copy;
}

SourceRow *source_row_copy(Arena *arena, const SourceRow *row) {
    SourceRow *copy = arena_copy(arena, row, sizeof *row);
    Change *change = &copy->change;
    copy->message = message_copy(arena, &row->message);
    if (row->read_error)
        copy->read_error = arena_copy(arena, row->read_error, sizeof(Error));
    for (Bytes *part = change->source_table; part < change->source_table + COUNT_OF(change->source_table); part++)
        part->data = part->size ? arena_copy(arena, part->data, part->size) : nullptr;
    change->where_error = change->where_error ? arena_strdup(arena, change->where_error) : nullptr;
    change->values_error = change->values_error ? arena_strdup(arena, change->values_error) : nullptr;
    if (!change->row_schema)
        return copy;
    change->values = copy_values(arena, change->values, change->row_schema->field_count);
    if (change->source_schema)
        change->source_values = copy_values(arena, change->source_values, change->source_schema->field_count);
    if (change->previous_values)
        change->previous_values = copy_values(arena, change->previous_values, change->row_schema->field_count);
    return copy;
}

bool row_queue_add(RowQueue *queue, SourceRow *row, Error *error) {
    ingest_add_metadata(queue->ingestor, &row->message, &row->change);
    Transform *transform = ingest_get_transform(queue->ingestor);
    if (!transform)
        return queue->handle_row(queue->context, row, error);
    SourceRow *copy = source_row_copy(&queue->arena, row);
    arena_reset(ingest_get_arena(queue->ingestor));
    arena_append(&queue->arena, queue->rows, queue->row_count, copy);
    return (!copy->change.row_schema ||
            ingest_add_to_transform(queue->ingestor, &queue->arena, &copy->change, nullptr, error)) &&
           (!transform_is_full(transform, queue->row_count, arena_get_used_bytes(&queue->arena)) ||
            row_queue_flush(queue, error));
}

bool row_queue_flush(RowQueue *queue, Error *error) {
    if (!queue->row_count)
        return true;
    bool ok = transform_evaluate(ingest_get_transform(queue->ingestor), &queue->arena, error);
    for (size_t i = 0; ok && i < queue->row_count && !ingest_is_limit_reached(queue->ingestor); i++)
        ok = queue->handle_row(queue->context, queue->rows[i], error);
    arena_reset(&queue->arena);
    queue->rows = nullptr;
    queue->row_count = 0;
    return ok;
}

void row_queue_free(RowQueue *queue) {
    arena_free(&queue->arena);
}
