/* Selects the lines of a file that earlier runs rejected and that are retried.
 *
 * A dated row is inserted into the history by its time. An undated row would overwrite the rows after it, so it is
 * retried only if no later line of its key was loaded. To know that, rejected_lines_scan_row must see every row. */
#pragma once

#include "consumer/pipeline/ingest.h"

typedef struct RejectedLines RejectedLines;

[[nodiscard]] RejectedLines *rejected_lines_open(Ingestor *ingestor, const char *stream, Error *error);
/* Accepts nullptr. */
void rejected_lines_close(RejectedLines *rejected_lines);

void rejected_lines_scan_row(RejectedLines *rejected_lines, int64_t line, const Change *change);
bool rejected_lines_should_retry(RejectedLines *rejected_lines, int64_t line, const Change *change);
