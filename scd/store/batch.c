#include "scd/store/batch.h"

#include "base/core/text.h"

static Bytes copy_bytes(Arena *arena, Bytes bytes) {
    return bytes.data ? (Bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size} : bytes;
}

Message message_copy(Arena *arena, const Message *message) {
    Message copy = *message;
    copy.key = copy_bytes(arena, message->key);
    copy.value = copy_bytes(arena, message->value);
    if (!message->header_count)
        return copy;
    Header *headers = arena_array(arena, Header, message->header_count);
    for (size_t i = 0; i < message->header_count; i++) {
        const Header *header = &message->headers[i];
        headers[i] =
            (Header){arena_strndup(arena, header->name, strlen(header->name)), copy_bytes(arena, header->value)};
    }
    copy.headers = headers;
    return copy;
}

/* An error message may quote invalid text, or be truncated inside a UTF-8 character. */
static const char *copy_sanitized_text(Arena *arena, const char *text) {
    Buffer sanitized = {};
    text_sanitize_utf8(&sanitized, (const uint8_t *)text, strlen(text));
    const char *copy = arena_strndup(arena, sanitized.data, sanitized.size);
    buffer_free(&sanitized);
    return copy;
}

Reject *batch_add_reject(Batch *batch, const Message *message, const Error *cause, bool has_missing_value,
                         int64_t event_digest) {
    Reject reject = {*message,
                     copy_sanitized_text(&batch->arena, cause->message),
                     copy_sanitized_text(&batch->arena, cause->hint),
                     has_missing_value,
                     event_digest,
                     0};
    arena_append(&batch->arena, batch->rejects, batch->reject_count, reject);
    return &batch->rejects[batch->reject_count - 1];
}

void batch_clear(Batch *batch) {
    arena_reset(&batch->arena);
    batch->events.size = 0;
    *batch = (Batch){.arena = batch->arena, .events = batch->events};
}

void batch_free(Batch *batch) {
    arena_free(&batch->arena);
    buffer_free(&batch->events);
}
