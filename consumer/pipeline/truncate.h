/* Handles a source table's TRUNCATE. The truncation is stored, and from then on the fold applies it to every key. The
 * result is therefore independent of the progress of other partitions, and processing it twice is harmless. */
#pragma once

#include "consumer/pipeline/ingest.h"

/* Replaces the session's layout, and adds an EVENT_REBUILD for every key of the table. */
[[nodiscard]] bool ingest_truncate(Ingestor *ingestor, const Message *message, const Change *change, Error *error);
