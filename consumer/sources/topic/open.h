/* Opens a topic for reading, after checking that the stored offsets still refer to the same log. */
#pragma once

#include "consumer/sources/topic/topic.h"

/* Takes a client, and loads the stored offsets. Call topic_close also after a failure. */
[[nodiscard]] bool topic_open(TopicReader *reader, Error *error);
[[nodiscard]] bool topic_start_fetching(TopicReader *reader, Error *error);
/* With `may_reuse_client`, leaves the client open for the next turn of any dimension. */
void topic_close(TopicReader *reader, bool may_reuse_client);
/* Sets an ERROR_FATAL and returns false. `evidence` completes the sentence "partition N ...". */
bool topic_report_recreated(const TopicReader *reader, int32_t partition, const char *evidence, Error *error);
