-- A subscription whose child has not run for a week is deleted, so that the queue is bounded. That child checks every
-- row when it next runs.
with subscription as (
  select l.id, coalesce((select created_at from tidemark.state_lookup_changes where lookup_id = l.id
                         order by id limit 1) < now() - interval '7 days', false) as is_expired
  from tidemark.state_lookups l where parent = $1::text for key share of l
), expired as (
  delete from tidemark.state_lookups where id in (select id from subscription where is_expired)
)
insert into tidemark.state_lookup_changes (lookup_id, parent_id, key_count, packed_keys)
select id, $2::bigint, $3::bigint, $4::bytea from subscription where not is_expired
