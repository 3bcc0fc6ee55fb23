#include "scd/table/column_settings.h"

#include <strings.h>

#include "scd/row_schema.h"
#include "scd/table/stored_settings.h"

/* Whether the columns for the previous and current values of `column` have the names that `column_spec` gives, if
 * any. */
static bool has_configured_derived_names(const Mapping *mapping, size_t column, const ColumnSpec *column_spec) {
    size_t configured_count = column_spec ? column_spec->previous_name_count : 0, previous_count = 0;
    for (const MappedColumn *stored = mapping->columns; stored < mapping->columns + mapping->column_count; stored++) {
        if (stored->source_column != column || !behavior_is_derived(stored->behavior))
            continue;
        const char *name =
            stored->behavior == BEHAVIOR_PREVIOUS
                ? (previous_count < configured_count ? column_spec->previous_names[previous_count] : nullptr)
            : column_spec ? column_spec->current_name
                          : nullptr;
        if (name && strcasecmp(name, stored->name) != 0)
            return false;
        previous_count += stored->behavior == BEHAVIOR_PREVIOUS;
    }
    return configured_count ? previous_count == configured_count : previous_count <= 1;
}

static bool is_field_unchanged(const Layout *layout, const MappedField *field) {
    const TableSpec *spec = layout->spec;
    const Mapping *mapping = &layout->mapping;
    const MappedColumn *column = &mapping->columns[field->column];
    const ColumnSpec *column_spec = spec_find_column(spec, field->name);
    if (column_spec && column_spec->name && strcasecmp(column_spec->name, column->name) != 0)
        return false;
    if (column->behavior == BEHAVIOR_KEY)
        return !spec->key_field_count || name_list_contains(spec->key_fields, spec->key_field_count, field->name) ||
               (column_spec && name_list_contains(spec->key_fields, spec->key_field_count, column_spec->field));
    Policy policy = spec_get_policy(spec, field->name);
    bool has_previous = mapping_has_derived_column(mapping, field->column, BEHAVIOR_PREVIOUS);
    bool needs_previous = policy == POLICY_PREVIOUS || policy == POLICY_HYBRID;
    bool may_lack_previous = !column_spec && !layout->state.has_created_table;
    return policy != POLICY_IGNORE && mapping_choose_behavior(spec, field->name) == column->behavior &&
           has_configured_derived_names(mapping, field->column, column_spec) &&
           (has_previous == needs_previous || (needs_previous && may_lack_previous));
}

/* A renamed field has two names, and the config may use either. */
bool settings_check_columns(const Layout *layout, Error *error) {
    const Mapping *mapping = &layout->mapping;
    if (layout->spec->key_field_count && layout->spec->key_field_count != mapping->key_column_count) {
        error_set(error, ERROR_FATAL, "the history was stored with a key of %zu fields, but `key` names %zu",
                  mapping->key_column_count, layout->spec->key_field_count);
        return settings_add_hint(error, false);
    }
    for (size_t i = 0; i < mapping->column_count; i++) {
        bool is_unchanged = behavior_is_derived(mapping->columns[i].behavior);
        for (size_t field_index = 0; field_index < mapping->field_count; field_index++)
            is_unchanged |=
                mapping->fields[field_index].column == i && is_field_unchanged(layout, &mapping->fields[field_index]);
        if (!is_unchanged) {
            error_set(error, ERROR_FATAL,
                      "the history was stored with the field \"%s\" as the column \"%s\" (%s%s), but the config now "
                      "gives it another key, policy or name",
                      mapping_get_source_field(mapping, i), mapping->columns[i].name,
                      BEHAVIOR_NAMES[mapping->columns[i].behavior],
                      mapping_has_derived_column(mapping, i, BEHAVIOR_PREVIOUS) ? ", with its previous value" : "");
            return settings_add_hint(error, true);
        }
        bool is_masked = mapping->columns[i].is_masked;
        if (!behavior_is_derived(mapping->columns[i].behavior) &&
            is_masked != mapping_is_masked_by(mapping, i, layout->spec)) {
            error_set(error, ERROR_FATAL, "the history was stored with the column \"%s\" %s, but the config now %s",
                      mapping->columns[i].name, is_masked ? "masked" : "unmasked",
                      is_masked ? "has no `mask` for it" : "has a `mask` for it");
            return fail_with_hint(
                error, "Restore the setting, or run `tidemark reset` to load the history again.%s",
                is_masked ? ""
                          : " `tidemark migrate` masks a text, integer, uuid or date column that is not in the key.");
        }
    }
    return true;
}
