-- Returns the schema of table $2: $1 if it is set, else the schema in which the search path finds the table, else the
-- one in which it would be created.
select coalesce($1::text,
                (select n.nspname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
                 where c.oid = to_regclass(quote_ident($2)) and n.nspname <> 'tidemark'),
                (select s::text from unnest(current_schemas(false)) s where s <> 'tidemark' limit 1),
                'public')
