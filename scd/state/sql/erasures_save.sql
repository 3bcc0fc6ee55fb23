with erasure as (
  insert into tidemark.state_erasures (dimension, salt, key_hash, columns, row_count, max_event_time, end_offsets,
                                       versions, surrogate_keys)
  values ($1::text, $2::bytea, $3::bytea, $4::text::jsonb, $5::bigint, $6::bigint, $7::text::jsonb, $8::text::jsonb,
          $9::bigint[])
  returning id
)
insert into tidemark.state_erased_files
select distinct $1, f.digest, erasure.id from tidemark.state_files f, erasure where f.dimension = $1
on conflict do nothing
