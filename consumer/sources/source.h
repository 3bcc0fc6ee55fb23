/* The interface through which `run`, `check` and `init` read a topic, files or a query. */
#pragma once

#include "consumer/pipeline/ingest.h"
#include "consumer/sources/sample.h"

typedef struct {
    const char *name; /* of its records, in the output of `check` */
    /* Feeds the dimension's records to the ingestor: to the end of the source or, for a topic without --once, until the
     * process stops. The caller flushes the writers afterwards. A file or query that is stopped early fails. */
    bool (*load)(Ingestor *ingestor, Error *error);
    /* Adds records to `sample` as `sample->request` specifies. Writes nothing, and does not retry after an outage. */
    bool (*read_sample)(Sample *sample, Error *error);
} Source;

extern const Source TOPIC_SOURCE, FILE_SOURCE, QUERY_SOURCE;

const Source *source_get(SourceKind kind);
/* Calls the source's `read_sample`. Fails if every record is invalid. Call sample_free also after a failure. */
[[nodiscard]] bool source_read_sample(const SampleRequest *request, Sample *sample, Error *error);
