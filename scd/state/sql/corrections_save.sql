insert into tidemark.state_corrections (dimension_id, key, valid_from, valid_to, new_scd_key, old_scd_key, key_hash)
select $1::integer, unnest($2::text[])::jsonb, unnest($3::timestamptz[]), unnest($4::timestamptz[]),
       unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::bigint[])
