-- An integer variable has columns of its own, so that the types of the view's existing columns do not change.
alter table tidemark.state_variables
  add integer_field text, -- NULL for a date variable
  add integer_value bigint,
  add integer_saved_value bigint,
  add integer_start_value bigint;

create or replace view tidemark.variables as
select d.name as dimension, v.name, v.value, v.saved_value, v.start_value,
       v.integer_value, v.integer_saved_value, v.integer_start_value
from tidemark.state_variables v join tidemark.state_dimensions d on d.id = v.dimension_id;

-- A source transaction that starts after `read_at` takes values above `value`.
create table tidemark.state_variable_checkpoints (
  dimension_id integer not null,
  name text not null,
  value bigint not null,
  read_at timestamptz not null,
  primary key (dimension_id, name, value),
  foreign key (dimension_id, name) references tidemark.state_variables on delete cascade
);

