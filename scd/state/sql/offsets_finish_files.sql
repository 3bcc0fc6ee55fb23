-- A partly loaded file that was then replaced or removed must not block the lowest watermark forever.
with unfinished as (
  delete from tidemark.state_offsets
  where dimension_id = $1 and topic in (
    select topic from tidemark.state_offsets where dimension_id = $1 and not at_end and topic ~ '#[0-9a-f]{32}$')
)
-- Files need not be sorted by date, so the watermark is published only when all are loaded.
update tidemark.state_dimensions
set published_watermark = greatest(published_watermark,
                                   (select max(watermark) from tidemark.state_offsets where dimension_id = $1))
where id = $1
