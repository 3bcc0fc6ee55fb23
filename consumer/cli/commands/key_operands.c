#include "consumer/cli/commands/key_operands.h"

const char *key_operands_format(Arena *arena, const Layout *layout, const char *const *key) {
    const char *text = "";
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        text = arena_printf(arena, "%s%s%s%s%s", text, i ? ", " : "", layout->columns[i]->name, key ? "=" : "",
                            key ? key[i] : "");
    return text;
}

[[nodiscard]] static bool mask_operand(Db *db, Arena *arena, const Layout *layout, size_t column, const char **text,
                                       Error *error) {
    if (mask_is_hash(value_from_cstring(*text))) {
        SCOPED_RESULT row = db_query(db, error,
                                     arena_printf(arena, "select from %s where %s = $1 limit 1",
                                                  layout->catalog.quoted_name, layout->columns[column]->quoted_name),
                                     *text);
        if (!row || PQntuples(row))
            return row;
    }
    Value hash = masker_apply(layout->masker, arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(*text));
    *text = arena_strndup(arena, hash.data, (size_t)hash.size);
    return true;
}

const char *const *key_operands_read(Db *db, Arena *arena, const Layout *layout, const Invocation *invocation,
                                     Error *error) {
    size_t count = layout->fold_options.key_column_count;
    if (invocation->argument_count - 1 != count) {
        error_set(error, ERROR_CONFIG, "the key of %s is (%s)", layout->spec->name,
                  key_operands_format(arena, layout, nullptr));
        error_set_hint(error, "Give one value for each of its columns, in that order.");
        return nullptr;
    }
    const char **key = arena_copy(arena, invocation->arguments + 1, count * sizeof *key);
    for (size_t i = 0; i < count; i++)
        if (layout->mapping.columns[i].is_masked && !mask_operand(db, arena, layout, i, &key[i], error))
            return nullptr;
    return key;
}
