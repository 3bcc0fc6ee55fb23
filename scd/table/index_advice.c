#include "scd/table/index_advice.h"

size_t index_advice_build(const Layout *layout, Error *advice, size_t capacity) {
    const HistorySpec *history = &layout->spec->history;
    size_t count = 0;
    if (layout->catalog.exists && !layout->has_key_index && count < capacity) {
        Arena scratch = {};
        const char *columns = layout_list_key_columns(&scratch, layout, "{column}");
        if (layout->fold_options.is_versioned && layout->fold_options.has_valid_from)
            columns = arena_printf(&scratch, "%s, %s", columns, layout->roles[ROLE_VALID_FROM]->quoted_name);
        error_set(&advice[count], ERROR_NONE, "the table has no index on its key, so every batch scans it");
        error_set_hint(&advice[count++], "create index on %s (%s)", layout->catalog.quoted_name, columns);
        arena_free(&scratch);
    }
    for (size_t i = 0; i < layout->catalog.index_count && count < capacity; i++) {
        const TableIndex *index = &layout->catalog.indexes[i];
        bool is_slowing_updates = index_reads_column(index, layout->roles[ROLE_VALID_TO]) ||
                                  index_reads_column(index, layout->roles[ROLE_CURRENT]);
        if (!is_slowing_updates || history->has_current_index || history->has_overlap_constraint)
            continue;
        error_set(&advice[count], ERROR_NONE,
                  "the index %s reads a column that closing a row changes, which makes loading about twice as slow",
                  index->name);
        error_set_hint(&advice[count++], "If nothing needs it: %s", index->drop_sql);
    }
    return count;
}
