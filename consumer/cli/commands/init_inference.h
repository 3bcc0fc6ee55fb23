/* Infers settings from a sample's field names and values. The resulting strings live as long as the sample. */
#pragma once

#include "consumer/sources/sample.h"

typedef struct {
    const char **key;
    size_t key_count;
    const char *key_reason;
    bool is_key_arbitrary; /* no name suggests one */

    const char *deleted_field;
    const char *deleted_test; /* as YAML: "in: [D]" or "is_null: false" */

    const char *date_field; /* nullptr if no field qualifies */
    const char *date_unit, *date_format;
    const char *date_warning; /* why `date_field` needs the user's review, or nullptr */
    const char *file_date;    /* or nullptr */
} InferredConfig;

/* Keeps a key that is set already. `subject` is the source's own name, such as "customers". */
void infer_key(InferredConfig *inferred, Sample *sample, const char *subject);
void infer_deleted_when(InferredConfig *inferred, Sample *sample);
/* Call after infer_deleted_when, since a delete needs no date. */
void infer_updated_at(InferredConfig *inferred, Sample *sample);

/* For a glob whose rows have no date. Call after infer_updated_at. */
void infer_file_date(InferredConfig *inferred, Sample *sample);
