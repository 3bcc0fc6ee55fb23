select "offset" from tidemark.state_rejects where (dimension_id, topic) = ($1, $2) and not has_missing_value order by 1
