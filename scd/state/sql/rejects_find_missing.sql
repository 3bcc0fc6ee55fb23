select requested_id from unnest($2::bigint[]) requested_id
where not exists (select from tidemark.rejects
                  where id = requested_id and dimension in (select json_array_elements_text($1::json)))
limit 1
