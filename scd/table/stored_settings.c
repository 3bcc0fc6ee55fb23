#include "scd/table/stored_settings.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/core/scanner.h"

static json_t *encode_time(Instant time) {
    return time == INSTANT_NONE ? json_null() : json_string(instant_format(time).text);
}

static json_t *encode_lower_case(const char *text) {
    if (!text)
        return json_null();
    Buffer lower = {};
    for (; *text; text++)
        buffer_add_byte(&lower, (uint8_t)ascii_to_lower(*text));
    json_t *json = json_string(buffer_get_cstring(&lower));
    buffer_free(&lower);
    return json;
}

static json_t *encode_key_types(const FoldOptions *options) {
    json_t *types = json_array();
    for (size_t i = 0; i < options->key_column_count; i++)
        json_array_append_new(types, json_string(type_is_integer(options->columns[i].type)
                                                     ? "integer"
                                                     : type_get_name(options->columns[i].type)));
    return types;
}

#define MASK_SECRET_SETTING "mask_secret_fingerprint"

static json_t *encode_secret_fingerprint(const TableSpec *spec) {
    constexpr size_t FINGERPRINT_LENGTH = 16;
    if (!spec->mask_secret)
        return json_null();
    Arena arena = {};
    Masker *masker = masker_new(spec->mask_secret);
    Value hash = masker_apply(masker, &arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(MASK_SECRET_SETTING));
    json_t *json = json_stringn((const char *)hash.data, FINGERPRINT_LENGTH);
    masker_free(masker);
    arena_free(&arena);
    return json;
}

static ShortString get_role_setting(Role role) {
    ShortString name;
    snprintf(name.text, sizeof name.text, "history.%s", ROLE_NAMES[role]);
    return name;
}

static json_t *encode_settings(const Layout *layout) {
    static const char *const WRITE_STRATEGIES[] = {[WRITES_INSERT_ONLY] = "insert", [WRITES_UPDATE_ONLY] = "update"};
    const TableSpec *spec = layout->spec;
    const HistorySpec *history = &spec->history;
    json_t *settings =
        json_pack("{ss so si ss ss? so}", "order",
                  spec->is_from_log        ? "log"
                  : spec->updated_at       ? "updated_at"
                  : spec->is_dated_by_file ? "file_date"
                                           : "arrival",
                  "updated_at", encode_lower_case(spec->is_from_log ? nullptr : spec->updated_at), "type",
                  spec->scd_type, "effective", spec->uses_load_clock ? "load" : "event", "only",
                  WRITE_STRATEGIES[spec->write_strategy], "key_types", encode_key_types(&layout->fold_options));
    json_object_set_new(settings, "key_expression_hash",
                        spec->key_expression_hash ? json_sprintf("%016" PRIx64, spec->key_expression_hash)
                                                  : json_null());
    json_object_set_new(settings, MASK_SECRET_SETTING, encode_secret_fingerprint(spec));
    for (Role role = 0; role < READABLE_ROLE_COUNT; role++)
        json_object_set_new(settings, get_role_setting(role).text, json_pack("s?", history->names[role]));
    json_object_update_new(settings,
                           json_pack("{s[ss] so so si ss sI sI ss}", "history.current_values",
                                     history->current_values[1], history->current_values[0], "history.open_end",
                                     encode_time(history->open_end), "history.first_start",
                                     encode_time(history->first_start), "history.first_version", history->first_version,
                                     "history.ends", history->has_inclusive_ends ? "inclusive" : "half-open",
                                     "history.key_multiplier", (json_int_t)history->key_multiplier, "history.precision",
                                     (json_int_t)layout->fold_options.precision_us, "history.timezone",
                                     layout->fold_options.zone ? history->zone_name : "UTC"));
    json_object_set_new(settings, "history.deleted_values",
                        history->names[ROLE_DELETED]
                            ? json_pack("[ss]", history->deleted_values[1], history->deleted_values[0])
                            : json_null());
    return settings;
}

static const char *dump_json(Arena *arena, const json_t *json) {
    char *text = json_dumps(json, JSON_ENCODE_ANY);
    const char *copy = arena_printf(arena, "%s", text);
    free(text);
    return copy;
}

const char *settings_to_json(Arena *arena, const Layout *layout) {
    json_t *settings = encode_settings(layout);
    const char *text = dump_json(arena, settings);
    json_decref(settings);
    return text;
}

const char *settings_get_role_name(Arena *arena, const char *settings, Role role) {
    json_t *stored = json_loads(settings, 0, nullptr);
    const char *name = json_string_value(json_object_get(stored, get_role_setting(role).text));
    name = name ? arena_strdup(arena, name) : nullptr;
    json_decref(stored);
    return name;
}

/* Releases `value`. */
static const char *replace_setting(Arena *arena, const char *settings, const char *name, json_t *value) {
    json_t *stored = json_loads(settings, 0, nullptr);
    json_object_set_new(stored, name, value);
    settings = dump_json(arena, stored);
    json_decref(stored);
    return settings;
}

const char *settings_set_role_name(Arena *arena, const char *settings, Role role, const char *name) {
    return replace_setting(arena, settings, get_role_setting(role).text, json_string(name));
}

const char *settings_set_secret(Arena *arena, const char *settings, const TableSpec *spec) {
    return replace_setting(arena, settings, MASK_SECRET_SETTING, encode_secret_fingerprint(spec));
}

bool settings_check_secret(const char *settings, const TableSpec *spec, Error *error) {
    if (!settings || !spec->mask_secret)
        return true;
    json_t *stored = json_loads(settings, 0, nullptr), *fingerprint = encode_secret_fingerprint(spec);
    const json_t *stored_fingerprint = json_object_get(stored, MASK_SECRET_SETTING);
    bool is_changed = json_is_string(stored_fingerprint) && !json_equal(stored_fingerprint, fingerprint);
    json_decref(fingerprint);
    json_decref(stored);
    if (!is_changed)
        return true;
    error_set(error, ERROR_FATAL, "`mask_secret` differs from the secret with which the history was masked");
    return fail_with_hint(error, "Restore it. No stored value would match its new hash, so to change the secret, run "
                                 "`tidemark reset` and load the history again.");
}

static bool is_role_name(const char *setting) {
    for (Role role = 0; role < READABLE_ROLE_COUNT; role++)
        if (strcmp(setting, get_role_setting(role).text) == 0)
            return true;
    return false;
}

bool settings_add_hint(Error *error, bool can_migrate) {
    return fail_with_hint(error,
                          "Restore the setting%s. Or run `tidemark reset --keep-rows` to keep the existing rows "
                          "and continue with the new settings, or `tidemark reset` to load the history again.",
                          can_migrate ? ", or run `tidemark migrate` to adopt it from now on"
                                      : "; `tidemark migrate` adopts only policies and column names");
}

bool settings_check(Arena *scratch, const Layout *layout, bool *is_new_source, bool *is_incomplete, Error *error) {
    *is_new_source = layout->state.settings && layout->spec->is_from_topic && !layout->state.has_streamed;
    *is_incomplete = false;
    if (!layout->state.settings)
        return true;
    json_t *stored = json_loads(layout->state.settings, 0, nullptr), *configured = encode_settings(layout), *value;
    const char *name;
    bool ok = settings_check_secret(layout->state.settings, layout->spec, error);
    json_object_foreach(configured, name, value) {
        const json_t *stored_value = json_object_get(stored, name);
        /* A backfill and the stream after it may be ordered differently, and have fields of other types. */
        bool may_differ = *is_new_source && (strcmp(name, "order") == 0 || strcmp(name, "updated_at") == 0 ||
                                             strcmp(name, "key_expression_hash") == 0);
        /* settings_check_columns has compared the masks, so the first may have been added, or the last retired. */
        if (strcmp(name, MASK_SECRET_SETTING) == 0 && !json_equal(stored_value, value))
            stored_value = nullptr;
        *is_incomplete |= !stored_value;
        if (!ok || !stored_value || may_differ || json_equal(stored_value, value))
            continue;

        error_set(error, ERROR_FATAL, "the history was stored with `%s: %s`, but now it is %s", name,
                  dump_json(scratch, stored_value), dump_json(scratch, value));
        ok = settings_add_hint(error, is_role_name(name) && json_is_string(stored_value) && json_is_string(value));
    }
    json_decref(stored);
    json_decref(configured);
    return ok;
}
