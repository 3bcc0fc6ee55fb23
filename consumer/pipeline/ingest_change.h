/* Turns a decoded insert, update or delete into an event, and routes it. */
#pragma once

#include "consumer/pipeline/ingest.h"
#include "consumer/pipeline/message_key.h"

/* `binding` is nullptr if the change has no row. Pass an ERROR_RECORD to ingest_finish_record, which rejects it. */
[[nodiscard]] bool ingest_change(Ingestor *ingestor, const Message *message, const Change *change,
                                 const SchemaBinding *binding, const MessageKey *key, Error *error);
