-- Keeps the last run that ended, for `tidemark status`.
with old_runs as (
  delete from tidemark.state_runs
  where dimension_id = $1 and ended_at < $2
    and id < (select max(id) from tidemark.state_runs where dimension_id = $1 and ended_at is not null)
)
update tidemark.state_dimensions set prune_cutoff = greatest(prune_cutoff, $2) where id = $1
