/* A few decoded rows of a source, from which `check` and `init` learn its fields. See source_read_sample. */
#pragma once

#include "consumer/config/config.h"
#include "consumer/pipeline/metadata.h"
#include "scd/table/plan.h"

constexpr size_t MAX_SAMPLE_ROWS = 1000;
constexpr size_t MAX_SAMPLE_BYTES = 16 << 20;

/* The Sample borrows both configs. */
typedef struct {
    const Config *config;
    const DimensionConfig *dimension;
    bool prefers_newest;    /* sample the end of a topic instead of its start */
    bool needs_only_schema; /* a source that can describe its fields without reading a row reads none */
} SampleRequest;

typedef struct {
    Change row; /* always has a `row_schema` */
    Change key; /* the message key; its `row_schema` is nullptr if there is none */
} SampleRow;

typedef struct {
    SampleRequest request;
    Arena arena;
    SourceSchemas
        schemas;     /* of the first row, or the first JSON object with all fields; nullptr members if there is none */
    SampleRow *rows; /* those with that schema */
    size_t row_count;
    size_t unreadable_count;
    Error first_read_error;
    size_t invalid_value_count; /* in `rows`, where they are NULL */
    const char *first_invalid_cause;
    bool has_omitted_fields; /* some JSON object lacks a field that another has */

    /* These own the schemas. */
    Registry *registry;
    Decoder *decoder;
    MetadataAppender metadata;
    FileReader *file;
} Sample;

/* Copies the row's values, unless `record_types` excludes it or its schema is another than `schemas.row`. */
void sample_add_row(Sample *sample, SampleRow row);
void sample_add_read_error(Sample *sample, const Error *cause);
/* Accepts a zero-initialized sample. */
void sample_free(Sample *sample);
