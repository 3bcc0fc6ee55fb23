select partition, writer, next_offset, coalesce(last_offset, -1), last_digest, at_end, tidemark.micros(max_event_time)
from tidemark.state_offsets where (dimension_id, topic) = ($1, $2) order by partition, next_offset desc
