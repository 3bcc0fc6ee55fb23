insert into tidemark.state_files
select name, $2, $3, $4, $5, $6, $7, nullif($8::bigint, 0) from tidemark.state_dimensions where id = $1
on conflict (dimension, path, digest) do update
set load_number = excluded.load_number, size = excluded.size, inode = excluded.inode,
    modified_at_ns = excluded.modified_at_ns, next_line = excluded.next_line
