select f.path, f.digest, f.load_number, f.size, f.inode, f.modified_at_ns, f.next_line,
       f.path || '#' || f.digest in (select topic from tidemark.state_rejects where dimension_id = $1 and not has_missing_value)
from tidemark.state_files f
where f.dimension = (select name from tidemark.state_dimensions where id = $1) order by f.load_number
