"""Queries through unixODBC, on Debian's drivers for MariaDB, SQLite and PostgreSQL."""

import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pytest
import yaml

from harness.mariadb import MariaDb
from harness.process import HOST

LONG_TEXT = "añ😀" * 30_000
LONG_BYTES = bytes(range(256)) * 300
INCREMENTAL_SQL = "select * from source where updated_at > $$SET_MAX_DATE;"


@dataclass
class Source:
    connection_string: str
    query: Any


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as server:
        yield server


@pytest.fixture
def mariadb_database(mariadb):
    name = f"test_{uuid.uuid4().hex[:12]}"
    mariadb.query(f"create database {name}")
    return name


@pytest.fixture
def mariadb_source(mariadb, mariadb_database):
    connection_string = mariadb.get_connection_string(mariadb_database)
    return Source(connection_string, lambda sql: mariadb.query(sql, database=mariadb_database))


@pytest.fixture
def sqlite_source(tmp_path):
    path = tmp_path / "größe.db"
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        yield Source(f"DRIVER=SQLite3;Database={path}", lambda sql: connection.execute(sql).fetchall())


@pytest.fixture
def postgres_source(create_database):
    """Its driver is read in UTF-16, as those of Oracle and SQL Server are."""
    database = create_database()
    address = f"Servername={HOST};Port={database.port};Database={database.name}"
    return Source(f"DRIVER={{PostgreSQL Unicode}};{address};UID=postgres", database.query)


@pytest.fixture(params=["mariadb", "sqlite", "postgres"])
def source(request):
    return request.getfixturevalue(f"{request.param}_source")


@pytest.fixture
def create_odbc_pipeline(create_pipeline):
    def create(connection_string, sql="select * from source", **settings):
        query = {"odbc": connection_string, "sql": sql}
        return create_pipeline(**{"query": query, "deleted_when": None, "updated_at": None} | settings)

    return create


def get_last_read_count(pipeline):
    return pipeline.query_value("select read from tidemark.runs order by id desc limit 1")


def test_values_are_exact(source, create_odbc_pipeline):
    is_sqlite, is_postgres = ("SQLite" in source.connection_string), ("PostgreSQL" in source.connection_string)
    text_type, bytes_type, time_type = (
        ("text", "bytea", "timestamp") if is_postgres else ("longtext", "longblob", "datetime")
    )
    bytes_type = "blob" if is_sqlite else bytes_type
    amount = "1234567890.25" if is_sqlite else "1234567890123456789012345678.0123456789"
    ratio = 0.5 if is_sqlite else 0.1 + 0.2
    source.query(f"""
        create table source (id bigint, amount decimal(38,10), ratio double precision, born date, seen {time_type}(6),
                             opens time, größe varchar(3), body {text_type}, picture {bytes_type})""")
    picture = f"'\\x{LONG_BYTES.hex()}'" if is_postgres else f"x'{LONG_BYTES.hex()}'"
    source.query(f"""
        insert into source values
        (9007199254740993, {amount}, {ratio!r}, '1601-02-03', '2024-02-29 23:59:59.123456', '09:30:00', '日本😀',
         '{LONG_TEXT}', {picture}),
        (1, null, null, null, null, null, '', '{"x" * 4096}', null)""")
    pipeline = create_odbc_pipeline(source.connection_string, "select * from source where größe <> 'ñ😀'")
    pipeline.run_once()
    seen = datetime(2024, 2, 29, 23, 59, 59, 123456)
    assert pipeline.query("select id, amount, ratio, born, seen, opens, größe, body, picture from dim order by 1") == [
        (1, None, None, None, None, None, "", "x" * 4096, None),
        (
            9007199254740993,
            Decimal(amount),
            ratio,
            date(1601, 2, 3),
            seen,
            time(9, 30),
            "日本😀",
            LONG_TEXT,
            LONG_BYTES,
        ),
    ]


def test_mariadb_types_keep_their_range(mariadb_source, create_odbc_pipeline):
    mariadb_source.query(
        "create table source (id int unsigned, large bigint unsigned, flag bit, ratio float, code char(5))"
    )
    mariadb_source.query(f"insert into source values (0, 0, 0, 0, ''), ({2**32 - 1}, {2**64 - 1}, 1, 123456.79, '😀')")
    pipeline = create_odbc_pipeline(f"{mariadb_source.connection_string};CHARSET=latin1")
    pipeline.run_once()
    assert pipeline.query("select id, large, flag, ratio, code from dim order by 1") == [
        (0, 0, False, 0, ""),
        (2**32 - 1, 2**64 - 1, True, 123456.79, "😀"),
    ]


def test_date_variable_reads_ties_and_the_lookback_in_local_time(source, create_odbc_pipeline):
    source.query("create table source (id integer primary key, v varchar(9), updated_at timestamp null)")
    source.query("insert into source values (1, 'a', '2024-01-10 09:00:00'), (2, 'a', '2024-01-15 09:00:00')")
    settings = {"updated_at": "updated_at", "timezone": "America/New_York", "lookback": "10min"}
    pipeline = create_odbc_pipeline(source.connection_string, INCREMENTAL_SQL, **settings)
    pipeline.run_once()
    assert pipeline.query_value("select saved_value from tidemark.variables") == datetime(2024, 1, 15, 14, tzinfo=UTC)
    source.query("insert into source values (3, 'late', '2024-01-15 08:50:00'), (4, 'old', '2024-01-15 08:49:00')")
    source.query("update source set v = 'b', updated_at = '2024-01-15 09:00:00' where id = 1")
    pipeline.run_once()
    assert pipeline.query("select id, v from dim order by 1, 2") == [(1, "a"), (1, "b"), (2, "a"), (3, "late")]
    assert "it gives 3 columns" in pipeline.run_command("check").stdout


def test_snapshot_closes_keys_and_query_cannot_write(source, create_odbc_pipeline):
    source.query("create table source (id integer primary key, v varchar(9))")
    source.query(f"insert into source values {', '.join(f'({key}, {key})' for key in range(500))}")
    pipeline = create_odbc_pipeline(source.connection_string, snapshot="full")
    pipeline.run_once()
    source.query("delete from source where id = 7")
    pipeline.run_once()
    assert pipeline.query("select count(*), min(id) filter (where not is_current) from dim") == [(500, 7)]
    pipeline.dimension["query"]["sql"] = "delete from source"
    pipeline.assert_run_stops()
    assert source.query("select count(*) from source") == [(499,)]


def test_rowversion_that_commits_late_is_loaded(mariadb, mariadb_database, mariadb_source, create_odbc_pipeline):
    mariadb_source.query("create table source (id integer primary key, row_version binary(8))")
    sql = "select * from source where cast(conv(hex(row_version), 16, 10) as signed) > $$LAST_VERSION"
    variables = {"LAST_VERSION": {"field": "row_version", "type": "bigint"}}
    pipeline = create_odbc_pipeline(mariadb_source.connection_string, sql, variables=variables)
    with mariadb.connect(mariadb_database) as connection:
        connection.cursor().execute(f"insert into source values (1, x'{2**40:016x}')")
        mariadb_source.query(f"insert into source values (2, x'{2**40 + 1:016x}')")
        pipeline.run_once()
        connection.commit()
    pipeline.dimension["lookback"] = "0s"
    pipeline.run_once()
    assert pipeline.query("select id from dim order by 1") == [(1,), (2,)]
    pipeline.run_once()
    assert get_last_read_count(pipeline) == 1


def test_invalid_values_are_rejects_that_show_their_key(mariadb_source, sqlite_source, create_odbc_pipeline):
    for source, invalid_row in ((mariadb_source, "(2, 5, '0000-00-00')"), (sqlite_source, "(2, 'five', null)")):
        source.query("create table source (id integer, n integer, born date)")
        source.query(f"insert into source values (1, 5, '2020-01-01'), {invalid_row}")
        pipeline = create_odbc_pipeline(source.connection_string)
        assert "the query's row with id=2" in pipeline.run_once(expected_status=3).stderr
        assert pipeline.query("select id from dim") == [(1,)]
        assert "query row id=2" in pipeline.run_command("rejects list").stdout


def test_load_survives_a_lost_connection(mariadb, mariadb_database, create_odbc_pipeline, create_proxy):
    proxy = create_proxy(mariadb.port)
    proxy.disconnect_on_request((2048).to_bytes(8, "little"))  # The size of a page in the middle of the result.
    connection_string = mariadb.get_connection_string(mariadb_database, port=proxy.port)
    pipeline = create_odbc_pipeline(connection_string, "select seq as id, md5(seq) as v from seq_1_to_5000")
    run = pipeline.start("--once")
    run.wait_for_output("the query failed")
    proxy.clear_faults()
    run.wait()
    assert pipeline.query("select count(*), count(*) filter (where v = md5(id::text)) from dim") == [(5000, 5000)]


def test_sigterm_cancels_the_query(mariadb, mariadb_source, create_odbc_pipeline):
    def is_query_running():
        return mariadb.query("select 1 from information_schema.processlist where state = 'User sleep'")

    run = create_odbc_pipeline(mariadb_source.connection_string, "select sleep(600) as id").start("--once")
    run.wait_until(is_query_running)
    assert "stopped before the end" in run.stop(expected_status=1).stderr
    mariadb.wait_until(lambda: not is_query_running(), "the query to end")


def test_errors_name_the_cause_and_mask_the_password(mariadb, mariadb_database, create_odbc_pipeline, tmp_path):
    user = mariadb_database
    mariadb.query(f"create user {user} identified by 'hunter;22'", f"grant select on {mariadb_database}.* to {user}")
    login = f"UID={user};PWD={{hunter;22}}"
    pipeline = create_odbc_pipeline(mariadb.get_connection_string(mariadb_database, login=login), "select 1 as id")
    assert "Grant CREATE TEMPORARY TABLES" in pipeline.run_once().stderr
    assert pipeline.query("select id from dim") == [(1,)]
    for settings, phrase in [
        ({"sql": "select `hunter;22` as id"}, "Unknown column '***'"),
        ({"sql": "select ? as id"}, "positional parameter"),
        ({"sql": "select 1 as id", "odbc": pipeline.dimension["query"]["odbc"].replace("22}", "22x}")}, "denied"),
        ({"odbc": "DSN=absent;PWD={hunter;22}"}, "odbcinst -j"),
        ({"odbc": "DSN=absent;PWD=hunter;22"}, "attribute 3 of the connection string"),
        ({"odbc": f"DRIVER=SQLite3;Database={tmp_path / 'absent.db'}"}, "the query's source"),
    ]:
        pipeline.dimension["query"] |= settings
        pipeline.assert_run_stops(phrase)
    assert not any("hunter" in run.output for run in pipeline.program.runs)
    assert not pipeline.query("select from tidemark.runs where error like '%hunter%'")


def test_init_writes_a_config_for_a_table(source, program, database):
    source.query(
        "create table stock (n integer, shop integer, sku varchar(9), modified timestamp, primary key (sku, shop))"
    )
    source.query("insert into stock values (5, 1, 'a', '2024-01-01 00:00:00')")
    connection_string = f"{source.connection_string};ApiToken=hunter22"
    assert "export SOURCE_ODBC" in program.run("init", "--from-table", "stock", "--odbc", connection_string).stdout
    text = (program.working_directory / "tidemark.yaml").read_text()
    dimension = yaml.safe_load(text)["dimensions"][0]
    assert "hunter22" not in text
    assert (sorted(dimension["key"]), dimension["updated_at"]) == (["shop", "sku"], "modified")
    program.run("run", "--once", env={"DATABASE_URL": database.get_url(), "SOURCE_ODBC": connection_string})
    assert database.query("select sku, n from dim_stock") == [("a", 5)]
