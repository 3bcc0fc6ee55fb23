-- To the watermarks view, a query is one partition that has been read to its end.
with noted as (
  update tidemark.state_dimensions
  set oldest_transaction_start = $2,
      published_watermark = greatest(published_watermark,
                                     (select value from tidemark.state_variables where (dimension_id, name) = ($1, $3)))
  where id = $1
)
insert into tidemark.state_offsets (dimension_id, topic, partition, writer, next_offset, watermark, at_end)
select $1, 'query', 0, 0, 0, value, true from tidemark.state_variables where (dimension_id, name) = ($1, $3)
on conflict (dimension_id, topic, partition, writer) do update set watermark = excluded.watermark
