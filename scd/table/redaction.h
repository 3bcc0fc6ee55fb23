/* Removes the source's values from an error, so that it can be logged and stored. */
#pragma once

#include "scd/table/layout.h"

/* Keeps the names of the layout's fields and columns, and replaces other quoted text with ***. */
void redact_error(const Layout *layout, Error *error);

/* Leaves only the message's location and timestamp. */
static inline void redact_message(Message *message) {
    *message = (Message){.partition = message->partition, .offset = message->offset, .timestamp = message->timestamp};
}

static inline bool message_is_redacted(const Message *message) {
    return !message->key.data && !message->value.data;
}
