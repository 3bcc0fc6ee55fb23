-- Reads the status of dimension $1, whose watermark is the variable $2. Does not read the dimension's table.
select r.outcome, tidemark.micros(r.started_at), tidemark.micros(r.ended_at),
       coalesce(d.last_error, r.error), tidemark.micros(coalesce(d.last_error_at, r.ended_at)),
       (select tidemark.micros(value) from tidemark.state_variables v where (v.dimension_id, name) = (d.id, $2)),
       (select count(*) from tidemark.state_rejects j where j.dimension_id = d.id)
from tidemark.state_dimensions d
left join lateral (select * from tidemark.state_runs where dimension_id = d.id order by id desc limit 1) r on true
where d.id = $1
