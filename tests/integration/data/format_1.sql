SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA tidemark;
CREATE FUNCTION public.extracted_as_of(text, as_of timestamp with time zone, or_first boolean DEFAULT false) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$select coalesce((select case when (t."valid_to" is null or t."valid_to" > $2) then t."scd_key" end from "public"."extracted" t where t."id" = $1 and t."valid_from" <= $2 order by t."valid_from" desc limit 1), case when $3 then (select case when t."valid_from" > $2 then t."scd_key" end from "public"."extracted" t where t."id" = $1 order by t."valid_from" limit 1) end)::bigint$_$;
COMMENT ON FUNCTION public.extracted_as_of(text, as_of timestamp with time zone, or_first boolean) IS 'Made by tidemark';
CREATE FUNCTION public.extracted_current() RETURNS TABLE(scd_key bigint, id text, v text, updated_at timestamp with time zone, valid_from timestamp with time zone, valid_to timestamp with time zone, is_current boolean, scd_version integer)
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$select t."scd_key"::bigint, t."id"::text, t."v"::text, t."updated_at"::timestamp with time zone, t."valid_from"::timestamp with time zone, t."valid_to"::timestamp with time zone, t."is_current"::boolean, t."scd_version"::integer from "public"."extracted" t where t."is_current" = 'true'$$;
COMMENT ON FUNCTION public.extracted_current() IS 'Made by tidemark';
CREATE FUNCTION public.flat_as_of(bigint, as_of timestamp with time zone, or_first boolean DEFAULT false) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$select coalesce((select case when (t."valid_to" is null or t."valid_to" > $2) and t."is_deleted" is distinct from 'true' then t."scd_key" end from "public"."flat" t where t."id" = $1 and t."valid_from" <= $2 order by t."valid_from" desc limit 1), case when $3 then (select case when t."valid_from" > $2 then t."scd_key" end from "public"."flat" t where t."id" = $1 order by t."valid_from" limit 1) end)::bigint$_$;
COMMENT ON FUNCTION public.flat_as_of(bigint, as_of timestamp with time zone, or_first boolean) IS 'Made by tidemark';
CREATE FUNCTION public.flat_current() RETURNS TABLE(scd_key bigint, id bigint, v text, updated_at timestamp with time zone, valid_from timestamp with time zone, valid_to timestamp with time zone, is_current boolean, scd_version integer, is_deleted boolean)
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$select t."scd_key"::bigint, t."id"::bigint, t."v"::text, t."updated_at"::timestamp with time zone, t."valid_from"::timestamp with time zone, t."valid_to"::timestamp with time zone, t."is_current"::boolean, t."scd_version"::integer, t."is_deleted"::boolean from "public"."flat" t where t."is_current" = 'true' and t."is_deleted" is distinct from 'true'$$;
COMMENT ON FUNCTION public.flat_current() IS 'Made by tidemark';
CREATE FUNCTION public.logged_as_of(bigint, as_of timestamp with time zone, or_first boolean DEFAULT false) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$select coalesce((select case when (t."valid_to" is null or t."valid_to" > $2) then t."scd_key" end from "public"."logged" t where t."id" = $1 and t."valid_from" <= $2 order by t."valid_from" desc limit 1), case when $3 then (select case when t."valid_from" > $2 then t."scd_key" end from "public"."logged" t where t."id" = $1 order by t."valid_from" limit 1) end)::bigint$_$;
COMMENT ON FUNCTION public.logged_as_of(bigint, as_of timestamp with time zone, or_first boolean) IS 'Made by tidemark';
CREATE FUNCTION public.logged_current() RETURNS TABLE(scd_key bigint, id bigint, v text, big text, valid_from timestamp with time zone, valid_to timestamp with time zone, is_current boolean, scd_version integer)
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$select t."scd_key"::bigint, t."id"::bigint, t."v"::text, t."big"::text, t."valid_from"::timestamp with time zone, t."valid_to"::timestamp with time zone, t."is_current"::boolean, t."scd_version"::integer from "public"."logged" t where t."is_current" = 'true'$$;
COMMENT ON FUNCTION public.logged_current() IS 'Made by tidemark';
CREATE FUNCTION tidemark.micros(timestamp with time zone) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN ((EXTRACT(epoch FROM ($1 - '1970-01-01 00:00:00+00'::timestamp with time zone)) * (1000000)::numeric))::bigint;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.extracted (
    scd_key bigint NOT NULL,
    id text NOT NULL,
    v text,
    updated_at timestamp with time zone,
    valid_from timestamp with time zone NOT NULL,
    valid_to timestamp with time zone,
    is_current boolean NOT NULL,
    scd_version integer NOT NULL
)
WITH (fillfactor='90');
CREATE VIEW public.extracted_current AS
 SELECT extracted_current.scd_key,
    extracted_current.id,
    extracted_current.v,
    extracted_current.updated_at,
    extracted_current.valid_from,
    extracted_current.valid_to,
    extracted_current.is_current,
    extracted_current.scd_version
   FROM public.extracted_current() extracted_current(scd_key, id, v, updated_at, valid_from, valid_to, is_current, scd_version);
ALTER TABLE public.extracted ALTER COLUMN scd_key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.extracted_scd_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.flat (
    scd_key bigint NOT NULL,
    id bigint NOT NULL,
    v text,
    updated_at timestamp with time zone,
    valid_from timestamp with time zone NOT NULL,
    valid_to timestamp with time zone,
    is_current boolean NOT NULL,
    scd_version integer NOT NULL,
    is_deleted boolean NOT NULL
)
WITH (fillfactor='90');
CREATE VIEW public.flat_current AS
 SELECT flat_current.scd_key,
    flat_current.id,
    flat_current.v,
    flat_current.updated_at,
    flat_current.valid_from,
    flat_current.valid_to,
    flat_current.is_current,
    flat_current.scd_version,
    flat_current.is_deleted
   FROM public.flat_current() flat_current(scd_key, id, v, updated_at, valid_from, valid_to, is_current, scd_version, is_deleted);
ALTER TABLE public.flat ALTER COLUMN scd_key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.flat_scd_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.logged (
    scd_key bigint NOT NULL,
    id bigint NOT NULL,
    v text,
    big text,
    valid_from timestamp with time zone NOT NULL,
    valid_to timestamp with time zone,
    is_current boolean NOT NULL,
    scd_version integer NOT NULL,
    scd_position bytea
)
WITH (fillfactor='90');
CREATE VIEW public.logged_current AS
 SELECT logged_current.scd_key,
    logged_current.id,
    logged_current.v,
    logged_current.big,
    logged_current.valid_from,
    logged_current.valid_to,
    logged_current.is_current,
    logged_current.scd_version
   FROM public.logged_current() logged_current(scd_key, id, v, big, valid_from, valid_to, is_current, scd_version);
ALTER TABLE public.logged ALTER COLUMN scd_key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.logged_scd_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tidemark.state_corrections (
    id bigint NOT NULL,
    dimension_id integer NOT NULL,
    key jsonb NOT NULL,
    valid_from timestamp with time zone NOT NULL,
    valid_to timestamp with time zone,
    old_scd_key bigint,
    new_scd_key bigint,
    corrected_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE tidemark.state_dimensions (
    id integer NOT NULL,
    name text NOT NULL,
    table_schema text NOT NULL,
    table_name text NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    owner bigint,
    writers integer DEFAULT 0 NOT NULL,
    settings text,
    created_table boolean DEFAULT false NOT NULL,
    has_seen_rows boolean DEFAULT false NOT NULL,
    has_streamed boolean DEFAULT false NOT NULL,
    has_undated_deletes boolean DEFAULT false NOT NULL,
    cutover timestamp with time zone,
    horizon timestamp with time zone,
    snapshot_at timestamp with time zone,
    open_since timestamp with time zone,
    cluster_id text,
    last_error text,
    last_error_at timestamp with time zone
);
CREATE VIEW tidemark.corrections AS
 SELECT c.id,
    d.name AS dimension,
    c.key,
    c.valid_from,
    c.valid_to,
    c.old_scd_key,
    c.new_scd_key,
    c.corrected_at
   FROM (tidemark.state_corrections c
     JOIN tidemark.state_dimensions d ON ((d.id = c.dimension_id)));
CREATE TABLE tidemark.format (
    version integer NOT NULL
);
CREATE TABLE tidemark.state_offsets (
    dimension_id integer NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    writer integer NOT NULL,
    next_offset bigint NOT NULL,
    last_offset bigint,
    last_digest bigint,
    watermark timestamp with time zone,
    at_end boolean DEFAULT false NOT NULL
)
WITH (fillfactor='50');
CREATE VIEW tidemark.offsets AS
 SELECT d.name AS dimension,
    o.topic,
    o.partition,
    min(o.next_offset) AS next_offset,
    max(o.watermark) AS watermark,
    bool_and(o.at_end) AS at_end
   FROM (tidemark.state_offsets o
     JOIN tidemark.state_dimensions d ON ((d.id = o.dimension_id)))
  GROUP BY d.name, o.topic, o.partition;
CREATE TABLE tidemark.state_rejects (
    id bigint NOT NULL,
    dimension_id integer NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    "offset" bigint NOT NULL,
    sent_at timestamp with time zone,
    key bytea,
    value bytea,
    headers bytea,
    reason text NOT NULL,
    hint text,
    is_gap boolean NOT NULL,
    rejected_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE VIEW tidemark.rejects AS
 SELECT r.id,
    d.name AS dimension,
    r.reason,
    r.hint,
    r.topic,
    r.partition,
    r."offset",
    r.sent_at,
    r.key,
    r.value,
    r.is_gap,
    r.rejected_at
   FROM (tidemark.state_rejects r
     JOIN tidemark.state_dimensions d ON ((d.id = r.dimension_id)));
CREATE TABLE tidemark.state_runs (
    id bigint NOT NULL,
    dimension_id integer NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    outcome text DEFAULT 'running'::text NOT NULL,
    counts bigint[] DEFAULT '{0,0,0,0,0,0,0,0}'::bigint[] NOT NULL,
    gaps bigint DEFAULT 0 NOT NULL,
    start_values jsonb,
    end_values jsonb,
    error text
);
CREATE VIEW tidemark.runs AS
 SELECT r.id,
    d.name AS dimension,
    r.started_at,
    r.ended_at,
    r.outcome,
    ( SELECT (sum(n.n))::bigint AS sum
           FROM unnest(r.counts) n(n)) AS read,
    r.counts[1] AS new,
    r.counts[2] AS changed,
    r.counts[3] AS unchanged,
    r.counts[4] AS repeated,
    r.counts[5] AS late,
    r.counts[6] AS deleted,
    r.counts[7] AS skipped,
    r.counts[8] AS rejected,
    r.gaps,
    r.start_values,
    r.end_values,
    r.error
   FROM (tidemark.state_runs r
     JOIN tidemark.state_dimensions d ON ((d.id = r.dimension_id)));
CREATE TABLE tidemark.side_1 (
    key bytea NOT NULL,
    at bigint NOT NULL,
    body bytea NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE tidemark.side_2 (
    key bytea NOT NULL,
    at bigint NOT NULL,
    body bytea NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE tidemark.side_3 (
    key bytea NOT NULL,
    at bigint NOT NULL,
    body bytea NOT NULL
)
WITH (fillfactor='90');
CREATE UNLOGGED TABLE tidemark.state_claims (
    dimension_id integer NOT NULL,
    owner bigint NOT NULL
);
CREATE TABLE tidemark.state_columns (
    dimension_id integer NOT NULL,
    place integer NOT NULL,
    name text NOT NULL,
    use text NOT NULL,
    follows integer NOT NULL,
    shifts integer NOT NULL
);
ALTER TABLE tidemark.state_corrections ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.state_corrections_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE tidemark.state_dimensions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.state_dimensions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tidemark.state_fields (
    dimension_id integer NOT NULL,
    field text NOT NULL,
    place integer,
    first_type integer
);
ALTER TABLE tidemark.state_rejects ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.state_rejects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE tidemark.state_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.state_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tidemark.state_schemas (
    dimension_id integer NOT NULL,
    name text NOT NULL,
    registry bigint NOT NULL,
    schema text NOT NULL
);
CREATE TABLE tidemark.state_truncations (
    dimension_id integer NOT NULL,
    truncated_at timestamp with time zone NOT NULL,
    "position" bigint[]
);
CREATE TABLE tidemark.state_variables (
    dimension_id integer NOT NULL,
    name text NOT NULL,
    value timestamp with time zone,
    saved_value timestamp with time zone,
    start_value timestamp with time zone
);
CREATE TABLE tidemark.state_writers (
    dimension_id integer NOT NULL,
    writer integer NOT NULL,
    witness_key bytea,
    witness text
);
CREATE VIEW tidemark.variables AS
 SELECT d.name AS dimension,
    v.name,
    v.value,
    v.saved_value,
    v.start_value
   FROM (tidemark.state_variables v
     JOIN tidemark.state_dimensions d ON ((d.id = v.dimension_id)));
CREATE VIEW tidemark.watermarks AS
 WITH partitions AS (
         SELECT state_offsets.dimension_id,
            bool_and(state_offsets.at_end) AS at_end,
            max(state_offsets.watermark) AS highest,
                CASE
                    WHEN (min(state_offsets.next_offset) = max(state_offsets.next_offset)) THEN max(state_offsets.watermark)
                    ELSE (array_agg(state_offsets.watermark ORDER BY state_offsets.next_offset))[1]
                END AS reached
           FROM tidemark.state_offsets
          GROUP BY state_offsets.dimension_id, state_offsets.topic, state_offsets.partition
        )
 SELECT d.name AS dimension,
        CASE
            WHEN bool_and(p.at_end) THEN max(p.highest)
            ELSE (array_agg(p.reached ORDER BY p.reached NULLS FIRST) FILTER (WHERE (NOT p.at_end)))[1]
        END AS lowest,
    max(p.highest) AS highest
   FROM (partitions p
     JOIN tidemark.state_dimensions d ON ((d.id = p.dimension_id)))
  GROUP BY d.name;
INSERT INTO public.extracted VALUES
	(1, '1', 'a', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', NULL, true, 1);
INSERT INTO public.flat VALUES
	(1, 0, NULL, '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', '2020-01-01 00:00:20+00', false, 1, false),
	(2, 0, 'b', '2020-01-01 00:00:20+00', '2020-01-01 00:00:20+00', '2020-01-01 00:00:48+00', false, 2, false),
	(3, 0, 'c', '2020-01-01 00:00:48+00', '2020-01-01 00:00:48+00', '2020-01-01 00:00:56+00', false, 3, false),
	(4, 0, '', '2020-01-01 00:00:56+00', '2020-01-01 00:00:56+00', NULL, true, 4, false),
	(5, 1, '', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', '2020-01-01 00:00:04+00', false, 1, false),
	(6, 1, 'b', '2020-01-01 00:00:04+00', '2020-01-01 00:00:04+00', '2020-01-01 00:00:08+00', false, 2, false),
	(7, 1, NULL, '2020-01-01 00:00:08+00', '2020-01-01 00:00:08+00', '2020-01-01 00:00:12+00', false, 3, false),
	(8, 1, 'c', '2020-01-01 00:00:12+00', '2020-01-01 00:00:12+00', '2020-01-01 00:00:16+00', false, 4, false),
	(9, 1, NULL, '2020-01-01 00:00:16+00', '2020-01-01 00:00:16+00', '2020-01-01 00:00:28+00', false, 5, false),
	(10, 1, 'a', '2020-01-01 00:00:28+00', '2020-01-01 00:00:28+00', '2020-01-01 00:00:32+00', false, 6, false),
	(11, 1, 'b', '2020-01-01 00:00:32+00', '2020-01-01 00:00:32+00', '2020-01-01 00:00:44+00', false, 7, false),
	(12, 1, '', '2020-01-01 00:00:44+00', '2020-01-01 00:00:44+00', NULL, true, 8, false),
	(13, 2, 'b', '2019-12-31 23:59:56+00', '2019-12-31 23:59:56+00', '2020-01-01 00:00:00+00', false, 1, false),
	(14, 2, '', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', '2020-01-01 00:00:12+00', false, 2, false),
	(15, 2, 'a', '2020-01-01 00:00:12+00', '2020-01-01 00:00:12+00', '2020-01-01 00:00:21+00', false, 3, false),
	(16, 2, 'a', '2020-01-01 00:00:12+00', '2020-01-01 00:00:21+00', '2020-01-01 00:00:24+00', false, 4, true),
	(17, 2, 'a', '2020-01-01 00:00:24+00', '2020-01-01 00:00:24+00', '2020-01-01 00:00:28+00', false, 5, false),
	(18, 2, '', '2020-01-01 00:00:28+00', '2020-01-01 00:00:28+00', '2020-01-01 00:00:36+00', false, 6, false),
	(19, 2, 'c', '2020-01-01 00:00:36+00', '2020-01-01 00:00:36+00', '2020-01-01 00:00:40+00', false, 7, false),
	(20, 2, NULL, '2020-01-01 00:00:40+00', '2020-01-01 00:00:40+00', '2020-01-01 00:00:44+00', false, 8, false),
	(21, 2, '', '2020-01-01 00:00:44+00', '2020-01-01 00:00:44+00', '2020-01-01 00:00:56+00', false, 9, false),
	(22, 2, 'a', '2020-01-01 00:00:56+00', '2020-01-01 00:00:56+00', NULL, true, 10, false),
	(23, 3, NULL, '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', '2020-01-01 00:00:04+00', false, 1, false),
	(24, 3, 'c', '2020-01-01 00:00:04+00', '2020-01-01 00:00:04+00', '2020-01-01 00:00:08+00', false, 2, false),
	(25, 3, 'a', '2020-01-01 00:00:08+00', '2020-01-01 00:00:08+00', '2020-01-01 00:00:12+00', false, 3, false),
	(26, 3, NULL, '2020-01-01 00:00:12+00', '2020-01-01 00:00:12+00', '2020-01-01 00:00:16+00', false, 4, false),
	(27, 3, 'c', '2020-01-01 00:00:16+00', '2020-01-01 00:00:16+00', '2020-01-01 00:00:24+00', false, 5, false),
	(28, 3, 'a', '2020-01-01 00:00:24+00', '2020-01-01 00:00:24+00', '2020-01-01 00:00:32+00', false, 6, false),
	(29, 3, 'b', '2020-01-01 00:00:32+00', '2020-01-01 00:00:32+00', '2020-01-01 00:00:36+00', false, 7, false),
	(30, 3, 'c', '2020-01-01 00:00:36+00', '2020-01-01 00:00:36+00', '2020-01-01 00:00:48+00', false, 8, false),
	(31, 3, 'a', '2020-01-01 00:00:48+00', '2020-01-01 00:00:48+00', '2020-01-01 00:00:56+00', false, 9, false),
	(32, 3, '', '2020-01-01 00:00:56+00', '2020-01-01 00:00:56+00', NULL, true, 10, false);
INSERT INTO public.logged VALUES
	(1, 0, '0', 'large', '2020-01-01 00:00:02+00', '2020-01-01 00:00:04+00', false, 1, NULL),
	(2, 0, '1', 'large', '2020-01-01 00:00:04+00', '2020-01-01 00:00:08+00', false, 2, NULL),
	(3, 0, '2', 'large', '2020-01-01 00:00:08+00', NULL, true, 3, '\x00000001011900059b08c292d6800000000000000009000000000000000a'),
	(4, 1, '0', 'large', '2020-01-01 00:00:01+00', '2020-01-01 00:00:05+00', false, 1, NULL),
	(5, 1, '1', 'large', '2020-01-01 00:00:05+00', '2020-01-01 00:00:09+00', false, 2, NULL),
	(6, 1, '2', 'large', '2020-01-01 00:00:09+00', NULL, true, 3, '\x00000001011900059b08c2839440000000000000000a0000000000000009');
INSERT INTO tidemark.format VALUES
	(1);
INSERT INTO tidemark.side_1 VALUES
	('\x000000080000000000000000', 1577836804000000, '\x0000030300000008000000000000000007000000013107fffffffe'),
	('\x000000080000000000000000', 1577836806000000, '\x0000030300000008000000000000000007000000013107fffffffe'),
	('\x000000080000000000000000', 1577836808000000, '\x0000030300000008000000000000000007000000013207fffffffe'),
	('\x000000080000000000000000', 1577836810000000, '\x0000030300000008000000000000000007000000013207fffffffe'),
	('\x000000080000000000000001', 1577836803000000, '\x0000030300000008000000000000000107000000013007fffffffe'),
	('\x000000080000000000000001', 1577836805000000, '\x0000030300000008000000000000000107000000013107fffffffe'),
	('\x000000080000000000000001', 1577836807000000, '\x0000030300000008000000000000000107000000013107fffffffe'),
	('\x000000080000000000000001', 1577836809000000, '\x0000030300000008000000000000000107000000013207fffffffe');
INSERT INTO tidemark.side_2 VALUES
	('\x000000080000000000000000', 1577836800000000, '\x0000030300000008000000000000000007ffffffff0e0000000800023e0786c26000000003030000000800000000000000000700000001620e0000000800023e0786c260000000030300000008000000000000000007ffffffff0e0000000800023e0786c26000'),
	('\x000000080000000000000000', 1577836820000000, '\x0000030300000008000000000000000007ffffffff0e0000000800023e0787f38d00000003030000000800000000000000000700000001620e0000000800023e0787f38d00'),
	('\x000000080000000000000000', 1577836832000000, '\x000003030000000800000000000000000700000001620e0000000800023e0788aaa800'),
	('\x000000080000000000000000', 1577836852000000, '\x000003030000000800000000000000000700000001620e0000000800023e0789dbd5000000030300000008000000000000000007ffffffff0e0000000800023e0789dbd500000003030000000800000000000000000700000001630e0000000800023e0789dbd500'),
	('\x000000080000000000000001', 1577836804000000, '\x000003030000000800000000000000010700000001610e0000000800023e0786ff6900000003030000000800000000000000010700000001620e0000000800023e0786ff6900'),
	('\x000000080000000000000001', 1577836828000000, '\x0000030300000008000000000000000107ffffffff0e0000000800023e07886d9f00000003030000000800000000000000010700000001610e0000000800023e07886d9f00'),
	('\x000000080000000000000001', 1577836844000000, '\x0000030300000008000000000000000107ffffffff0e0000000800023e078961c3000000030300000008000000000000000107000000000e0000000800023e078961c300'),
	('\x000000080000000000000002', 1577836808000000, '\x0000030300000008000000000000000207000000000e0000000800023e07873c7200'),
	('\x000000080000000000000002', 1577836812000000, '\x000003030000000800000000000000020700000001610e0000000800023e0787797b000200059b08c33aaf40'),
	('\x000000080000000000000002', 1577836832000000, '\x0000030300000008000000000000000207000000000e0000000800023e0788aaa800'),
	('\x000000080000000000000002', 1577836836000000, '\x0000030300000008000000000000000207ffffffff0e0000000800023e0788e7b100000003030000000800000000000000020700000001630e0000000800023e0788e7b100'),
	('\x000000080000000000000002', 1577836840000000, '\x000003030000000800000000000000020700000001630e0000000800023e078924ba000000030300000008000000000000000207000000000e0000000800023e078924ba000000030300000008000000000000000207ffffffff0e0000000800023e078924ba00'),
	('\x000000080000000000000003', 1577836804000000, '\x000003030000000800000000000000030700000001620e0000000800023e0786ff6900000003030000000800000000000000030700000001630e0000000800023e0786ff6900'),
	('\x000000080000000000000003', 1577836812000000, '\x0100059b08c2df21c00000030300000008000000000000000307ffffffff0e0000000800023e0787797b00'),
	('\x000000080000000000000003', 1577836824000000, '\x000003030000000800000000000000030700000001630e0000000800023e07883096000100059b08c377b840000003030000000800000000000000030700000001610e0000000800023e0788309600'),
	('\x000000080000000000000003', 1577836832000000, '\x000003030000000800000000000000030700000001630e0000000800023e0788aaa800000003030000000800000000000000030700000001620e0000000800023e0788aaa800'),
	('\x000000080000000000000003', 1577836840000000, '\x000003030000000800000000000000030700000001610e0000000800023e078924ba00000003030000000800000000000000030700000001630e0000000800023e078924ba00'),
	('\x000000080000000000000003', 1577836848000000, '\x0000030300000008000000000000000307ffffffff0e0000000800023e07899ecc00000003030000000800000000000000030700000001610e0000000800023e07899ecc00');
INSERT INTO tidemark.side_3 VALUES
	('\x0000000131', 1578009600000000, '\x0000030700000001310700000001610e0000000800023e2fc2712000');
INSERT INTO tidemark.state_claims VALUES
	(1, 6296492452029633061),
	(2, 6296492452029633061),
	(3, 6296492452029633061);
INSERT INTO tidemark.state_columns VALUES
	(3, 0, 'id', 'key', 0, 0),
	(3, 1, 'v', 'track', 1, 1),
	(3, 2, 'updated_at', 'carry', 2, 2),
	(1, 0, 'id', 'key', 0, 0),
	(1, 1, 'v', 'track', 1, 1),
	(1, 2, 'big', 'track', 2, 2),
	(2, 0, 'id', 'key', 0, 0),
	(2, 1, 'v', 'track', 1, 1),
	(2, 2, 'updated_at', 'carry', 2, 2);
INSERT INTO tidemark.state_dimensions OVERRIDING SYSTEM VALUE VALUES
	(3, 'extracted', 'public', 'extracted', 1, NULL, 2, 'the order of events: by updated_at
type: 2
effective: event
writes: all
history.surrogate_key: scd_key
history.valid_from: valid_from
history.valid_to: valid_to
history.current: is_current
history.version: scd_version
history.deleted: none
history.current_values: true, false
history.open_end: none
history.first_start: none
history.first_version: 1
history.ends: half-open
history.key_multiplier: 0
history.precision: 1 microseconds
history.timezone: UTC
the type of key column 1: text
', true, true, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(1, 'logged', 'public', 'logged', 1, NULL, 2, 'the order of events: the log''s
type: 2
effective: event
writes: all
history.surrogate_key: scd_key
history.valid_from: valid_from
history.valid_to: valid_to
history.current: is_current
history.version: scd_version
history.deleted: none
history.current_values: true, false
history.open_end: none
history.first_start: none
history.first_version: 1
history.ends: half-open
history.key_multiplier: 0
history.precision: 1 microseconds
history.timezone: UTC
the type of key column 1: integer
', true, true, true, false, NULL, NULL, NULL, NULL, 'tkIzSE25QkqxtS5Caqk24g', NULL, NULL),
	(2, 'flat', 'public', 'flat', 1, NULL, 2, 'the order of events: by updated_at
type: 2
effective: event
writes: all
history.surrogate_key: scd_key
history.valid_from: valid_from
history.valid_to: valid_to
history.current: is_current
history.version: scd_version
history.deleted: is_deleted
history.current_values: true, false
history.open_end: none
history.first_start: none
history.first_version: 1
history.ends: half-open
history.key_multiplier: 0
history.precision: 1 microseconds
history.timezone: UTC
the type of key column 1: integer
', true, true, true, true, NULL, NULL, NULL, NULL, 'tkIzSE25QkqxtS5Caqk24g', NULL, NULL);
INSERT INTO tidemark.state_fields VALUES
	(3, 'id', 0, NULL),
	(3, 'v', 1, NULL),
	(3, 'updated_at', 2, NULL),
	(1, 'id', 0, 3),
	(1, 'v', 1, 7),
	(1, 'big', 2, 7),
	(2, 'id', 0, 3),
	(2, 'v', 1, 7),
	(2, 'updated_at', 2, 14);
INSERT INTO tidemark.state_offsets VALUES
	(1, 'test_661231fb1f81', 1, 0, 0, NULL, NULL, NULL, false),
	(1, 'test_661231fb1f81', 1, 1, 0, NULL, NULL, NULL, false),
	(3, '/srv/extracts/1.csv#bf95b54fc04c0b6bfa6dfff2e7ed64a6', 0, 0, 5, NULL, NULL, NULL, true),
	(3, '/srv/extracts/1.csv#bf95b54fc04c0b6bfa6dfff2e7ed64a6', 0, 1, 5, NULL, NULL, '2020-01-03 00:00:00+00', true),
	(1, 'test_661231fb1f81', 0, 1, 10, 9, 3629750110442926511, NULL, true),
	(1, 'test_661231fb1f81', 0, 0, 10, 9, 3629750110442926511, '2020-01-01 00:00:10+00', true),
	(2, 'test_7f8bb7d61e7f', 0, 1, 25, 24, -3824021717416557507, NULL, true),
	(2, 'test_7f8bb7d61e7f', 1, 1, 35, 34, 2040120576732319159, NULL, true),
	(2, 'test_7f8bb7d61e7f', 0, 0, 25, 24, -3824021717416557507, '2020-01-01 00:00:56+00', true),
	(2, 'test_7f8bb7d61e7f', 1, 0, 35, 34, 2040120576732319159, '2020-01-01 00:00:56+00', true);
INSERT INTO tidemark.state_rejects OVERRIDING SYSTEM VALUE VALUES
	(1, 3, '/srv/extracts/1.csv#bf95b54fc04c0b6bfa6dfff2e7ed64a6', 0, 4, '2027-01-09 14:10:17.865179+00', NULL, '\x322c622c6e65766572', NULL, 'field "updated_at": "never" is not a date in a known spelling', 'Write it as 2020-01-31 10:00:00, or set `date_format`; for an epoch number, `unit` under `updated_at`.', false, '2027-01-09 14:10:17.941507+00');
INSERT INTO tidemark.state_runs OVERRIDING SYSTEM VALUE VALUES
	(3, 3, '2027-01-09 14:10:17.865179+00', '2027-01-09 14:10:17.958587+00', 'succeeded', '{1,0,1,0,0,0,0,1}', 0, '{"SET_MAX_DATE": "1753-01-01T00:00:00+00:00"}', '{"SET_MAX_DATE": "2020-01-03T00:00:00+00:00"}', NULL),
	(1, 1, '2027-01-09 14:10:17.837329+00', '2027-01-09 14:10:18.054312+00', 'succeeded', '{2,4,4,0,0,0,0,0}', 0, '{"SET_MAX_DATE": "1753-01-01T00:00:00+00:00"}', '{"SET_MAX_DATE": "2020-01-01T00:00:10+00:00"}', NULL),
	(2, 2, '2027-01-09 14:10:17.849265+00', '2027-01-09 14:10:18.08394+00', 'succeeded', '{3,34,6,5,9,3,0,0}', 0, '{"SET_MAX_DATE": "1753-01-01T00:00:00+00:00"}', '{"SET_MAX_DATE": "2020-01-01T00:00:56+00:00"}', NULL);
INSERT INTO tidemark.state_schemas VALUES
	(1, 'id:4', 342245562496537513, '{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":["null","long"],"default":null},{"name":"v","type":["null","string"],"default":null},{"name":"big","type":["null","string"],"default":null}],"namespace":""}],"default":null},{"name":"after","type":["null","Value"],"default":null},{"name":"source","type":["null",{"type":"record","name":"Source","fields":[{"name":"ts_us","type":["null","long"],"default":null},{"name":"lsn","type":["null","long"],"default":null},{"name":"txId","type":["null","long"],"default":null}],"namespace":""}],"default":null},{"name":"op","type":["null","string"],"default":null}],"namespace":""}'),
	(1, 'id:2', 342245562496537513, '{"type":"record","name":"Key","fields":[{"name":"id","type":["null","long"],"default":null}],"namespace":""}'),
	(2, 'id:1', 342245562496537513, '{"type":"record","name":"Row","fields":[{"name":"id","type":["null","long"],"default":null},{"name":"v","type":["null","string"],"default":null},{"name":"updated_at","type":["null",{"type":"long","logicalType":"timestamp-micros"}],"default":null},{"name":"op","type":["null","string"],"default":null}],"namespace":""}'),
	(2, 'id:2', 342245562496537513, '{"type":"record","name":"Key","fields":[{"name":"id","type":["null","long"],"default":null}],"namespace":""}');
INSERT INTO tidemark.state_variables VALUES
	(3, 'SET_MAX_DATE', '2020-01-03 00:00:00+00', '2020-01-03 00:00:00+00', '1753-01-01 00:00:00+00'),
	(1, 'SET_MAX_DATE', '2020-01-01 00:00:10+00', '2020-01-01 00:00:10+00', '1753-01-01 00:00:00+00'),
	(2, 'SET_MAX_DATE', '2020-01-01 00:00:56+00', '2020-01-01 00:00:56+00', '1753-01-01 00:00:00+00');
INSERT INTO tidemark.state_writers VALUES
	(3, 1, '\x0000000131', 'row 1 1577836800 1'),
	(1, 0, '\x000000080000000000000001', 'row 6 1577836809 3 f32e6154e344ec7106b8abaa7da709cc'),
	(2, 0, '\x000000080000000000000003', 'row 32 1577836856 10');
SELECT pg_catalog.setval('public.extracted_scd_key_seq', 1, true);
SELECT pg_catalog.setval('public.flat_scd_key_seq', 32, true);
SELECT pg_catalog.setval('public.logged_scd_key_seq', 6, true);
SELECT pg_catalog.setval('tidemark.state_corrections_id_seq', 1, false);
SELECT pg_catalog.setval('tidemark.state_dimensions_id_seq', 3, true);
SELECT pg_catalog.setval('tidemark.state_rejects_id_seq', 2, true);
SELECT pg_catalog.setval('tidemark.state_runs_id_seq', 3, true);
ALTER TABLE ONLY public.extracted
    ADD CONSTRAINT extracted_id_valid_from_key UNIQUE (id, valid_from);
ALTER TABLE ONLY public.extracted
    ADD CONSTRAINT extracted_pkey PRIMARY KEY (scd_key);
ALTER TABLE ONLY public.flat
    ADD CONSTRAINT flat_id_valid_from_key UNIQUE (id, valid_from);
ALTER TABLE ONLY public.flat
    ADD CONSTRAINT flat_pkey PRIMARY KEY (scd_key);
ALTER TABLE ONLY public.logged
    ADD CONSTRAINT logged_id_valid_from_key UNIQUE (id, valid_from);
ALTER TABLE ONLY public.logged
    ADD CONSTRAINT logged_pkey PRIMARY KEY (scd_key);
ALTER TABLE ONLY tidemark.side_1
    ADD CONSTRAINT side_1_pkey PRIMARY KEY (key, at);
ALTER TABLE ONLY tidemark.side_2
    ADD CONSTRAINT side_2_pkey PRIMARY KEY (key, at);
ALTER TABLE ONLY tidemark.side_3
    ADD CONSTRAINT side_3_pkey PRIMARY KEY (key, at);
ALTER TABLE ONLY tidemark.state_claims
    ADD CONSTRAINT state_claims_pkey PRIMARY KEY (dimension_id);
ALTER TABLE ONLY tidemark.state_columns
    ADD CONSTRAINT state_columns_pkey PRIMARY KEY (dimension_id, place);
ALTER TABLE ONLY tidemark.state_corrections
    ADD CONSTRAINT state_corrections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tidemark.state_dimensions
    ADD CONSTRAINT state_dimensions_name_key UNIQUE (name);
ALTER TABLE ONLY tidemark.state_dimensions
    ADD CONSTRAINT state_dimensions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tidemark.state_dimensions
    ADD CONSTRAINT state_dimensions_table_schema_table_name_key UNIQUE (table_schema, table_name);
ALTER TABLE ONLY tidemark.state_fields
    ADD CONSTRAINT state_fields_pkey PRIMARY KEY (dimension_id, field);
ALTER TABLE ONLY tidemark.state_offsets
    ADD CONSTRAINT state_offsets_pkey PRIMARY KEY (dimension_id, topic, partition, writer);
ALTER TABLE ONLY tidemark.state_rejects
    ADD CONSTRAINT state_rejects_dimension_id_topic_partition_offset_key UNIQUE (dimension_id, topic, partition, "offset");
ALTER TABLE ONLY tidemark.state_rejects
    ADD CONSTRAINT state_rejects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tidemark.state_runs
    ADD CONSTRAINT state_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tidemark.state_schemas
    ADD CONSTRAINT state_schemas_pkey PRIMARY KEY (dimension_id, name);
ALTER TABLE ONLY tidemark.state_truncations
    ADD CONSTRAINT state_truncations_pkey PRIMARY KEY (dimension_id, truncated_at);
ALTER TABLE ONLY tidemark.state_variables
    ADD CONSTRAINT state_variables_pkey PRIMARY KEY (dimension_id, name);
ALTER TABLE ONLY tidemark.state_writers
    ADD CONSTRAINT state_writers_pkey PRIMARY KEY (dimension_id, writer);
CREATE INDEX state_runs_dimension_id_id_idx ON tidemark.state_runs USING btree (dimension_id, id);
ALTER TABLE ONLY tidemark.state_claims
    ADD CONSTRAINT state_claims_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_columns
    ADD CONSTRAINT state_columns_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_corrections
    ADD CONSTRAINT state_corrections_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_fields
    ADD CONSTRAINT state_fields_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_offsets
    ADD CONSTRAINT state_offsets_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_rejects
    ADD CONSTRAINT state_rejects_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_runs
    ADD CONSTRAINT state_runs_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_schemas
    ADD CONSTRAINT state_schemas_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_truncations
    ADD CONSTRAINT state_truncations_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_variables
    ADD CONSTRAINT state_variables_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tidemark.state_writers
    ADD CONSTRAINT state_writers_dimension_id_fkey FOREIGN KEY (dimension_id) REFERENCES tidemark.state_dimensions(id) ON DELETE CASCADE;
