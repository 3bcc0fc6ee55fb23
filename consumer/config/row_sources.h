/* Reads the settings that only files and queries have: field layouts, `file_date` and `odbc`. */
#pragma once

#include "consumer/config/dimension_builder.h"

OptionParser read_csv_header, read_csv_fields;     /* CsvOptions */
OptionParser read_fixed_width;                     /* FixedWidthLayout */
OptionParser read_file_date, read_odbc_connection; /* const char * */

/* Sets the members that derive from these settings, and reports those that conflict. */
void finish_row_source(Loader *loader, DimensionBuilder *builder);
