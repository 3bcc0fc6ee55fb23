-- Only a run that succeeded saves its variables.
with saved as (
  update tidemark.state_variables
  set saved_value = coalesce(value, saved_value), integer_saved_value = coalesce(integer_value, integer_saved_value)
  where dimension_id = $1 and $3 = 'succeeded'
)
update tidemark.state_runs
set ended_at = clock_timestamp(), outcome = $3, error = $4,
    end_values = (select jsonb_object_agg(name, coalesce(to_jsonb(integer_value), to_jsonb(value)))
                  from tidemark.state_variables where dimension_id = $1)
where id = $2
