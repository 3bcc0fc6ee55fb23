update tidemark.state_erasures e
set columns = (select jsonb_agg(case when name = $2 then $3 else name end order by ordinal)
               from jsonb_array_elements_text(e.columns) with ordinality c (name, ordinal)),
    versions = jsonb_set(versions, '{columns}', (
      select coalesce(jsonb_agg(case when name = $2 then $3 else name end order by ordinal), '[]')
      from jsonb_array_elements_text(e.versions -> 'columns') with ordinality c (name, ordinal)))
where dimension = $1
