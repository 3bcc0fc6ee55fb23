#include "scd/table/lookup_indexes.h"

#include "scd/table/lookup_queries.h"

void plan_add_lookup_indexes(Arena *arena, const LookupSpec *lookup, Plan *plan) {
    const TableColumn *columns[lookup->key_field_count];
    bool is_key_prefix = plan->creates_table;
    for (size_t i = 0; i < lookup->key_field_count; i++) {
        const MappedField *field = mapping_find_field(&plan->mapping, lookup->key_fields[i]);
        columns[i] = field && field->column != NO_COLUMN
                         ? catalog_find_column(&plan->catalog, plan->mapping.columns[field->column].name)
                         : nullptr;
        if (!columns[i])
            return; /* lookups_bind or layout_build reports it */
        is_key_prefix &= field->column < lookup->key_field_count && field->column < plan->mapping.key_column_count;
    }
    const char *create = arena_printf(arena, "create index on %s (%s)", plan->catalog.quoted_name,
                                      catalog_join_columns(arena, columns, lookup->key_field_count, ", ", "{column}"));
    if (!is_key_prefix && !catalog_has_index(&plan->catalog, columns, lookup->key_field_count))
        plan_add_statement(arena, plan, create);
    const TableColumn *column = catalog_find_column(&plan->catalog, lookup->column_name);
    bool has_partial_index = !column;
    for (size_t i = 0; column && i < plan->catalog.index_count; i++)
        has_partial_index |=
            !plan->catalog.indexes[i].is_searchable && index_reads_column(&plan->catalog.indexes[i], column);
    if (!has_partial_index)
        plan_add_statement(
            arena, plan,
            arena_printf(arena, "%s where %s", create, lookup_build_unresolved_predicate(arena, column->quoted_name)));
}
