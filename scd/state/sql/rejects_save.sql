-- Every writer stores the reject of a message that none can load, so it is stored before any writer commits a later
-- offset.
with given (partition, "offset", sent_at, key, value, headers, reason, hint, has_missing_value, event_digest,
            key_digest) as (
  select unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::timestamptz[]), unnest($6::bytea[]), unnest($7::bytea[]),
         unnest($8::bytea[]), unnest($9::text[]), nullif(unnest($10::text[]), ''), unnest($11::bigint[]) = 1,
         nullif(unnest($12::bigint[]), 0), nullif(unnest($13::bigint[]), 0)
), stored as (
  insert into tidemark.state_rejects (dimension_id, topic, partition, "offset", sent_at, key, value, headers, reason,
                                      hint, has_missing_value, event_digest, key_digest)
  select $1::bigint, $2::text, * from given
  on conflict do nothing
  returning has_missing_value
), completed as (
  -- Format 1 stored no digest.
  update tidemark.state_rejects r set event_digest = g.event_digest from given g
  where (r.dimension_id, r.topic, r.partition, r."offset") = ($1, $2, g.partition, g."offset")
    and r.event_digest is null and g.event_digest is not null
)
select count(*) filter (where not has_missing_value), count(*) filter (where has_missing_value) from stored
