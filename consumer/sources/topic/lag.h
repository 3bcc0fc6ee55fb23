/* Publishes how far a dimension has read: its lag in the job's status, and its offsets for the consumer group. */
#pragma once

#include "consumer/sources/topic/topic.h"

void topic_report_lag(TopicReader *reader);
/* Updates `reader->progress` at the end of a turn. Call it after FLUSH_ALL. */
void topic_save_progress(TopicReader *reader);

/* Clears `is_at_end` for the partitions that the last fetch showed to have more messages. A fetch can be filled by a
 * few partitions; if the watermark passed the others, each of their events would be recorded as a correction. */
void topic_detect_backlog(TopicReader *reader);
