/* `mask: hmac` replaces a value with the lower-case hex HMAC-SHA-256 of its text. */
#pragma once

#include "base/value/value.h"

constexpr int32_t MASK_LENGTH = 64;

/* One thread may use a Masker at a time. */
typedef struct Masker Masker;

Masker *masker_new(const char *secret);
/* Accepts nullptr. */
void masker_free(Masker *masker);
/* Returns a text value. A value that is not present is returned unchanged, except for a result of mask_mark_applied. */
Value masker_apply(Masker *masker, Arena *arena, Type type, Value value);

/* Wraps a value from a masked column, so that it can stand for the source's value without being masked twice. */
Value mask_mark_applied(Arena *arena, Value stored);
/* Whether `text` has the form of a masked value. */
bool mask_is_hash(Value text);
