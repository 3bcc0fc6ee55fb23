#include "scd/fold/side_records.h"

#include <assert.h>

/* Returns the record at exactly `time`, or NULL. */
static const SideRecord *find_record(const SideRecord *records, size_t count, Instant time) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (records[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && records[low].time == time ? &records[low] : nullptr;
}

/* Returns the time of the entry that `version` implies; INSTANT_NONE if there is none, or the checkpoint covers it. */
static Instant get_implied_time(const FoldState *fold, const Version *version) {
    const Checkpoint *checkpoint = &fold->checkpoint;
    if (checkpoint->is_inherited && fold->options->is_versioned && version->start <= checkpoint->version.start)
        return INSTANT_NONE;
    Instant time = version_get_event_time(fold->options, version);
    return time < checkpoint->min_event_time ? INSTANT_NONE : time;
}

void side_records_reconstruct_entries(FoldState *fold) {
    const KeyHistory *history = fold->history;
    assert(history->is_complete && !fold->entry_count);
    for (const Version *row = history->rows; row < history->rows + history->row_count; row++) {
        Instant time = get_implied_time(fold, row);
        if (time != INSTANT_NONE && !find_record(history->side_records, history->side_record_count, time))
            fold_state_add_entry(fold, (HistoryEvent){.kind = HISTORY_UPSERT, .time = time, .values = row->values});
    }
    for (const SideRecord *record = history->side_records; record < history->side_records + history->side_record_count;
         record++)
        for (size_t i = 0; i < record->count && record->time >= fold->checkpoint.min_event_time; i++)
            fold_state_add_entry(fold, record->entries[i]);
    fold_state_sort_entries(fold);
}

static bool has_same_tracked_values(const FoldState *fold, const HistoryEvent *entry, const Version *version) {
    const FoldOptions *options = fold->options;
    if (!version->values)
        return digest_equal(version->tracked_digest,
                            compute_tracked_digest(options, entry->values, fold->context->scratch));
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (options->columns[i].behavior == BEHAVIOR_TRACK && !value_is_unresolved(entry->values[i]) &&
            !value_equal(options->columns[i].type, entry->values[i], version->values[i]))
            return false;
    return true;
}

/* Returns the version to which the entry's stored form can refer for its tracked values, or NULL. Only a fold that
 * includes the entry can change which version is in force at its time, provided that boundaries follow time. They do
 * not near a change of the UTC offset, or up to the cutover. */
static const Version *find_base_version(const FoldState *fold, const HistoryEvent *entry) {
    const FoldOptions *options = fold->options;
    if (entry->kind != HISTORY_UPSERT || !options->is_versioned ||
        zone_is_near_transition(options->zone, entry->time) ||
        boundary_is_within_cutover(options, boundary_from_instant(options, entry->time)))
        return nullptr;
    const Version *version =
        versions_find_in_force(options, fold->timeline.versions, fold->timeline.count, entry->time);
    return version && has_same_tracked_values(fold, entry, version) ? version : nullptr;
}

static void add_change(const FoldState *fold, FoldResult *result, SideRecordAction action, SideRecord record) {
    for (HistoryEvent *entry = (HistoryEvent *)record.entries;
         action != SIDE_RECORD_REMOVE && entry < record.entries + record.count; entry++)
        entry->base = find_base_version(fold, entry);
    arena_append(fold->context->arena, result->side_records, result->side_record_count,
                 (SideRecordChange){action, record});
}

static bool is_record_unchanged(const FoldState *fold, const SideRecord *stored, const SideRecord *record) {
    if (stored->count != record->count || stored->is_stale)
        return false;
    for (size_t i = 0; i < record->count; i++) {
        const HistoryEvent *entry = &record->entries[i], *stored_entry = &stored->entries[i];
        bool is_stored_entry = !entry->event && entry->values == stored_entry->values &&
                               entry->row_values == stored_entry->row_values && entry->kind == stored_entry->kind;
        if (!is_stored_entry || (stored_entry->base && !find_base_version(fold, entry)))
            return false;
    }
    return true;
}

/* Ensures that `record` is stored. `is_retained` has a flag for each stored record, so that the others are removed. */
static void retain_record(const FoldState *fold, FoldResult *result, SideRecord record, bool *is_retained) {
    const KeyHistory *history = fold->history;
    const SideRecord *stored = find_record(history->side_records, history->side_record_count, record.time);
    if (stored)
        is_retained[stored - history->side_records] = true;
    if (stored && is_record_unchanged(fold, stored, &record))
        return;
    /* Several rows can need the same empty record. */
    for (size_t i = 0; !record.count && i < result->side_record_count; i++)
        if (result->side_records[i].record.time == record.time)
            return;
    add_change(fold, result, stored ? SIDE_RECORD_REPLACE : SIDE_RECORD_ADD, record);
}

/* The first row of a latest state or a window implies an entry that is not in `fold->entries`. Returns its time, or
 * INSTANT_NONE. */
static Instant get_leading_entry_time(const FoldState *fold) {
    const KeyHistory *history = fold->history;
    if (history->is_window)
        return version_get_event_time(fold->options, history->rows);
    return !history->is_complete && history->row_count ? get_implied_time(fold, history_get_last_row(history))
                                                       : INSTANT_NONE;
}

/* Stores the leading entry as a side record if the fold has changed the time or the values that its row implies. */
static void preserve_leading_entry(const FoldState *fold, FoldResult *result, Instant time, bool is_time_implied) {
    const Version *stored_row = fold->history->rows;
    if (time == INSTANT_NONE || (is_time_implied && has_same_source_values(fold->options, stored_row->values,
                                                                           fold->timeline.versions[0].values)))
        return;
    HistoryEvent entry = {.kind = HISTORY_UPSERT, .time = time, .values = stored_row->values};
    add_change(
        fold, result, SIDE_RECORD_ADD_IF_ABSENT,
        (SideRecord){.time = time, .entries = arena_copy(fold->context->arena, &entry, sizeof entry), .count = 1});
}

/* How the rows relate to the entries of one instant. */
typedef enum : uint8_t {
    COVERAGE_NONE,     /* no row implies an entry at this instant */
    COVERAGE_EXACT,    /* one row implies exactly these entries, so no side record is needed */
    COVERAGE_MISMATCH, /* the rows imply other entries */
} RowCoverage;

/* `fold->entries`, grouped by instant. */
typedef struct {
    SideRecord *records;
    RowCoverage *coverage; /* one for each record */
    size_t count;
} EntryGroups;

static EntryGroups group_entries(const FoldState *fold) {
    Arena *arena = fold->context->arena;
    EntryGroups groups = {.records = arena_alloc(arena, fold->entry_count * sizeof(SideRecord)),
                          .coverage = arena_alloc(arena, fold->entry_count * sizeof(RowCoverage))};
    for (const HistoryEvent *entry = fold->entries; entry < fold->entries + fold->entry_count; entry++) {
        assert(!groups.count || groups.records[groups.count - 1].time <= entry->time);
        if (!groups.count || groups.records[groups.count - 1].time != entry->time) {
            groups.coverage[groups.count] = COVERAGE_NONE;
            groups.records[groups.count++] = (SideRecord){.time = entry->time, .entries = entry};
        }
        groups.records[groups.count - 1].count++;
    }
    return groups;
}

static bool is_record_implied(const FoldOptions *options, const SideRecord *record, const Version *version) {
    const HistoryEvent *entry = record->entries;
    return record->count == 1 && entry->kind == HISTORY_UPSERT && !entry->delay && !entry->row_values &&
           has_same_source_values(options, entry->values, version->values);
}

bool side_records_derive_changes(const FoldState *fold, FoldResult *result) {
    const KeyHistory *history = fold->history;
    const Timeline *timeline = &fold->timeline;
    EntryGroups groups = group_entries(fold);
    bool *is_retained = arena_array(fold->context->arena, bool, history->side_record_count);
    Instant leading_time = get_leading_entry_time(fold);
    /* A window's first row opened before the window, and the fold cannot move its start. */
    bool is_leading_time_implied = history->is_window;

    for (const Version *version = timeline->versions; version < timeline->versions + timeline->count; version++) {
        Instant time = get_implied_time(fold, version);
        const SideRecord *record = find_record(groups.records, groups.count, time);
        if (record) {
            RowCoverage *coverage = &groups.coverage[record - groups.records];
            bool is_exact = *coverage == COVERAGE_NONE && is_record_implied(fold->options, record, version);
            *coverage = is_exact ? COVERAGE_EXACT : COVERAGE_MISMATCH;
        } else if (version == timeline->versions && time == leading_time) {
            is_leading_time_implied = true;
        } else if (time != INSTANT_NONE) {
            /* The row implies an entry that does not exist; an empty record overrides that. */
            if (!history->is_complete)
                return false;
            retain_record(fold, result, (SideRecord){.time = time}, is_retained);
            result->history.requires_full_history |= time >= fold->metadata.max_event_time;
        }
    }
    preserve_leading_entry(fold, result, leading_time, is_leading_time_implied);
    for (size_t i = 0; i < groups.count; i++)
        if (groups.coverage[i] != COVERAGE_EXACT)
            retain_record(fold, result, groups.records[i], is_retained);
    for (size_t i = 0; i < history->side_record_count; i++)
        if (!is_retained[i])
            add_change(fold, result, SIDE_RECORD_REMOVE, history->side_records[i]);
    return true;
}
