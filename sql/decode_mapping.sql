\pset null (null)
\pset format unaligned
BEGIN;
\set ON_ERROR_ROLLBACK on
SET LOCAL TimeZone = 'UTC';
SET LOCAL DateStyle = 'ISO';

-- Names
CREATE TYPE sensor AS (id int, sensor_name text, "Zone" text, zone text);
SELECT * FROM kafka_decode_text(NULL::sensor, '{"ID": 1, "sensorName": "s1"}
    {"id": 2, "Zone": "upper", "zone": "lower"} {"Id": 0, "id": 3, "ZONE": "either"}');
SELECT * FROM kafka_decode_text(NULL::sensor, '{"id": 1, "id": 2}');
SELECT * FROM kafka_decode_text(NULL::sensor, '{"sensorName": "a", "SENSOR_NAME": "b"}');
SELECT * FROM kafka_decode_text(NULL::sensor, '{"payload": {"id": 1}, "ts": 2}');
SELECT * FROM kafka_decode_text(NULL::sensor, '{"id": 1}', mapping => '{"sensorname": "$.name"}');

-- Paths, and the rest
CREATE TYPE sale AS (id int, city text, ids int[], extra jsonb);
PREPARE sales (jsonb) AS SELECT * FROM kafka_decode_text(NULL::sale,
    '{"id": 1, "address": {"city": "Oslo", "zip": "0150"}, "a b": [7], "items": [{"id": 2}, {}, {"id": 3}]}', mapping => $1);
EXECUTE sales('{"city": "$.address.city", "ids": "$.items[*].id", "extra": "@rest"}');
EXECUTE sales('{"id": "$[\"a b\"][0]", "city": "$.Address.City", "extra": "$"}');
EXECUTE sales('{"city": "address.city"}');
EXECUTE sales('{"city": "$[0]"}');

-- A literal message has a value and no other metadata
CREATE TYPE envelope AS (bytes bytea, words text, doc jsonb, key text, pos bigint, at timestamptz, headers jsonb);
SELECT * FROM kafka_decode_text(NULL::envelope, '[{"a": 1}]', mapping => '{"bytes": "@value", "words": "@value",
    "doc": "@value", "key": "@key.id", "pos": "@offset", "at": "@timestamp", "headers": "@headers"}');
EXECUTE sales('{"id": "$.missing", "extra": "@value"}');

-- Absent fields take defaults, but no sequence moves
CREATE DOMAIN label AS text DEFAULT 'of the domain';
CREATE TABLE reading (
    n serial, id int, unit text DEFAULT upper('c'), label label, twice int GENERATED ALWAYS AS (id * 2) STORED);
PREPARE readings (text, jsonb, jsonb) AS SELECT * FROM kafka_decode_text(NULL::reading, $1, 'json', $2, $3);
EXECUTE readings('{"id": 1, "twice": 9} {"id": 2, "unit": null, "label": null}', NULL, NULL);
EXECUTE readings('{"id": 2, "unit": null}', NULL, '{"null_as_default": true}');
EXECUTE readings('{"id": 1, "unit": "F"}', '{"unit": null}', NULL);
EXECUTE readings('{"id": 1, "label": null}', '{"n": null}', '{"allow_missing_fields": false}');
EXECUTE readings('{"id": 1, "label": null}', '{"n": null, "unit": null}', '{"allow_missing_fields": false}');
EXECUTE readings('{"id": 1}', '{"twice": "$.id"}', NULL);
SELECT is_called FROM reading_n_seq;
CREATE DOMAIN required AS int NOT NULL;
CREATE TYPE pair AS (a int, b required);
SELECT * FROM kafka_decode_text(NULL::pair, '{"a": 1}');

-- Expressions see mapped columns, defaults and helper fields
EXECUTE readings('{"id": 1, "Place": "oslo", "m": {"v": 2.5}}', '{"place": {"type": "text"},
    "v": {"source": "$.m.v", "type": "numeric(3, 2)"}, "n": {"expr": "v * 3"},
    "label": {"expr": "concat_ws('' '', initcap(place), v, unit) -- a comment"}}', NULL);
EXECUTE readings('{"id": 0}', '{"n": {"expr": "6 / id"}}', NULL);
EXECUTE readings('{"id": 1}', '{"v": {"type": "record"}}', NULL);

-- A filter goes before the expressions, unless it uses one
EXECUTE readings('{"id": 0} {"id": 2} {"id": null}', '{"n": {"expr": "6 / id"}}', '{"filter": "id <> 0"}');
EXECUTE readings('{"id": 1} {"id": 2}', '{"n": {"expr": "6 / id"}}', '{"filter": "n > 3"}');
EXECUTE readings('{"id": 1}', NULL, '{"filter": "id"}');

-- Exactly one plain expression
CREATE FUNCTION refusal(expr text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM kafka_decode_text(NULL::reading, NULL, mapping => jsonb_build_object('n', jsonb_build_object('expr', expr)));
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT expr, refusal(expr)
FROM unnest(ARRAY['id + 1', '', '1, 2', '1; SELECT 2', '1 FROM pg_class', '1 AS x', '1) + (2', '*', 'reading.*', '(id).*', 'ROW(t.*)',
                  'DEFAULT', '$1', '(SELECT 1)',
                  'sum(id)', 'rank() OVER ()', 'generate_series(1, 2)', 'nope', 'n + 1', 'twice', 'unit']) AS expr;

-- The time zone and date order hold for the call alone
CREATE TYPE event AS (at timestamptz, day date, month timestamptz);
SELECT * FROM kafka_decode_text(NULL::event, '{"at": "2024-03-01 01:00", "day": "01/02/2024"}',
    mapping => '{"month": {"expr": "date_trunc(''month'', at)"}}', options => '{"timezone": "Asia/Tokyo", "date_order": "dmy"}');
SELECT current_setting('TimeZone') AS zone, current_setting('DateStyle') AS style;
SELECT * FROM kafka_decode_text(NULL::event, NULL, options => '{"timezone": "Mars/Olympus"}');

-- The first plausible number fixes a column's unit
SELECT at FROM kafka_decode_text(NULL::event, '{"at": 1651043583123} {"at": 1000}');
SELECT at FROM kafka_decode_text(NULL::event, '{"at": 1000}', mapping => '{"at": {"unit": "s"}}');
ROLLBACK;
