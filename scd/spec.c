#include "scd/spec.h"

#include <strings.h>

#include "scd/row_schema.h"

const char *const POLICY_NAMES[] = {"track", "overwrite", "overwrite_all", "previous", "hybrid",
                                    "carry", "fixed",     "ignore",        nullptr};

const char *const ROLE_NAMES[] = {"surrogate_key", "valid_from", "valid_to",   "current",    "version", "deleted",
                                  "checksum",      "loaded_at",  "version_id", "changed_at", nullptr};

const ColumnSpec *spec_find_column(const TableSpec *spec, const char *field) {
    for (size_t i = 0; i < spec->column_count; i++)
        if (strcasecmp(spec->columns[i].field, field) == 0)
            return &spec->columns[i];
    for (size_t i = 0; i < spec->column_count; i++)
        if (spec->columns[i].renamed_from && strcasecmp(spec->columns[i].renamed_from, field) == 0)
            return &spec->columns[i];
    return nullptr;
}

static bool is_updated_at(const TableSpec *spec, const char *field) {
    return spec->updated_at && strcasecmp(spec->updated_at, field) == 0;
}

Policy spec_get_policy(const TableSpec *spec, const char *field) {
    const ColumnSpec *column = spec_find_column(spec, field);
    if (column && column->policy != POLICY_UNSET)
        return column->policy;
    if (is_updated_at(spec, field))
        return POLICY_CARRY;
    if (!column && name_list_contains(spec->unstored_fields, spec->unstored_field_count, field))
        return POLICY_IGNORE;
    if (spec->other_columns != POLICY_UNSET && !(column && spec->other_columns == POLICY_IGNORE))
        return spec->other_columns;
    return spec->scd_type == 2 ? POLICY_TRACK : spec->scd_type == 1 ? POLICY_OVERWRITE : POLICY_PREVIOUS;
}

bool spec_loads_record(const TableSpec *spec, const RowSchema *row_schema) {
    if (!spec->record_type_count || !row_schema->record_name)
        return true;
    const char *dot = strrchr(row_schema->record_name, '.');
    return name_list_contains(spec->record_types, spec->record_type_count, row_schema->record_name) ||
           (dot && name_list_contains(spec->record_types, spec->record_type_count, dot + 1));
}

bool spec_ignores_field(const TableSpec *spec, const Field *field) {
    bool is_named = spec_find_column(spec, field->name) || is_updated_at(spec, field->name);
    return spec_get_policy(spec, field->name) == POLICY_IGNORE || (field->is_connector_metadata && !is_named);
}

const LookupSpec *spec_find_lookup(const TableSpec *spec, const char *column_name) {
    for (size_t i = 0; i < spec->lookup_count; i++)
        if (strcasecmp(spec->lookups[i].column_name, column_name) == 0)
            return &spec->lookups[i];
    return nullptr;
}
