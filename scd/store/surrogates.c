#include "scd/store/surrogates.h"

#include <pthread.h>
#include <stdatomic.h>

/* Allocating a range takes two calls on the sequence. The lock keeps other writers of this process from
 * interleaving. */
static pthread_mutex_t range_lock = PTHREAD_MUTEX_INITIALIZER;

[[nodiscard]] static PGresult *allocate_numbers(WriteSet *write_set, Db *db, size_t count, Error *error) {
    const Layout *layout = write_set->layout;
    SequenceUsage *usage = write_set->sequence_usage;
    pthread_mutex_lock(&range_lock);
    PGresult *numbers = db_query(db, error,
                                 layout->sequence.allows_ranges ? "select setval($1, nextval($1) + $2 - 1) - $2 + 1"
                                                                : "select nextval($1) from generate_series(1, $2)",
                                 layout->sequence.name, db_number((int64_t)count));
    if (numbers) {
        int64_t last_number = db_get_number(numbers, PQntuples(numbers) - 1, 0) +
                              (layout->sequence.allows_ranges ? (int64_t)count - 1 : 0);
        usage->gap_count +=
            layout->sequence.allows_ranges && usage->max_number && last_number != usage->max_number + (int64_t)count;
        if (last_number > usage->max_number || layout->sequence.allows_ranges)
            usage->max_number = last_number;
    }
    pthread_mutex_unlock(&range_lock);
    return numbers;
}

bool surrogates_assign(WriteSet *write_set, Db *db, Error *error) {
    const Layout *layout = write_set->layout;
    int64_t multiplier = layout->spec->history.key_multiplier;
    size_t count, needed_count = 0;
    RowWrite *rows = write_set_get_rows(write_set, ROW_INSERT, &count);
    if (!layout->sequence.name)
        return true;
    for (size_t i = 0; i < count; i++)
        needed_count += !multiplier || !rows[i].previous;
    SCOPED_RESULT numbers = needed_count ? allocate_numbers(write_set, db, needed_count, error) : nullptr;
    if (needed_count && !numbers) {
        if (error->kind == ERROR_RECORD)
            error->kind = ERROR_FATAL;
        return fail_with_context(error, "cannot allocate surrogate keys");
    }
    if (write_set->known_gap_count != write_set->sequence_usage->gap_count && write_set->relies_on_absence) {
        error_set(error, ERROR_RECORD, "another client has inserted rows into the table");
        error->code = ERROR_CODE_ROW_COUNT_MISMATCH;
        return false;
    }
    int64_t first_number = needed_count ? db_get_number(numbers, 0, 0) : 0;
    int used_count = 0;

    for (RowWrite *row = rows; row < rows + count; row++) {
        if (!multiplier || !row->previous) {
            int64_t number =
                layout->sequence.allows_ranges ? first_number + used_count : db_get_number(numbers, used_count, 0);
            row->version->surrogate_key = multiplier ? number * multiplier : number;
            used_count++;

            continue;
        }
        row->version->surrogate_key = row->previous->surrogate_key + 1;
        if (row->version->surrogate_key % multiplier == 0) {
            error_set(error, ERROR_RECORD, "this key has %lld versions, and one more would take the next key's %s",
                      (long long)multiplier, layout->roles[ROLE_SURROGATE_KEY]->name);
            return fail_with_hint(error, "Reload the table with a larger `history.key_multiplier`.");
        }
    }

    return true;
}
