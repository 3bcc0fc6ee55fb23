with corrections as (
  update tidemark.state_corrections set key = key - $2::text || jsonb_build_object($3::text, key -> $2)
  where dimension_id = $1 and key ? $2
)
update tidemark.state_new_members m
set keys = array(select replace(key, to_json($2) || ': ', to_json($3) || ': ')
                 from unnest(m.keys) with ordinality u (key, ordinal) order by ordinal)
where dimension_id = $1
