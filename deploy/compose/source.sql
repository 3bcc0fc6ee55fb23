create table employee (
  id bigint generated always as identity primary key,
  name text not null,
  department text not null,
  salary numeric(9, 2) not null,
  phone text
);

create function pick_random_department() returns text language sql
  return (array['Finance', 'Marketing', 'Research', 'Sales', 'Support'])[1 + floor(random() * 5)];

create procedure hire_employee() language sql as $$
  insert into employee (name, department, salary)
  values ('Employee ' || left(md5(random()::text), 4), pick_random_department(), 40000 + 1000 * floor(random() * 30))
$$;

-- Makes one random change: a raise, a transfer, a new phone number, or a delete followed by an insert.
create procedure change_something() language plpgsql as $$
declare
  employee_id bigint := (select id from employee order by random() limit 1);
  random_value float := random();
begin
  if random_value < 0.4 then
    update employee set salary = salary + 500 where id = employee_id;
  elsif random_value < 0.7 then
    update employee set department = pick_random_department() where id = employee_id;
  elsif random_value < 0.9 then
    update employee set phone = '555-01' || (10 + floor(random() * 90)) where id = employee_id;
  else
    delete from employee where id = employee_id;
    call hire_employee();
  end if;
end $$;

do $$ begin for i in 1..20 loop call hire_employee(); end loop; end $$;
