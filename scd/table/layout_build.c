#include "scd/table/layout_build.h"

#include <strings.h>

#include "scd/row_schema.h"
#include "scd/table/evolution.h"
#include "scd/table/mask_checks.h"

/* Ignores a default value that cannot be converted to the column's type. */
static void convert_default_value(Arena *arena, const Layout *layout, const MappedField *field,
                                  ColumnOptions *column_options) {
    Value value;
    Error ignored_error;
    if (field->default_value && !column_options->default_value.data && column_options->type.kind != TYPE_OPAQUE &&
        value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(field->default_value), column_options->type,
                      &(ParseOptions){.zone = layout->spec->parse_options.zone}, &value, &ignored_error))
        column_options->default_value = layout->mapping.columns[field->column].is_masked && layout->masker
                                            ? masker_apply(layout->masker, arena, column_options->type, value)
                                            : value_copy(arena, value);
}

[[nodiscard]] static bool find_columns(Arena *arena, Layout *layout, Error *error) {
    const TableSpec *spec = layout->spec;
    const Mapping *mapping = &layout->mapping;
    ColumnOptions *options = arena_array(arena, ColumnOptions, mapping->column_count);
    const TableColumn **columns = arena_array(arena, const TableColumn *, mapping->column_count);
    layout->columns = columns;
    layout->fold_options.columns = options;
    for (size_t i = 0; i < mapping->column_count; i++) {
        const MappedColumn *mapped = &mapping->columns[i];
        static const TableColumn RETIRED_COLUMN = {
            .name = "", .type.kind = TYPE_TEXT, .sql_type = "text", .is_planned = true};
        const TableColumn *column = columns[i] = mapped->behavior == BEHAVIOR_RETIRED
                                                     ? &RETIRED_COLUMN
                                                     : catalog_find_column(&layout->catalog, mapped->name);
        if (!column) {
            error_set(error, ERROR_FATAL, "the mapped column \"%s\" is missing from the table", mapped->name);
            return fail_with_hint(error,
                                  "If it was renamed, run `tidemark migrate`. Otherwise add the column again, or run "
                                  "`tidemark reset --keep-rows` to adopt the table in its current state.");
        }
        if (mapped->is_masked && !mask_check_column_type(layout, column, error))
            return false;
        Type type = column->type;
        if (mapped->behavior == BEHAVIOR_KEY &&
            (type.is_array || type.kind == TYPE_JSON || type.kind == TYPE_JSONB || type.kind == TYPE_XML ||
             type.kind == TYPE_OPAQUE || strstr(column->sql_type, "citext"))) {
            error_set(error, ERROR_FATAL, "the key column \"%s\" is %s, which cannot be a key", column->name,
                      column->sql_type);
            return fail_with_hint(error, "Use a number, text, uuid, date or bytea column.");
        }
        if (mapped->behavior == BEHAVIOR_KEY && column->has_nondeterministic_collation) {
            error_set(error, ERROR_FATAL,
                      "the key column \"%s\" has a nondeterministic collation, so PostgreSQL can treat keys as equal "
                      "that tidemark treats as distinct",
                      column->name);
            return fail_with_hint(error,
                                  "Normalize the key at the source, and give the column a deterministic collation: "
                                  "alter table %s alter column %s type %s collate \"default\"",
                                  layout->catalog.quoted_name, column->quoted_name, column->sql_type);
        }
        if (!type_has_same_format(type, layout->columns[mapped->source_column]->type)) {
            error_set(error, ERROR_FATAL, "the column \"%s\" stores values of \"%s\", but has a different type",
                      column->name, layout->columns[mapped->source_column]->name);
            return fail_with_hint(error, "alter table %s alter column %s type %s", layout->catalog.quoted_name,
                                  column->quoted_name, layout->columns[mapped->source_column]->sql_type);
        }
        options[i] = (ColumnOptions){.behavior = mapped->behavior,
                                     .type = type,
                                     .source_column = mapped->source_column,
                                     .previous_value_column = mapped->previous_value_column};
    }
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++) {
        if (field->column == NO_COLUMN || field->column < mapping->key_column_count)
            continue;
        convert_default_value(arena, layout, field, &options[field->column]);
        bool is_updated_at = spec->updated_at && strcasecmp(spec->updated_at, field->name) == 0;
        if (is_updated_at && !spec->is_from_log)
            layout->fold_options.time_column = field->column;
        options[field->column].is_partial |=
            !is_updated_at && (spec->are_all_fields_partial ||
                               name_list_contains(spec->partial_fields, spec->partial_field_count, field->name));
    }
    return true;
}

static bool is_valid_role_type(Role role, Type type) {
    switch (role) {
    case ROLE_SURROGATE_KEY:
    case ROLE_VERSION:
        return type_is_integer(type) || (type.kind == TYPE_NUMERIC && !type.is_array);
    case ROLE_VALID_FROM:
    case ROLE_VALID_TO:
    case ROLE_LOADED_AT:
    case ROLE_CHANGED_AT:
        return type_is_date_or_timestamp(type);
    default:
        return type.kind != TYPE_OPAQUE && !type.is_array;
    }
}

[[nodiscard]] static bool find_roles(Layout *layout, Error *error) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const char *name = layout->spec->history.names[role];
        const TableColumn *column = layout->roles[role] = name ? catalog_find_column(&layout->catalog, name) : nullptr;
        if (name && (!column || !is_valid_role_type(role, column->type))) {
            if (column)
                error_set(error, ERROR_CONFIG, "the column \"%s\" is %s, which cannot be `history.%s`", name,
                          column->sql_type, ROLE_NAMES[role]);
            else
                error_set(error, ERROR_CONFIG, "the table has no column \"%s\" for `history.%s`", name,
                          ROLE_NAMES[role]);
            return fail_with_hint(
                error, "Name an existing column, as in `history: {%s: NAME}`, or disable it with `%s: false`.%s",
                ROLE_NAMES[role], ROLE_NAMES[role],
                layout->state.settings ? " After a change of the name, run `tidemark migrate`." : "");
        }
    }
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM], *valid_to = layout->roles[ROLE_VALID_TO];
    if (valid_from && valid_to && valid_from->type.kind != valid_to->type.kind) {
        error_set(error, ERROR_FATAL, "the columns \"%s\" and \"%s\" have different types", valid_from->name,
                  valid_to->name);
        return fail_with_hint(error, "alter table %s alter column %s type %s", layout->catalog.quoted_name,
                              valid_to->quoted_name, valid_from->sql_type);
    }
    layout->metadata_column = catalog_find_column(&layout->catalog, METADATA_COLUMN);
    return true;
}

[[nodiscard]] static bool convert_flag(Arena *arena, const Layout *layout, Role role, const char *const texts[2],
                                       Value values[2], Error *error) {
    for (size_t i = 0; i < 2 && layout->roles[role]; i++) {
        if (!value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(texts[i]), layout->roles[role]->type,
                           &layout->spec->parse_options, &values[i], error)) {
            error_set(error, ERROR_CONFIG, "the column \"%s\" cannot hold \"%s\"", layout->roles[role]->name, texts[i]);
            return fail_with_hint(error, "Set the values that the table uses, as in `history: {%s_values: [Y, N]}`.",
                                  ROLE_NAMES[role]);
        }
    }
    return true;
}

static int64_t get_type_precision_us(Type type) {
    int64_t precision_us = type.kind == TYPE_DATE ? DAY : 1;
    for (int32_t digits = type.modifier - 1; precision_us < DAY && digits >= 0 && digits < 6; digits++)
        precision_us *= 10;
    return precision_us;
}

/* Converts a local time from the config to a boundary. */
static Instant boundary_from_local_time(const Layout *layout, Instant local_time) {
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM];
    if (local_time == INSTANT_NONE || local_time == INSTANT_INFINITY || !valid_from)
        return local_time;
    return valid_from->type.kind == TYPE_TIMESTAMPTZ
               ? zone_from_local(layout->spec->history.zone, local_time)
               : instant_floor(local_time, get_type_precision_us(valid_from->type));
}

static void set_time_options(Layout *layout) {
    const HistorySpec *history = &layout->spec->history;
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM];
    FoldOptions *options = &layout->fold_options;
    options->time_source = !valid_from                     ? TIME_SOURCE_NONE
                           : layout->spec->uses_load_clock ? TIME_SOURCE_LOAD
                                                           : TIME_SOURCE_EVENT;
    options->zone = valid_from && valid_from->type.kind != TYPE_TIMESTAMPTZ ? history->zone : nullptr;
    options->precision_us = valid_from ? get_type_precision_us(valid_from->type) : 1;
    if (valid_from && history->precision_us > options->precision_us)
        options->precision_us = history->precision_us;
    options->first_start =
        options->is_versioned && valid_from ? boundary_from_local_time(layout, history->first_start) : INSTANT_NONE;
    layout->open_end = boundary_from_local_time(layout, history->open_end);
}

bool layout_build(Arena *arena, Layout *layout, Error *error) {
    const TableSpec *spec = layout->spec;
    FoldOptions *options = &layout->fold_options;
    options->column_count = layout->mapping.column_count;
    options->key_column_count = layout->mapping.key_column_count;
    options->time_column = NO_COLUMN;
    options->is_versioned = spec->scd_type == 2;
    if (layout->catalog.has_row_security) {
        error_set(error, ERROR_FATAL,
                  "row-level security on the table applies to tidemark's role, and could hide rows from it");
        return fail_with_hint(error,
                              "Give the role BYPASSRLS, or let it own the table without FORCE ROW LEVEL SECURITY.");
    }
    if (!find_columns(arena, layout, error) || !find_roles(layout, error) ||
        !convert_flag(arena, layout, ROLE_CURRENT, spec->history.current_values, layout->current_values, error) ||
        !convert_flag(arena, layout, ROLE_DELETED, spec->history.deleted_values, layout->deleted_values, error))
        return false;
    set_time_options(layout);
    bool has_undated_versions = options->is_versioned && options->time_source == TIME_SOURCE_NONE;
    options->order = spec->is_from_log                                   ? ORDER_LOG
                     : spec_has_row_dates(spec) && !has_undated_versions ? ORDER_TIME
                                                                         : ORDER_ARRIVAL;
    options->write_strategy = spec->write_strategy;
    options->is_snapshot = spec->is_snapshot;
    options->has_missing_fields = spec->missing_field_strategy != MISSING_FIELD_NULL &&
                                  evolution_has_missing_fields(&layout->mapping, &layout->row_schemas);
    options->source_repeats_undated_rows = !spec->is_from_topic && !spec_has_row_dates(spec) && !spec->is_from_log;
    options->parse_options = &spec->parse_options;
    options->first_version_number = spec->history.first_version;
    options->has_valid_from = layout->roles[ROLE_VALID_FROM];
    options->has_valid_to = layout->roles[ROLE_VALID_TO];
    options->has_current_flag = layout->roles[ROLE_CURRENT];
    options->has_version_number = layout->roles[ROLE_VERSION];
    options->has_deleted_flag = layout->roles[ROLE_DELETED];
    options->cutover = layout->state.cutover;
    fold_options_compute_derived(options);
    layout->has_key_index = catalog_has_index(&layout->catalog, layout->columns, options->key_column_count);
    layout->statements = statements_build(arena, layout);
    return true;
}
