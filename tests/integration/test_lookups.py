"""`lookups`, `unknown_member` and `depends_on`."""

import json
import random

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.records import make_timestamp
from harness.star import Star


@pytest.fixture
def star(create_pipeline):
    return Star(create_pipeline)


def send_base_events(star):
    star.send("customer", 1, 0, "a")
    star.send("customer", 1, 20, "b")
    star.send("account", 1, 10, "x", 1)
    star.send("sale", 1, 0, 1, make_timestamp(15))
    star.send("sale", 2, 1, 1, make_timestamp(25))


def add_foreign_keys(star, action=""):
    star.query(f"alter table account add foreign key (customer_key) references customer {action}")
    star.query(f"alter table sale add foreign key (account_key) references account {action}")


@pytest.mark.parametrize("seed", range(4))
def test_tables_equal_the_temporal_join_after_every_run(star, seed):
    rng = random.Random(seed)
    star.config["batch"] = {"max_events": rng.choice([3, 1000])}
    for dimension in star.config["dimensions"][:2]:
        dimension["unknown_member"] = seed % 2 == 1
    for name in rng.sample(list(star.pipelines), 3):
        for _ in range(15):
            star.send_random_event(rng, name)
        star.send(name, 0, -1, *{"customer": ["a"], "account": ["a", 0], "sale": [0, None]}[name])
        star.run_once("--dimension", name)
    star.assert_converged()
    if seed >= 2:
        add_foreign_keys(star, "on delete cascade" if seed == 3 else "")
    for _ in range(5):
        selected_name = rng.choice([None, *star.pipelines])
        for _ in range(20):
            star.send_random_event(rng, selected_name or rng.choice(list(star.pipelines)))
        star.run_once(*(["--dimension", selected_name] if selected_name else []))
        star.assert_converged()
    star.run_command("verify")
    assert star.sale.read_reject_reasons() == []


def test_separate_processes_converge_with_warm_caches(star):
    rng = random.Random(1)
    send_base_events(star)
    star.run_once()
    add_foreign_keys(star)
    runs = [star.start("--dimension", name) for name in star.pipelines]
    for _ in range(12):
        for _ in range(12):
            star.send_random_event(rng, rng.choice(list(star.pipelines)))
        star.sale.kafka.flush()
        runs[0].wait_until(star.has_converged, "the lookups to converge")
    for run in runs:
        run.stop()
    assert star.sale.read_reject_reasons() == []


def test_rows_keep_their_surrogate_keys_when_a_parent_changes(star):
    send_base_events(star)
    star.run_once()
    rows = star.query("select scd_key, valid_from from account order by 2")
    star.send("customer", 1, 12, "late")
    star.run_once()
    star.assert_converged()
    assert set(rows) < set(star.query("select scd_key, valid_from from account"))
    assert star.query("select scd_version from account order by valid_from") == [(1,), (2,), (3,)]


def test_foreign_key_of_another_table_stops_a_merge_until_it_is_removed(star):
    send_base_events(star)
    star.run_once()
    star.query("create table other (key bigint references account); insert into other select max(scd_key) from account")
    star.send("customer", 1, 20, "a")
    star.account.assert_run_stops('key {"id": 1}', "Point the rows that refer to it elsewhere")
    star.query("delete from other")
    star.run_once()
    star.assert_converged()


def test_loaded_dimension_gains_a_lookup_without_new_events(star):
    lookups = [pipeline.dimension.pop("lookups") for pipeline in (star.account, star.sale)]
    send_base_events(star)
    star.run_once()
    star.account.dimension["lookups"], star.sale.dimension["lookups"] = lookups
    star.run_once()
    star.assert_converged()

    del star.account.dimension["lookups"]
    star.account.assert_run_stops('lookup "customer_key"', "reset --keep-rows")


def test_children_follow_a_parent_that_was_reset(star):
    send_base_events(star)
    star.run_once()
    star.run_command("reset", "--dimension", "customer", "--yes")
    star.send("customer", 1, 5, "late")
    star.run_once()
    star.assert_converged()


def test_pruned_child_still_follows_its_parent(star):
    send_base_events(star)
    for second in (11, 12, 30, 31):
        star.send("account", 1, second, "x" if second < 30 else "y", 1)
    star.run_once()
    star.run_command("prune", "--dimension", "account", "--before", make_timestamp(31).isoformat(), "--yes")
    star.send("customer", 1, 14, "late")
    star.send("account", 1, 35, "z", 1)
    star.run_once()
    star.assert_converged()


def test_status_and_verify_report_stale_and_unresolved_lookups(star):
    send_base_events(star)
    star.send("sale", 3, 2, 99, make_timestamp(5))
    star.run_once()
    star.send("customer", 1, 30, "c")
    parent_run = star.start("--dimension", "customer")
    star.customer.wait_until_loaded(parent_run)
    parent_run.stop()

    account, sale = (status["lookups"][0] for status in json.loads(star.run_command("status", "--json").stdout)[1:])
    assert (account["behind"], account["pending_keys"], account["unresolved"]) == (True, 1, 0)
    assert (sale["behind"], sale["unresolved"]) == (False, 1)
    assert "customer_key is behind by 1 changed key" in star.run_command("status").stdout
    assert "1 key whose customer_key" in star.run_command("verify", expected_status=1).stdout
    star.run_once()
    star.run_command("verify")


@pytest.fixture
def load_files(create_pipeline, tmp_path):
    """Returns a function that adds a CSV file to the dimensions `parent` and `child`, and runs them."""
    pipeline = create_pipeline(table="parent", file="parent*.csv", deleted_when=None)
    lookups = {"parent_key": {"dimension": "parent", "key": ["parent_id"]}}
    child = pipeline.dimension | {"table": "child", "file": "child*.csv", "lookups": lookups}
    pipeline.config["dimensions"].append(child)

    def load(expected_status=0, **contents):
        for name, content in contents.items():
            (tmp_path / f"{name}{len(pipeline.program.runs):02}.csv").write_text(content)
        return pipeline.run_once(expected_status=expected_status)

    load.pipeline, load.parent, load.child = pipeline, pipeline.dimension, child
    return load


def read_joined_rows(pipeline, columns="c.valid_from::text, c.valid_to::text, c.v, p.v"):
    return pipeline.query(f"select {columns} from child c left join parent p on p.scd_key = c.parent_key order by 1")


def test_date_columns_take_the_last_parent_version_of_each_day(load_files):
    load_files.parent["timezone"] = load_files.child["timezone"] = "Asia/Tokyo"
    load_files.parent["key"] = ["region", "id"]
    load_files.child["lookups"]["parent_key"]["key"] = ["region", "parent_id"]
    load_files.child["history"] = {"date_type": "date", "open_end": "9999-12-31"}
    load_files(
        parent="region,id,v,updated_at\n"
        "eu,1,a,2020-01-02 08:00\neu,1,b,2020-01-05 01:00\neu,1,c,2020-01-05 02:00\nus,1,other,2020-01-03 00:00\n",
        child="id,region,parent_id,v,updated_at\n7,eu,1,x,2020-01-01 12:00\n",
    )
    assert read_joined_rows(load_files.pipeline) == [
        ("2020-01-01", "2020-01-02", "x", None),
        ("2020-01-02", "2020-01-05", "x", "a"),
        ("2020-01-05", "9999-12-31", "x", "c"),
    ]
    load_files.pipeline.run_command("verify")


def test_type_1_child_follows_the_current_parent_row(load_files):
    load_files.child["type"] = 1
    load_files(parent="id,v,updated_at\n1,a,2020-01-01\n", child="id,parent_id,v,updated_at\n7,1,x,2020-01-02\n")
    load_files(parent="id,v,updated_at\n1,b,2020-02-01\n")
    assert read_joined_rows(load_files.pipeline, "c.v, p.v") == [("x", "b")]


def test_inherited_rows_are_split_only_after_the_cutover(load_files):
    pipeline = load_files.pipeline
    history = "valid_from date, valid_to date, is_current boolean, scd_version integer"
    pipeline.query(
        f"create table parent (scd_key integer primary key, id numeric(10), v text, updated_at date, {history});"
        "insert into parent values (-1, -1, 'unknown', null, '1900-01-01', null, true, 1),"
        " (1, 1, 'a', null, '2019-01-01', '2019-03-01', false, 1), (2, 1, 'b', null, '2019-03-01', null, true, 2);"
        "create table child (scd_key integer primary key, id integer, parent_id integer, v text, updated_at date,"
        f" parent_key integer not null references parent, {history});"
        "insert into child values (1, 7, 1, 'x', null, 1, '2019-02-01', '2019-04-01', false, 1),"
        " (2, 7, 1, 'x', null, 2, '2019-04-01', null, true, 2);"
    )
    load_files.parent["unknown_member"] = True
    load_files(parent="id,v,updated_at\n1,c,2020-01-01\n", child="id,parent_id,v,updated_at\n8,5,y,2020-02-01\n")
    load_files(parent="id,v,updated_at\n1,d,2020-03-01\n")
    assert read_joined_rows(pipeline) == [
        ("2019-02-01", "2019-04-01", "x", "a"),
        ("2019-04-01", "2020-01-01", "x", "b"),
        ("2020-01-01", "2020-03-01", "x", "c"),
        ("2020-02-01", None, "y", "unknown"),
        ("2020-03-01", None, "x", "d"),
    ]
    pipeline.run_command("verify")


def test_foreign_key_allows_a_type_1_delete_and_a_new_unknown_member(load_files):
    load_files.parent |= {"type": 1, "deleted_when": {"field": "v", "in": ["D"]}, "columns": {"v": "overwrite"}}
    load_files(parent="id,v,updated_at\n1,a,2020-01-01\n", child="id,parent_id,v,updated_at\n7,1,x,2019-01-01\n")
    assert read_joined_rows(load_files.pipeline, "c.v, p.v") == [("x", "a")]
    load_files.pipeline.query("alter table child add foreign key (parent_key) references parent")
    load_files(parent="id,v,updated_at\n1,D,2020-02-01\n")
    assert load_files.pipeline.query("select parent_key from child") == [(None,)]
    load_files.parent["unknown_member"] = True
    load_files.pipeline.run_once("--dimension", "child")
    assert load_files.pipeline.query("select parent_key from child") == [(-1,)]
    load_files(parent="id,v,updated_at\n1,b,2020-03-01\n")
    assert read_joined_rows(load_files.pipeline, "c.v, p.v") == [("x", "b")]


def test_text_as_of_field_finds_a_parent_without_an_end_column(load_files):
    load_files.parent["history"] = {"valid_to": False}
    load_files.child |= {"type": 1, "timezone": "Asia/Tokyo"}
    load_files.child["lookups"]["parent_key"]["as_of"] = "sold_at"
    load_files(
        parent="id,v,updated_at\n1,a,2020-01-01\n1,b,2020-02-01\n",
        child="id,parent_id,sold_at,updated_at\n"
        "1,1,2020-02-01 08:59,2020-03-01\n2,1,2020-02-01 09:00,2020-03-01\n3,1,,2020-03-01\n",
    )
    assert read_joined_rows(load_files.pipeline, "c.id, p.v") == [("1", "a"), ("2", "b"), ("3", None)]
    load_files.pipeline.run_command("verify")


def test_check_and_dry_run_show_lookups_and_write_nothing(load_files, tmp_path):
    (tmp_path / "child.csv").write_text("id,parent_id,v,updated_at\n7,1,x,2020-01-02\n")
    (tmp_path / "parent.csv").write_text("id,v,updated_at\n1,a,2020-01-01\n")
    assert '"parent_key" bigint' in load_files.pipeline.run_command("check").stdout
    load_files.pipeline.run_once("--dimension", "parent")
    assert "parent_key=1" in load_files.pipeline.run_once("--dry-run").stdout
    assert load_files.pipeline.query_value("select to_regclass('child')") is None


def test_daemon_keeps_the_lookups_of_a_file_up_to_date(star, tmp_path):
    (tmp_path / "note.csv").write_text("id,customer_id\n1,1\n")
    lookups = {"customer_key": {"dimension": "customer", "key": ["customer_id"]}}
    note = {"table": "note", "file": "note.csv", "type": 1, "key": ["id"], "lookups": lookups}
    star.config["dimensions"] = [star.customer.dimension, note | {"columns": {"customer_id": {"type": "integer"}}}]
    run = star.start()
    run.wait_until(lambda: star.query_value("select to_regclass('note')"))
    sql = "select c.v from note n join customer c on c.scd_key = n.customer_key"
    for second, value in enumerate("ab"):
        star.send("customer", 1, second, value)
        star.customer.wait_until_loaded(run)
        run.wait_until(lambda value=value: star.query(sql) == [(value,)])
    run.stop()


def test_incomparable_key_types_stop_the_child(load_files):
    load_files.parent["columns"] = {"id": {"type": "bigint"}}
    contents = {"parent": "id,v,updated_at\n1,a,2020-01-01\n", "child": "id,parent_id,updated_at\n7,01,2020-01-02\n"}
    assert "columns: {parent_id: {type: bigint}}" in load_files(expected_status=2, **contents).stderr


@pytest.mark.parametrize(
    ("parent_settings", "lookup_settings", "expected"),
    [
        ({"lookups": {"child_key": {"dimension": "child", "key": "id"}}}, {}, "cycle"),
        ({}, {"dimension": "other"}, 'no dimension "other"'),
        ({}, {"key": ["a", "b"]}, "has 2 fields"),
        ({"history": {"surrogate_key": False}}, {}, "needs history.surrogate_key"),
    ],
)
def test_invalid_lookup_is_a_config_error(load_files, parent_settings, lookup_settings, expected):
    load_files.parent |= parent_settings
    load_files.child["lookups"]["parent_key"] |= lookup_settings
    assert expected in load_files(expected_status=2).stderr


def test_warehouse_query_starts_after_the_dimensions_above_it(star):
    send_base_events(star)
    sql = "select s.id, a.valid_from from sale s join account a on a.scd_key = s.account_key"
    report = {"table": "report", "type": 1, "key": ["id"], "query": sql, "columns": {"valid_from": {"name": "since"}}}
    star.config["dimensions"].append(report)
    star.run_once()
    assert star.query("select since from report order by id") == [(make_timestamp(10),), (make_timestamp(20),)]

    star.config["dimensions"].insert(0, {"table": "broken", "file": "missing.csv", "key": ["id"]})
    assert "depends on broken, which has failed" in star.run_once(expected_status=1).stderr
    report["depends_on"] = ["sale"]
    assert "depends on" not in star.run_once(expected_status=1).stderr


LAYOUTS = {
    "deleted rows and inclusive ends": {
        "history": {"deleted": "is_deleted", "ends": "inclusive", "open_end": "9999-12-31", "precision": "second"}
    },
    "first_start and local time": {
        "history": {"first_start": "1900-01-01", "date_type": "timestamp", "timezone": "America/New_York"}
    },
    "overwritten parent key": {"columns": {"customer_id": "overwrite"}},
    "hybrid": {"columns": {"v": "hybrid"}, "history": {"current_index": True, "overlap_constraint": True}},
}


def assert_only_splits_versions(star):
    """Compares `account` with `plain`, which has the same source and no lookup."""
    is_deleted = "to_jsonb(t) ->> 'is_deleted' = 'true'"
    values = "to_jsonb(t) - '{scd_key,scd_version,valid_from,valid_to,is_current,scd_position,customer_key}'::text[]"
    end = "coalesce({}.valid_to, 'infinity')"
    difference_sql = f"""
        with member as (select * from customer t where ({is_deleted}) is not true),
        part as (select t.*, {values} as row_values, {is_deleted} as is_marker from account t),
        version as (select t.*, {values} as row_values from plain t)
        select v.id, v.valid_from from version v
        left join part p on p.id = v.id and p.valid_from between v.valid_from and {end.format("v")}
             and {end.format("p")} <= {end.format("v")}
        group by v.id, v.valid_from, v.valid_to
        having (min(p.valid_from), max({end.format("p")}), bool_and(p.row_values = v.row_values))
               is distinct from (v.valid_from, {end.format("v")}, true)
        union all
        select p.id, p.valid_from from part p
        left join member m on m.id = p.customer_id and m.valid_from <= p.valid_from
             and {end.format("m")} >= {end.format("p")}
        where p.is_marker is not true and p.customer_key is distinct from m.scd_key"""
    assert star.query(difference_sql) == []
    star.run_command("verify")


def add_plain_dimension(star):
    plain = {name: value for name, value in star.account.dimension.items() if name != "lookups"} | {"table": "plain"}
    star.config["dimensions"] = [star.customer.dimension, star.account.dimension, plain]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_lookup_only_splits_the_versions_of_a_table_without_it(star, layout):
    rng = random.Random(layout)
    star.account.dimension |= LAYOUTS[layout]
    star.customer.dimension["history"] = LAYOUTS[layout].get("history", {})
    add_plain_dimension(star)
    star.send("customer", 0, 0, "a")
    star.send("account", 0, 0, "a", 0)
    star.run_once()
    for _ in range(2):
        run = star.start()
        for _ in range(5):
            for _ in range(12):
                star.send_random_event(rng, rng.choice(["customer", "account"]))
            star.account.wait_until_loaded(run)
        run.stop()
        star.run_once()
        assert_only_splits_versions(star)
    assert star.query_value("select count(*) from account") > star.query_value("select count(*) from plain")


@pytest.mark.parametrize("seed", range(2))
def test_lookup_of_a_log_survives_resends_omitted_values_and_truncates(star, seed):
    rng = random.Random(seed)
    for name in DEBEZIUM_SETTINGS:
        star.account.dimension.pop(name, None)
    star.account.dimension["format"] = "debezium"
    add_plain_dimension(star)
    envelopes = EnvelopeProducer(star.account, v="string", customer_id="long")
    star.send("customer", 0, 0, "a")
    changes = [("c", 0, 1, {"id": 0, "v": "a", "customer_id": 0})]
    envelopes.send(*changes[0])
    for _ in range(5):
        for change in changes[-3:]:
            envelopes.send(*change)
        for _ in range(12):
            star.send_random_event(rng, "customer")
            operation = rng.choice("uuuuuuuuuuuuuudddt")
            row = {"id": rng.randrange(3), "v": rng.choice(["a", UNAVAILABLE_VALUE]), "customer_id": rng.randrange(2)}
            changes.append((operation, len(changes) // 2, len(changes) + 1, None if operation == "t" else row))
            envelopes.send(*changes[-1])
        assert star.run_once(expected_status=None).exit_status in (0, 3)
        assert_only_splits_versions(star)
    assert star.query_value("select count(*) from account") > star.query_value("select count(*) from plain")


def test_lookup_reads_expression_results_and_follows_a_filtered_parent(star):
    star.customer.dimension["where"] = "v <> 'hidden'"
    star.account.dimension["columns"] = {"owner_id": {"expression": "customer_id - 100"}}
    star.account.dimension["lookups"]["customer_key"]["key"] = ["owner_id"]
    star.sale.dimension["columns"] = {"shipped_at": {"expression": "sold_at + interval '10 seconds'"}}
    star.sale.dimension["lookups"]["account_key"]["as_of"] = "shipped_at"
    star.send("customer", 1, 0, "a")
    star.send("customer", 1, 20, "b")
    star.send("account", 1, 10, "x", 101)
    star.send("sale", 1, 0, 1, make_timestamp(5))
    sql = (
        "select a.valid_from, c.v, s.id from account a left join customer c on c.scd_key = a.customer_key"
        " left join sale s on s.account_key = a.scd_key order by 1"
    )
    star.run_once()
    assert star.query(sql) == [(make_timestamp(10), "a", 1), (make_timestamp(20), "b", None)]

    star.send("customer", 1, 12, "hidden")
    star.run_once()
    assert star.query(sql) == [
        (make_timestamp(10), "a", None),
        (make_timestamp(12), None, 1),
        (make_timestamp(20), "b", None),
    ]
