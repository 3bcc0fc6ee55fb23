-- $1: the dimension. $2: the key's digest. $3: whether the key is removed. $4: byte strings that reveal the key's data.
-- $5: short ones, which must be whole words. $6: the ending of a message key.
-- A reject without bytes can still be replayed from its source.
with patterns (pattern) as (
  select distinct unnest($4::bytea[])
), candidates as (
  select id, key_digest is not distinct from $2::bigint as has_key, coalesce(key, value) is not null as has_bytes,
         exists (select from patterns
                 where position(pattern in coalesce(r.key, '') || coalesce(r.value, '') || coalesce(r.headers, '')
                                           || convert_to(concat(r.reason, r.hint), 'UTF8')) > 0)
           or array(select encode(unnest($5::bytea[]), 'escape'))
              && regexp_split_to_array(encode(coalesce(r.key, r.value), 'escape'), '[^[:alnum:]]+') is true
           or substr(r.key, length(r.key) - length($6::bytea) + 1) = $6 is true as has_pattern
  from tidemark.state_rejects r where dimension_id = $1::bigint and coalesce(key_digest, $2) = $2
), deleted as (
  delete from tidemark.state_rejects where id in (select id from candidates where has_key and $3::boolean)
  returning id
), redacted as (
  update tidemark.state_rejects
  set key = null, value = null, headers = null, event_digest = case when not $3 then event_digest end,
      reason = 'the message and the reason were erased', hint = 'Load it again from its source, or discard it.'
  where id in (select id from candidates where case when has_key then not $3 else has_pattern end)
  returning id
), runs as (
  update tidemark.state_runs set error = 'erased'
  where dimension_id = $1 and error is not null
    and exists (select from patterns where position(pattern in convert_to(error, 'UTF8')) > 0)
), dimension as (
  update tidemark.state_dimensions set last_error = 'erased'
  where id = $1 and exists (select from patterns where position(pattern in convert_to(last_error, 'UTF8')) > 0)
)
select (select count(*) from deleted), (select count(*) from redacted),
       (select count(*) from candidates where has_bytes and not has_key and not has_pattern)
