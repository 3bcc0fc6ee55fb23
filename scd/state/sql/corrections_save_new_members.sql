insert into tidemark.state_new_members (dimension_id, key_filter, keys, valid_from, valid_to, surrogate_keys)
values ($1::integer, $2::bytea, $3::text[], $4::timestamptz[], $5::timestamptz[], $6::bigint[])
