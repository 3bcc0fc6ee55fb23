-- Returns the id of the current subtransaction, for which PostgreSQL has no function. Rows written in it have that
-- xmin.
insert into tidemark.state_writers (dimension_id, writer) values ($1, $2)
on conflict (dimension_id, writer) do update set writer = excluded.writer
returning xmin
