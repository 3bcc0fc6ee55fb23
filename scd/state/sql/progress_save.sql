-- $2 holds the dimension id, the writer, the run id, the missing value count and the outcome counts. $12 is the
-- watermark to publish.
with offsets as (
  update tidemark.state_offsets o
  set next_offset = greatest(o.next_offset, u.next_offset),
      last_offset = case when u.last_offset > coalesce(o.last_offset, -1) then u.last_offset else o.last_offset end,
      last_digest = case when u.last_offset > coalesce(o.last_offset, -1) then u.last_digest else o.last_digest end,
      watermark = greatest(o.watermark, u.watermark), at_end = u.at_end = 1,
      max_event_time = greatest(o.max_event_time, u.max_event_time)
  from unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[], $8::timestamptz[], $9::timestamptz[])
       u (partition, next_offset, last_offset, last_digest, at_end, watermark, max_event_time)
  where (o.dimension_id, o.topic, o.partition, o.writer) = (($2::bigint[])[1], $1::text, u.partition, $2[2])
), variables as (
  update tidemark.state_variables v
  set value = coalesce(u.value, v.value), integer_value = coalesce(u.integer_value, v.integer_value)
  from unnest($10::text[], $11::timestamptz[], $13::bigint[]) u (name, value, integer_value)
  where (v.dimension_id, v.name) = ($2[1], u.name)
    and (u.value > coalesce(v.value, '-infinity')
         or coalesce(u.integer_value > v.integer_value, u.integer_value is not null))
), published as (
  update tidemark.state_dimensions set published_watermark = $12[1]
  where id = $2[1] and ($12::timestamptz[])[1] > coalesce(published_watermark, '-infinity')
)
update tidemark.state_runs
set missing_value_count = missing_value_count + $2[4], counts = array(select a + b from unnest(counts, $2[5:]) u (a, b))
where id = $2[3]
