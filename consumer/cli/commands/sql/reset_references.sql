select conrelid::regclass, conname from pg_constraint
where contype = 'f' and confrelid = $1::regclass and conrelid <> confrelid order by 1, 2
