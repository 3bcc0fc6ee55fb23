-- Handles replayed rejects that were not loaded: deletes the skipped ones, which have no reason, and updates those that
-- failed again.
with tried as (
  select * from json_to_recordset($2::json) as t (id bigint, reason text, hint text)
), skipped as (
  delete from tidemark.state_rejects r using tried t where r.dimension_id = $1 and r.id = t.id and t.reason is null
)
update tidemark.state_rejects r set reason = t.reason, hint = nullif(t.hint, '')
from tried t where r.dimension_id = $1 and r.id = t.id and t.reason is not null
