-- $2: the key. $3: its hash, which selects a 64-bit word of a Bloom filter. $4: its bits in that word.
-- An array's remaining elements keep their positions, from which the view derives the ids.
with corrections as (
  delete from tidemark.state_corrections
  where dimension_id = $1 and case when key_hash <> $3::bigint then false else key = $2::text::jsonb end
), members as materialized (
  select id, case when ('x' || encode(substr(key_filter, ($3 % (length(key_filter) / 8) * 8 + 1)::integer, 8), 'hex'))
                       ::bit(64)::bigint & $4::bigint <> $4
                  then null else array_position(keys, $2) end as ordinal
  from tidemark.state_new_members where dimension_id = $1
)
update tidemark.state_new_members m
set keys[ordinal] = null, valid_from[ordinal] = null, valid_to[ordinal] = null, surrogate_keys[ordinal] = null
from members where m.id = members.id and ordinal is not null
