/* Splits a message's key or value into its schema id and its Avro datum. */
#pragma once

#include "codecs/decoder.h"

typedef struct {
    SchemaId id;
    Bytes datum;
} Frame;

/* `message` provides the headers, and is nullptr if they do not apply. Fails with ERROR_RECORD; pass nullptr as `error`
 * to skip the diagnosis. `frame` borrows from `data`. */
[[nodiscard]] bool framing_split(Framing framing, Bytes data, const Message *message, bool is_key, Frame *frame,
                                 Error *error);
/* Returns the value of the last header called `name`. `data` is nullptr if there is none. */
Bytes message_find_header(const Message *message, const char *name);
