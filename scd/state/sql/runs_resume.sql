-- Makes run $2 the dimension's only running run.
with others as (
  update tidemark.state_runs set outcome = 'interrupted' where dimension_id = $1 and outcome = 'running' and id <> $2
), cleared as (
  update tidemark.state_dimensions set last_error = null, last_error_at = null where id = $1 and last_error is not null
)
update tidemark.state_runs set outcome = 'running', ended_at = null where id = $2
