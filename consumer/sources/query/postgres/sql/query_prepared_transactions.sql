-- The server keeps when these were prepared, but not when they began.
select array_agg(transaction::text) from pg_prepared_xacts
where database = current_database() and coalesce(transaction::text = any($1::text[]), true)
