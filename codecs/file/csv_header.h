/* Detects the header row and the delimiter of a delimited file. Title lines may precede the header. */
#pragma once

#include "codecs/file/csv_row.h"
#include "codecs/file/file_reader.h"

/* Leaves the header in `splitter->row` with its names trimmed, and sets the splitter's dialect. Sets `line` to the
 * header's line number. Fails with ERROR_FATAL. */
[[nodiscard]] bool csv_find_header(CsvSplitter *splitter, const CsvOptions *options, Arena *arena, int64_t *line,
                                   Error *error);

/* For a file with configured field names. Sets the splitter's dialect, with the configured delimiter or else the one
 * that gives a row that many fields. Fails with ERROR_FATAL. */
[[nodiscard]] bool csv_find_dialect(CsvSplitter *splitter, const CsvOptions *options, Error *error);
