/* Reads the `dimensions` list, and the keys of a dimension that have no module of their own. */
#pragma once

#include "consumer/config/loader.h"

/* Reads a date with the zone and date format of `parse_options`. If the value contains a $$ parameter, expects
 * PowerCenter's date format or ISO 8601 instead. */
void read_date(Loader *loader, const char *name, const Node *node, const ParseOptions *parse_options, Instant *instant);

OptionParser read_dimensions;                                     /* Config */
OptionParser read_topics, read_query;                             /* DimensionConfig */
OptionParser read_date_format, read_encoding;                     /* const char * */
OptionParser read_delimiter;                                      /* char */
OptionParser read_epoch_unit;                                     /* int64_t, in units per second */
OptionParser read_key_fields, read_partial_fields, read_timezone; /* TableSpec */
OptionParser read_cutover, read_snapshot, read_record_types;      /* TableSpec */
OptionParser read_missing_field;                                  /* MissingFieldStrategy */
OptionParser read_csv_quote;                                      /* CsvQuote */
OptionParser read_write_strategy;                                 /* WriteStrategy */
OptionParser read_schemas;                                        /* SerdeOptions */
OptionParser read_condition, read_condition_values;               /* Condition */
