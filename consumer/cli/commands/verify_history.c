/* The rows are compared here, because PostgreSQL's window functions take several times as long as sending the rows. */
#include "consumer/cli/commands/verify_history.h"

#include "base/core/thread.h"
#include "consumer/cli/table_inspector.h"
#include "scd/postgres/row_stream.h"
#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

static const char SQL_VERIFY_RANGE_BOUNDS[] = {
#embed "sql/verify_range_bounds.sql" suffix(, 0)
};

/* Those that the table has are selected after the key's columns, in this order. */
static const Role SELECTED_ROLES[] = {ROLE_VALID_FROM, ROLE_VALID_TO, ROLE_CURRENT, ROLE_VERSION};

typedef struct {
    Instant start; /* INSTANT_NONE if it is NULL, or has no column */
    Instant end;   /* exclusive; INSTANT_INFINITY if the row is open, or has no end column */
    int64_t number;
    bool has_number, is_open, is_flagged, is_flag_invalid;
} Row;

/* The scan of one range of keys. */
typedef struct {
    const Layout *layout;
    const char *conninfo, *select;
    size_t limit;
    pthread_t thread;
    Arena arena;
    HistoryReport report;
    bool has_succeeded;
    Error error;
    /* The rest describes the key whose rows are being read. */
    Arena key_arena;
    InvalidKey current;
    Row previous_row;
    bool has_open_row;
} HistoryScan;

static Row read_row(const Layout *layout, const Value *role_values) {
    const TableColumn *const *columns = layout->roles;
    Value roles[ROLE_COUNT];
    for (size_t i = 0; i < COUNT_OF(SELECTED_ROLES); i++)
        roles[SELECTED_ROLES[i]] = columns[SELECTED_ROLES[i]] ? *role_values++ : NULL_VALUE;
    Row row = {.start = INSTANT_NONE, .end = INSTANT_INFINITY, .has_number = roles[ROLE_VERSION].size >= 0};
    if (roles[ROLE_VALID_FROM].size >= 0)
        row.start = boundary_from_value(columns[ROLE_VALID_FROM]->type, roles[ROLE_VALID_FROM]);
    if (roles[ROLE_VALID_TO].size >= 0)
        row.end = predicate_read_period_end(layout, roles[ROLE_VALID_TO]);
    if (row.has_number)
        row.number = value_get_integer(roles[ROLE_VERSION]);
    if (columns[ROLE_CURRENT]) {
        Type type = columns[ROLE_CURRENT]->type;
        row.is_flagged = value_equal(type, roles[ROLE_CURRENT], layout->current_values[true]);
        row.is_flag_invalid = !row.is_flagged && !value_equal(type, roles[ROLE_CURRENT], layout->current_values[false]);
    }
    row.is_open = columns[ROLE_VALID_TO] ? row.end == INSTANT_INFINITY : row.is_flagged;
    return row;
}

static void add_violation_if(HistoryScan *scan, bool is_violated, Violation violation, const Row *row) {
    if (!is_violated)
        return;
    scan->current.violations |= 1U << violation;
    if (row->start != INSTANT_NONE && (scan->current.start == INSTANT_NONE || row->start < scan->current.start))
        scan->current.start = row->start;
}

/* `previous` is nullptr for a key's first row. */
static void check_version(HistoryScan *scan, const Row *previous, const Row *row) {
    const TableColumn *const *columns = scan->layout->roles;
    bool has_start = row->start != INSTANT_NONE;
    add_violation_if(scan, columns[ROLE_VALID_FROM] && !has_start, VIOLATION_NO_START, row);
    add_violation_if(scan, row->is_open && scan->has_open_row, VIOLATION_TWO_OPEN, row);
    add_violation_if(scan, row->is_flag_invalid || (columns[ROLE_CURRENT] && row->is_flagged != row->is_open),
                     VIOLATION_FLAG, row);
    if (columns[ROLE_VALID_TO]) {
        add_violation_if(scan, has_start && row->end <= row->start, VIOLATION_EMPTY, row);
        add_violation_if(scan,
                         has_start && previous && row->start < previous->end && !(row->is_open && previous->is_open),
                         VIOLATION_OVERLAP, row);
    } else if (previous) {
        /* A last row that is not current belongs to a deleted key, and is valid. */
        add_violation_if(scan, has_start && previous->start == row->start, VIOLATION_EMPTY, previous);
        add_violation_if(scan, previous->is_flagged, VIOLATION_FLAG, previous);
    }
    /* Unsigned, because the greatest number would overflow. */
    uint64_t expected_number = previous && previous->has_number ? (uint64_t)previous->number + 1
                                                                : (uint64_t)scan->layout->spec->history.first_version;
    add_violation_if(scan, columns[ROLE_VERSION] && (!row->has_number || (uint64_t)row->number != expected_number),
                     VIOLATION_NUMBER, row);
}

static const Value *copy_key(const HistoryScan *scan, Arena *arena, const Value *key) {
    Value *copy = arena_array(arena, Value, scan->layout->fold_options.key_column_count);
    for (size_t i = 0; i < scan->layout->fold_options.key_column_count; i++)
        copy[i] = value_copy(arena, key[i]);
    return copy;
}

static void list_key(const HistoryScan *scan, Arena *arena, HistoryReport *report, InvalidKey key) {
    if (report->listed_key_count == scan->limit)
        return;
    key.key = copy_key(scan, arena, key.key);
    arena_append(arena, report->listed_keys, report->listed_key_count, key);
}

static void finish_key(HistoryScan *scan) {
    if (scan->current.violations) {
        scan->report.invalid_key_count++;
        list_key(scan, &scan->arena, &scan->report, scan->current);
    }
    arena_reset(&scan->key_arena);
}

static bool check_row(void *context, const Value *values, Error *) {
    HistoryScan *scan = context;
    const FoldOptions *options = &scan->layout->fold_options;
    bool is_same_key = scan->current.key;
    for (size_t i = 0; is_same_key && i < options->key_column_count; i++)
        is_same_key = value_equal(options->columns[i].type, scan->current.key[i], values[i]);
    if (!is_same_key) {
        finish_key(scan);
        scan->current = (InvalidKey){.key = copy_key(scan, &scan->key_arena, values), .start = INSTANT_NONE};
        scan->has_open_row = false;
    }
    Row row = read_row(scan->layout, values + options->key_column_count);
    if (options->is_versioned)
        check_version(scan, is_same_key ? &scan->previous_row : nullptr, &row);
    else
        add_violation_if(scan, is_same_key, VIOLATION_DUPLICATE, &row);
    scan->previous_row = row;
    scan->has_open_row |= row.is_open;
    scan->report.row_count++;
    return true;
}

static void scan_range(HistoryScan *scan, Db *db) {
    scan->has_succeeded = db && db_stream_rows(db, scan->select, check_row, scan, &scan->error);
    finish_key(scan);
    arena_free(&scan->key_arena);
}

static void *scan_range_on_new_connection(void *argument) {
    HistoryScan *scan = argument;
    Db *db = inspect_connect(scan->conninfo, &scan->error);
    scan_range(scan, db);
    PQfinish(db);
    return nullptr;
}

/* Selects the rows whose first key column is in the range that ends at row `index` of `bounds`. */
static const char *build_select(Db *db, Arena *arena, const Layout *layout, const PGresult *bounds, int index) {
    const char *keys = layout_list_key_columns(arena, layout, "t.{column}"), *columns = keys;
    for (size_t i = 0; i < COUNT_OF(SELECTED_ROLES); i++) {
        const TableColumn *column = layout->roles[SELECTED_ROLES[i]];
        bool needs_cast = column && SELECTED_ROLES[i] == ROLE_VERSION && !type_is_integer(column->type);
        if (column)
            columns = arena_printf(arena, "%s, t.%s%s", columns, column->quoted_name, needs_cast ? "::bigint" : "");
    }
    const char *condition = predicate_build_complete_key(arena, layout);
    for (int row = index ? index - 1 : 0; row <= index && row < PQntuples(bounds); row++)
        condition = arena_printf(arena, "%s and t.%s %s %s", condition, layout->columns[0]->quoted_name,
                                 row < index ? ">=" : "<", db_quote_literal(db, arena, PQgetvalue(bounds, row, 0)));
    return arena_printf(arena, "select %s from %s t where %s order by %s, %s", columns, layout->catalog.quoted_name,
                        condition, keys, inspect_build_order(arena, layout));
}

static void merge_report(Arena *arena, HistoryReport *report, const HistoryScan *scan) {
    report->row_count += scan->report.row_count;
    report->invalid_key_count += scan->report.invalid_key_count;
    for (size_t i = 0; i < scan->report.listed_key_count; i++)
        list_key(scan, arena, report, scan->report.listed_keys[i]);
}

bool verify_history(Db *db, Arena *arena, const Config *config, const Layout *layout, size_t limit,
                    HistoryReport *report, Error *error) {
    SCOPED_RESULT bounds = db_query(db, error, SQL_VERIFY_RANGE_BOUNDS, db_number(layout->catalog.oid),
                                    layout->columns[0]->name, db_number(config->writer_count));
    if (!bounds)
        return false;
    size_t scan_count = (size_t)PQntuples(bounds) + 1, started_count = 1;
    HistoryScan *scans = arena_array(arena, HistoryScan, scan_count);
    for (size_t i = 0; i < scan_count; i++)
        scans[i] = (HistoryScan){.layout = layout,
                                 .conninfo = config->conninfo,
                                 .select = build_select(db, arena, layout, bounds, (int)i),
                                 .limit = limit};
    while (started_count < scan_count &&
           thread_start(&scans[started_count].thread, scan_range_on_new_connection, &scans[started_count], error))
        started_count++;
    scan_range(scans, db);
    *report = (HistoryReport){};
    bool ok = started_count == scan_count;
    for (HistoryScan *scan = scans; scan < scans + started_count; scan++) {
        if (scan != scans)
            pthread_join(scan->thread, nullptr);
        if (ok && !scan->has_succeeded)
            *error = scan->error;
        ok &= scan->has_succeeded;
        merge_report(arena, report, scan);
        arena_free(&scan->arena);
    }
    return ok;
}
