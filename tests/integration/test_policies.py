"""Dimension types, column policies, column names and update strategies."""

import pytest

from harness.pipeline import WIDE_ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, make_record_schema
from harness.rows import BATCH_SIZES, load_rows, make_change, make_date, make_delete
from harness.tables import read_column_types, read_text_rows

EVENTS = [
    make_change(1, 1, "a", w="p"),
    make_change(1, 2, "a", w="q"),
    make_change(1, 3, "b", w="r"),
    make_change(1, 4, "b", w="s"),
]
POLICY_CASES = {
    "track": ("w", ["a|p", "a|q", "b|r", "b|s"]),
    "overwrite": ("w", ["a|q", "b|s"]),
    "overwrite_all": ("w", ["a|s", "b|s"]),
    "previous": ("w, prev_w", ["a|q|p", "b|s|r"]),
    "hybrid": ("w, prev_w, current_w", ["a|p||s", "a|q|p|s", "b|r|q|s", "b|s|r|s"]),
    "carry": ("w", ["a|p", "b|r"]),
    "fixed": ("w", ["a|p", "b|p"]),
}


@pytest.mark.parametrize("policy", POLICY_CASES)
def test_policy_gives_the_same_rows_for_ordered_and_late_events(create_pipeline, policy):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"w": policy})
    late_rows = [row | {"id": 2} for row in EVENTS]
    load_rows(pipeline, *EVENTS, late_rows[3], late_rows[1])
    load_rows(pipeline, late_rows[0], late_rows[2])
    columns, expected = POLICY_CASES[policy]
    assert read_text_rows(pipeline, f"v, {columns}") == expected * 2


def test_other_columns_applies_to_unlisted_fields(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"v": "track"}, other_columns="ignore")
    load_rows(pipeline, *EVENTS)
    assert "w" not in read_column_types(pipeline)
    assert read_text_rows(pipeline, "v, valid_from") == ["a|2020-01-01", "b|2020-01-03"]


@pytest.mark.parametrize("batch", BATCH_SIZES)
def test_type_3_keeps_several_previous_values_with_late_events(create_pipeline, batch):
    columns = {"v": {"name": "product", "previous": ["old_product", "older_product"]}, "w": {"previous": 2}}
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, type=3, columns=columns)
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    load_rows(pipeline, make_change(1, 1, "a", w="p"), make_change(1, 4, "d", w="p"), make_change(1, 2, "b", w="p"))
    load_rows(pipeline, make_change(1, 3, "c", w="q"))
    selected_columns = "scd_key, product, old_product, older_product, w, prev_w, prev_w_2, updated_at"
    assert read_text_rows(pipeline, selected_columns, "id") == ["1|d|c|b|p|q|p|2020-01-04"]


def test_type_1_keeps_the_latest_state_of_undeleted_keys(create_pipeline):
    pipeline = create_pipeline(type=1)
    load_rows(pipeline, make_change(1, 3, "c"), make_change(2, 1, "a"), make_delete(2, 5))
    load_rows(pipeline, make_change(1, 2, "late"), make_change(2, 4, "before the delete"))
    assert read_text_rows(pipeline, "id, v", "id") == read_text_rows(pipeline, "id, v", "id", "dim_current") == ["1|c"]


def test_late_value_propagates_to_later_partial_updates(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, null_means_unchanged=["w"])
    load_rows(pipeline, make_change(1, 1, "a", w="p"), make_change(1, 3, "b"), make_change(1, 4))
    load_rows(pipeline, make_change(1, 2, "a", w="q"))
    assert read_text_rows(pipeline, "v, w") == ["a|p", "a|q", "b|q", "|q"]


def test_fields_are_renamed_and_selected_by_path(create_pipeline):
    address = make_record_schema("Address", city="string", geo=make_record_schema("Geo", lat="double"))
    columns = {
        "id": {"name": "customer_id"},
        "address": "ignore",
        "address.city": "hybrid",
        "address.geo.lat": {"name": "lat", "type": "numeric(5,2)"},
    }
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="long", address=address, updated_at=TIMESTAMP_TYPE, op="string")
    )
    pipeline.dimension["columns"] = columns
    load_rows(
        pipeline, make_change(1, 1, address={"city": "Oslo", "geo": {"lat": 59.9}}), make_change(1, 2, address=None)
    )
    selected_columns = "customer_id, address_city, prev_address_city, lat"
    assert read_text_rows(pipeline, selected_columns, "valid_from") == ["1|Oslo||59.90", "1||Oslo|"]
    assert "address" not in read_column_types(pipeline)


def test_unknown_field_in_columns_is_reported(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"ww": "overwrite"})
    assert '"ww"' in load_rows(pipeline, *EVENTS)


def test_field_that_collides_with_a_history_column_gets_a_rename_hint(create_pipeline):
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="long", valid_from="string", updated_at=TIMESTAMP_TYPE, op="string")
    )
    assert "{name: source_valid_from}" in load_rows(pipeline, make_change(1, 1, valid_from="x"), expected_status=1)
    pipeline.dimension["columns"] = {"valid_from": {"name": "source_valid_from"}}
    load_rows(pipeline)
    assert read_text_rows(pipeline, "source_valid_from") == ["x"]


def test_special_characters_in_identifiers_are_quoted(create_pipeline):
    special_names = ['a"; drop table x; --', "it's %s $1 $$ \\", "select", "t", "u", "c0", "place", "as_of", "größe"]
    fields = [f"f{index}" for index in range(len(special_names))]
    quoted_names = ['"' + name.replace('"', '""') + '"' for name in special_names]
    columns = {field: {"name": name.replace("$$", "$$$$")} for field, name in zip(fields, quoted_names, strict=True)}
    columns |= {"id": {"name": "place2"}, "v": "overwrite"}
    schema = make_record_schema(
        "Row", id="long", v="string", updated_at=TIMESTAMP_TYPE, op="string", **dict.fromkeys(fields, "string")
    )
    history = {"current": '"Is; it"', "current_values": ["o'k $flag$", "no"], "current_index": True}
    pipeline = create_pipeline(schema=schema, table='"S x"."T\'; ""y"', columns=columns, history=history)
    load_rows(pipeline, make_change(1, 1, "a", f0="x"), make_change(1, 3, "a", f0="y"))
    load_rows(pipeline, make_change(1, 2, "a", f0="y"), make_change(1, 4, "b", f0="y"), make_change(1, 5, "b", f0="z"))
    assert set(special_names) <= read_column_types(pipeline).keys()
    assert pipeline.query(f'select {quoted_names[0]} from "S x"."T\'; ""y_current"') == [("z",)]
    assert pipeline.query_value('select "S x"."T\'; ""y_as_of"(1, %s)', [make_date(1)]) == 1


STRATEGIES = {
    "insert only": ({"only": "insert"}, 0, ["1|a|"]),
    "deletes ignored": ({"deletes": "ignore"}, 0, ["1|a|2020-01-02", "1|b|"]),
    "deletes rejected": ({"deletes": "reject"}, 3, ["1|a|2020-01-02", "1|b|"]),
    "skipped": ({"skipped_when": {"field": "v", "in": ["b"]}}, 0, ["1|a|2020-01-03"]),
    "rejected": ({"rejected_when": {"field": "v", "in": ["b"]}}, 3, ["1|a|2020-01-03"]),
}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_update_strategy_gives_the_expected_rows(create_pipeline, strategy):
    settings, expected_status, expected = STRATEGIES[strategy]
    pipeline = create_pipeline(**settings)
    load_rows(
        pipeline, make_change(1, 1, "a"), make_change(1, 2, "b"), make_delete(1, 3), expected_status=expected_status
    )
    assert read_text_rows(pipeline, "id, v, valid_to") == expected
    assert len(pipeline.read_reject_reasons()) == (expected_status == 3)


def test_update_only_inserts_no_key(create_pipeline):
    pipeline = create_pipeline(type=1, only="update", history={"surrogate_key": False})
    pipeline.query("create table dim (id int primary key, v text); insert into dim values (1, 'a')")
    load_rows(pipeline, make_change(1, 1, "b"), make_change(2, 1, "new"))
    assert read_text_rows(pipeline, "id, v", "id") == ["1|b"]


def test_config_incompatible_with_the_history_stops_with_a_hint(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"w": "hybrid"})
    load_rows(pipeline, *EVENTS)
    rows_before, original = read_text_rows(pipeline, "dim"), dict(pipeline.dimension)
    pipeline.send(make_change(1, 9, "z"))
    for config_change in [
        {"key": ["v"]},
        {"key": ["id", "v"]},
        {"columns": {"w": "track"}},
        {"columns": {"w": "hybrid", "v": "overwrite"}},
        {"columns": {"w": {"policy": "hybrid", "previous": 2}}},
        {"columns": {"w": {"policy": "hybrid", "previous": ["old_w"]}}},
        {"columns": {"w": {"current": "now_w"}}},
        {"columns": {"w": "hybrid", "v": {"name": "value"}}},
        {"history": {"open_end": "9999-12-31"}},
        {"effective": "load"},
    ]:
        pipeline.config["dimensions"] = [original | config_change]
        assert "tidemark reset --keep-rows" in load_rows(pipeline, expected_status=1), config_change
    assert read_text_rows(pipeline, "dim") == rows_before
