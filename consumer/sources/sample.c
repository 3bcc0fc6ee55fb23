#include "consumer/sources/sample.h"

static void copy_values(Arena *arena, Change *change) {
    if (!change->row_schema)
        return;
    Value *values = arena_array(arena, Value, change->row_schema->field_count);
    for (size_t i = 0; i < change->row_schema->field_count; i++)
        values[i] = change->values[i].size == SIZE_INVALID ? NULL_VALUE : value_copy(arena, change->values[i]);
    change->values = values;
    change->previous_values = nullptr;
}

void sample_add_row(Sample *sample, SampleRow row) {
    if (!spec_loads_record(&sample->request.dimension->spec, row.row.row_schema))
        return;
    /* The inferred schema of JSON grows, so the last one has every field. */
    if (sample->schemas.row && row.row.row_schema->is_sparse &&
        row.row.row_schema->field_count > sample->schemas.row->field_count) {
        sample->schemas.row = nullptr;
        sample->rows = nullptr;
        sample->row_count = 0;
        sample->has_omitted_fields = true;
    }
    if (!sample->schemas.row)
        sample->schemas =
            (SourceSchemas){.row = row.row.row_schema, .key = row.key.row_schema, .registry_id = row.row.schema_id};
    if (row.row.row_schema != sample->schemas.row)
        return;
    for (size_t i = 0; i < row.row.row_schema->field_count; i++) {
        const Field *field = &row.row.row_schema->fields[i];
        sample->has_omitted_fields |= row.row.values[i].size == SIZE_MISSING;
        if (row.row.values[i].size == SIZE_INVALID && !spec_ignores_field(&sample->request.dimension->spec, field) &&
            !sample->invalid_value_count++)
            sample->first_invalid_cause =
                arena_printf(&sample->arena, "field \"%s\": %s", field->name, (const char *)row.row.values[i].data);
    }
    copy_values(&sample->arena, &row.row);
    copy_values(&sample->arena, &row.key);
    arena_append(&sample->arena, sample->rows, sample->row_count, row);
}

void sample_add_read_error(Sample *sample, const Error *cause) {
    if (!sample->unreadable_count++)
        sample->first_read_error = *cause;
}

void sample_free(Sample *sample) {
    decoder_free(sample->decoder);
    arena_free(&sample->metadata.arena);
    if (sample->registry)
        registry_free(sample->registry);
    file_reader_close(sample->file);
    arena_free(&sample->arena);
    *sample = (Sample){};
}
