#include "consumer/pipeline/result_fields.h"

constexpr Oid VARCHAR_ARRAY_OID = 1015;

Field *result_describe_fields(Arena *arena, const PGresult *description, const char **sql) {
    Field *fields = arena_array(arena, Field, (size_t)PQnfields(description));
    Buffer expressions = {}, aliases = {};
    bool has_cast = false;
    for (int i = 0; i < PQnfields(description); i++) {
        fields[i] = (Field){.name = arena_strdup(arena, PQfname(description, i)),
                            .type = type_from_postgres(PQftype(description, i), PQfmod(description, i))};
        bool is_unknown = fields[i].type.kind == TYPE_OPAQUE;
        if (is_unknown)
            fields[i].type = (Type){.kind = TYPE_TEXT, .is_array = PQftype(description, i) == VARCHAR_ARRAY_OID};
        buffer_add_text(&expressions, i ? ", " : "");
        /* concat uses the type's output function, as psql does. A cast to text differs for some types. */
        if (is_unknown && !fields[i].type.is_array)
            buffer_printf(&expressions, "case when num_nulls(c%d) = 0 then concat(c%d) end", i, i);
        else
            buffer_printf(&expressions, "c%d%s", i, is_unknown ? "::text[]" : "");
        buffer_printf(&aliases, "%sc%d", i ? ", " : "", i);
        has_cast |= is_unknown;
    }
    if (has_cast)
        *sql = arena_printf(arena, "select %s from (%s) q (%s)", buffer_get_cstring(&expressions), *sql,
                            buffer_get_cstring(&aliases));
    buffer_free(&expressions);
    buffer_free(&aliases);
    return fields;
}
