insert into tidemark.state_lookups as l (dimension_id, column_name, parent, child_table, unresolved_key, key_columns)
values ($1, $2, $3, $4, $5, $6)
on conflict (dimension_id, column_name) do update
set parent = excluded.parent, child_table = excluded.child_table, unresolved_key = excluded.unresolved_key,
    key_columns = excluded.key_columns,
    checked_version = case when l.parent = excluded.parent then l.checked_version end
