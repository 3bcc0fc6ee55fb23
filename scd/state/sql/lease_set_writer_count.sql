-- Sets the writer count of dimension $1 to $2, which is safe only while all writers are at the same offsets.
with level as (
  update tidemark.state_dimensions d set writers = $2
  where id = $1 and writers <> $2 and not exists (
    select from tidemark.state_offsets where dimension_id = $1 group by topic, partition
    -- A query has a single row, at offset 0.
    having min(next_offset) <> max(next_offset) or count(*) <> d.writers and max(next_offset) > 0)
  returning id
), offsets as (
  insert into tidemark.state_offsets
  select $1, topic, partition, w, min(next_offset), min(last_offset), min(last_digest), max(watermark), bool_and(at_end),
         max(max_event_time)
  from tidemark.state_offsets, level, generate_series(0, $2 - 1) w
  where dimension_id = level.id group by topic, partition, w
  on conflict (dimension_id, topic, partition, writer) do update set watermark = excluded.watermark
)
delete from tidemark.state_offsets using level where dimension_id = level.id and writer >= $2
