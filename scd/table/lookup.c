#include "scd/table/lookup.h"

#include "scd/state/lookups.h"
#include "scd/state/migrate.h"
#include "scd/table/layout.h"
#include "scd/table/lookup_queries.h"

bool lookup_parent_is_dated(const Lookup *lookup) {
    return lookup->parent->fold_options.is_versioned && lookup->parent->roles[ROLE_VALID_FROM];
}

Type lookup_get_time_type(const Lookup *lookup) {
    return lookup_parent_is_dated(lookup) ? lookup->parent->roles[ROLE_VALID_FROM]->type
                                          : (Type){.kind = TYPE_TIMESTAMPTZ};
}

bool lookup_has_equal_boundaries(const Layout *layout, const Lookup *lookup) {
    const FoldOptions *child = &layout->fold_options, *parent = &lookup->parent->fold_options;
    return lookup_get_time_type(lookup).kind == layout->roles[ROLE_VALID_FROM]->type.kind &&
           strcmp(zone_name(child->zone), zone_name(parent->zone)) == 0 &&
           parent->precision_us % child->precision_us == 0;
}

static bool is_exact_number(Type type) {
    return type_is_integer(type) || (type.kind == TYPE_NUMERIC && !type.is_array);
}

static bool is_string(Type type) {
    return (type.kind == TYPE_TEXT || type.kind == TYPE_CHAR) && !type.is_array;
}

static bool are_comparable(Type first, Type second) {
    return (is_exact_number(first) && is_exact_number(second)) || (is_string(first) && is_string(second)) ||
           type_has_same_format(first, second);
}

[[nodiscard]] static bool find_field_column(const Layout *layout, const char *field, size_t *column, Error *error) {
    const MappedField *mapped_field = mapping_find_field(&layout->mapping, field);
    *column = mapped_field ? mapped_field->column : NO_COLUMN;
    if (*column != NO_COLUMN)
        return true;
    error_set(error, ERROR_CONFIG, "the field \"%s\" is not stored in the table", field);
    return fail_with_hint(error, "Check its name. A lookup's `key` and `as_of` must name fields that have a column.");
}

[[nodiscard]] static bool check_parent_key(const Layout *layout, const Lookup *lookup, Error *error) {
    const Layout *parent = lookup->parent;
    if (parent->fold_options.key_column_count != lookup->spec->key_field_count) {
        error_set(error, ERROR_CONFIG, "`key` has %zu fields, but the key of %s has %zu", lookup->spec->key_field_count,
                  parent->spec->name, parent->fold_options.key_column_count);
        return fail_with_hint(error, "List one field for each of the parent's key fields, in the same order.");
    }
    for (size_t i = 0; i < lookup->spec->key_field_count; i++) {
        const TableColumn *column = layout->columns[lookup->key_columns[i]], *parent_column = parent->columns[i];
        if (layout->mapping.columns[lookup->key_columns[i]].is_masked != parent->mapping.columns[i].is_masked) {
            error_set(error, ERROR_CONFIG, "only one of the column \"%s\" and the key column \"%s\" of %s is masked",
                      column->name, parent_column->name, parent->spec->name);
            return fail_with_hint(error, "Set `mask: hmac` on both fields, or on neither.");
        }
        if (are_comparable(column->type, parent_column->type))
            continue;
        error_set(error, ERROR_CONFIG, "the column \"%s\" is %s, but the key column \"%s\" of %s is %s", column->name,
                  column->sql_type, parent_column->name, parent->spec->name, parent_column->sql_type);
        return fail_with_hint(error,
                              "Set `columns: {%s: {type: %s}}`. If the table exists, run: alter table %s alter column "
                              "%s type %s using %s::%s",
                              lookup->spec->key_fields[i], parent_column->sql_type, layout->catalog.quoted_name,
                              column->quoted_name, parent_column->sql_type, column->quoted_name,
                              parent_column->sql_type);
    }
    return true;
}

[[nodiscard]] static bool bind_columns(Arena *arena, const Layout *layout, Lookup *lookup, Error *error) {
    const LookupSpec *spec = lookup->spec;
    size_t *key_columns = arena_array(arena, size_t, spec->key_field_count);
    lookup->key_columns = key_columns;
    for (size_t i = 0; i < spec->key_field_count; i++)
        if (!find_field_column(layout, spec->key_fields[i], &key_columns[i], error))
            return false;
    if (spec->as_of && !find_field_column(layout, spec->as_of, &lookup->as_of_column, error))
        return false;
    if (spec->as_of && !type_is_date_or_timestamp(layout->columns[lookup->as_of_column]->type)) {
        error_set(error, ERROR_CONFIG, "the `as_of` column \"%s\" is %s", layout->columns[lookup->as_of_column]->name,
                  layout->columns[lookup->as_of_column]->sql_type);
        return fail_with_hint(error, "Alter it to a date or timestamp type.");
    }
    const TableColumn *column = layout->columns[lookup->column];
    if (!is_exact_number(column->type)) {
        error_set(error, ERROR_CONFIG, "the column is %s, which cannot hold a surrogate key", column->sql_type);
        return fail_with_hint(error, "Alter it to bigint, or give the lookup another name.");
    }
    return !spec->parent->has_unknown_member ||
           value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(UNKNOWN_MEMBER_KEY), column->type,
                         &layout->spec->parse_options, &lookup->unresolved_value, error);
}

static const char *format_version(Arena *arena, const Lookup *lookup) {
    const Layout *parent = lookup->parent;
    const char *version =
        arena_printf(arena, "%d %u %d %zd", parent ? parent->state.id : 0, parent ? parent->catalog.oid : 0,
                     lookup->spec->parent->has_unknown_member, (ssize_t)lookup->as_of_column);
    for (size_t i = 0; i < lookup->spec->key_field_count; i++)
        version = arena_printf(arena, "%s %zu", version, lookup->key_columns[i]);
    return version;
}

[[nodiscard]] static bool bind_lookup(Db *db, Arena *arena, const Layout *layout, Lookup *lookup, Error *error) {
    if (!bind_columns(arena, layout, lookup, error) || (lookup->parent && !check_parent_key(layout, lookup, error)))
        return fail_with_context(error, "lookup \"%s\"", lookup->spec->column_name);
    lookup->kind = lookup->spec->as_of                 ? LOOKUP_AS_OF
                   : layout->fold_options.is_versioned ? LOOKUP_PERIOD
                                                       : LOOKUP_CURRENT;
    lookup->version = format_version(arena, lookup);
    lookup->select_periods = lookup->parent ? lookup_build_period_query(db, arena, layout, lookup) : nullptr;
    return true;
}

bool lookups_bind(Db *db, Arena *arena, Layout *layout, const Layout *const *parents, Error *error) {
    const TableSpec *spec = layout->spec;
    for (size_t column = 0; column < layout->mapping.column_count; column++) {
        const MappedColumn *mapped = &layout->mapping.columns[column];
        if (mapped->behavior != BEHAVIOR_LOOKUP)
            continue;
        const LookupSpec *lookup_spec = spec_find_lookup(spec, mapped->name);
        if (!lookup_spec) {
            error_set(error, ERROR_FATAL,
                      "the history was stored with the lookup \"%s\", but `lookups` does not list it", mapped->name);
            return fail_with_hint(error,
                                  "Restore it, or run `tidemark reset --keep-rows` to keep its values as they are.");
        }
        Lookup lookup = {.spec = lookup_spec,
                         .column = column,
                         .as_of_column = NO_COLUMN,
                         .unresolved_value = NULL_VALUE,
                         .parent = parents[lookup_spec - spec->lookups]};
        if (!bind_lookup(db, arena, layout, &lookup, error))
            return false;
        arena_append(arena, layout->lookups, layout->lookup_count, lookup);
    }
    return true;
}

bool lookup_read_status(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup, LookupStatus *status,
                        Error *error) {
    LookupSubscription stored = {};
    bool ok = layout->state.format_version < STATE_FORMAT_VERSION ||
              lookups_read_subscription(db, arena, layout->state.id, layout->columns[lookup->column]->name,
                                        lookup->spec->parent->name, &stored, error);
    *status = (LookupStatus){stored.id, stored.parent_id,
                             stored.checked_version && strcmp(stored.checked_version, lookup->version) == 0,
                             stored.pending_key_count};
    return ok;
}
