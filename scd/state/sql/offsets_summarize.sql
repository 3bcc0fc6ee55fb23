select partition, min(next_offset), max(next_offset), coalesce(max(last_offset), -1),
       (array_agg(last_digest order by last_offset desc nulls last))[1], tidemark.micros(max(watermark))
from tidemark.state_offsets where (dimension_id, topic) = ($1, $2) group by partition
