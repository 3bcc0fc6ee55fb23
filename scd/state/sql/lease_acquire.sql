-- A crash or a failover empties state_claims.
with taken as (
  update tidemark.state_dimensions
  set epoch = epoch + 1, owner = $2,
      needs_surrogate_gap = needs_surrogate_gap
        or settings is not null and not exists (select from tidemark.state_claims where dimension_id = $1)
  where id = $1 returning id, owner
)
insert into tidemark.state_claims select id, owner from taken
on conflict (dimension_id) do update set owner = excluded.owner
