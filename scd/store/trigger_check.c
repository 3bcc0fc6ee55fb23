#include "scd/store/trigger_check.h"
#include "scd/store/store_internal.h"

[[nodiscard]] static bool compare_row(const Layout *layout, const Version *written, const Version *stored,
                                      Error *error) {
    const FoldOptions *options = &layout->fold_options;
    for (size_t i = options->key_column_count; stored && i < options->column_count; i++) {
        if (!fold_options_is_compared(options, i) ||
            value_equal(options->columns[i].type, written->values[i], stored->values[i]))
            continue;
        error_set(error, ERROR_FATAL, "a trigger changes the column \"%s\", so an equal event would count as a change",
                  layout->columns[i]->name);
        return fail_with_hint(error, "Let the trigger write another column, or give the field the policy `ignore`%s.",
                              options->is_versioned ? " or `carry`" : "");
    }
    return true;
}

bool trigger_check_written_rows(Store *store, Db *db, Error *error) {
    const Layout *layout = store->setup.layout;
    Bytes *keys = nullptr;
    const Version **versions = nullptr;
    size_t key_count = 0, version_count = 0;
    const RowAction actions[] = {ROW_INSERT, ROW_REWRITE};
    for (size_t i = 0; layout->catalog.has_before_trigger && i < COUNT_OF(actions); i++) {
        size_t row_count;
        const RowWrite *rows = write_set_get_rows(&store->write_set, actions[i], &row_count);
        for (const RowWrite *row = rows; row < rows + row_count; row++) {
            if (!version_is_live(row->version))
                continue;
            arena_append(&store->arena, keys, key_count, row->key);
            arena_append(&store->arena, versions, version_count, row->version);
        }
    }
    const KeyHistory *stored =
        fetch_histories(&store->fetcher, db, keys, key_count, FETCH_LATEST_STATE, nullptr, error);
    for (size_t i = 0; i < key_count; i++)
        if (!stored || !compare_row(layout, versions[i], history_get_last_row(&stored[i]), error))
            return false;
    return true;
}
