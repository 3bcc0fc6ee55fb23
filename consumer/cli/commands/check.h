/* Private to tidemark check. */
#pragma once

#include "consumer/kafka/client.h"
#include "consumer/sources/sample.h"

typedef struct {
    const Config *config;
    Db *db;            /* nullptr if the warehouse is unreachable */
    KafkaClient kafka; /* closed if Kafka is unreachable */
    bool is_registry_down;
    size_t problem_count;
    bool has_config_error;
} CheckContext;

void check_report_problem(CheckContext *context, const char *subject, const Error *problem);
void check_report_warning(const char *subject, const Error *advice);
/* Prints the types of the expressions, and adds their fields to `sample->schemas.row`. Returns false if that schema is
 * incomplete without them. */
[[nodiscard]] bool check_expressions(CheckContext *context, const DimensionConfig *dimension, Sample *sample);
/* Prints the column mapping, the DDL and index advice. The members of `schemas` may be nullptr. */
void check_dimension_table(CheckContext *context, const DimensionConfig *dimension, SourceSchemas schemas);
