-- Managing streams. None of them runs, so no broker is needed.
\pset null (null)
\pset format unaligned
SET TimeZone = 'UTC';
CREATE TABLE stock (id int, item text, doubled int GENERATED ALWAYS AS (id * 2) STORED);
CREATE FUNCTION pg_temp.make(name text, target text = 'stock', options jsonb = NULL, mapping jsonb = NULL,
                             start_from text = 'earliest', format text = 'json')
RETURNS void LANGUAGE sql AS $$
    SELECT kafka_stream_create(name, 'topic', target, '127.0.0.1:1', options => options, mapping => mapping,
                               start_from => start_from, format => format, start => false, connect => false)
$$;
\set SHOW_CONTEXT never

SELECT pg_temp.make('s', format => 'csv', options => '{"delimiter": ";", "kafka": {"client.id": "a"}}');
SELECT name, topic, target, format, mode, options, start_from, csv_positions, default_timezone FROM kafka_stream.streams;
SELECT column_name, field_name, source FROM kafka_stream.mappings ORDER BY 1;
SELECT stream, state, lag, messages, rows, last_error, unmapped_fields, target FROM kafka_stream.status;

-- Creation checks all that it can
SELECT pg_temp.make('s');
SELECT pg_temp.make(' ');
SELECT pg_temp.make('bad', 'stok');
SELECT pg_temp.make('bad', format => 'xml');
SELECT pg_temp.make('bad', options => '{"batch_row": 5}');
SELECT pg_temp.make('bad', options => '{"batch_interval": "soon"}');
SELECT pg_temp.make('bad', options => '{"timezone": "Mars/Olympus"}');
SELECT pg_temp.make('bad', options => '{"kafka": {"plugin.library.paths": "x"}}');
SELECT pg_temp.make('bad', mapping => '{"itme": "$.name"}');
SELECT pg_temp.make('bad', start_from => 'beginning');
SELECT pg_temp.make('bad', start_from => '2026-08-28 10:00');
SELECT kafka_stream_create('bad', 'a topic', 'stock', '127.0.0.1:1');
SELECT kafka_stream_create('bad', 'topic', 'stock');

-- Targets whose rows would not commit with the offsets
CREATE UNLOGGED TABLE fleeting (id int);
CREATE VIEW fleeting_view AS TABLE fleeting;
CREATE VIEW summary AS SELECT count(*) FROM stock;
CREATE TABLE parent (id int) PARTITION BY LIST (id);
CREATE UNLOGGED TABLE child PARTITION OF parent DEFAULT;
SELECT pg_temp.make('bad', 'fleeting');
SELECT pg_temp.make('bad', 'fleeting_view');
SELECT pg_temp.make('bad', 'parent');
SELECT pg_temp.make('bad', 'summary');
SELECT pg_temp.make('bad', 'pg_class');
DROP TABLE fleeting, parent CASCADE;
DROP VIEW summary;

-- Options merge, and null unsets one
SELECT kafka_stream_alter('s', options => '{"delimiter": null, "workers": 2, "kafka": {"client.rack": "r"}}');
SELECT kafka_stream_alter('s', options => '{"delimeter": null}');
SELECT options FROM kafka_stream.streams;

-- Nothing takes effect on rollback
BEGIN;
SELECT kafka_stream_start('s');
SELECT state FROM kafka_stream.status;
SAVEPOINT waiting;
SELECT kafka_stream_wait('s');
ROLLBACK TO waiting;
SELECT kafka_stream_drop('s');
ROLLBACK;
SELECT state FROM kafka_stream.status;
SELECT kafka_stream_wait('s');
SELECT kafka_stream_skip('s');

-- A stream follows its target
ALTER TABLE stock RENAME TO goods;
ALTER TABLE goods RENAME item TO label;
ALTER TABLE goods DROP id CASCADE;
SELECT target, csv_positions FROM kafka_stream.streams;
SELECT column_name, field_name FROM kafka_stream.mappings;
DROP TABLE goods;
SELECT state, last_error, target FROM kafka_stream.status;
SELECT kafka_stream_start('s');
CREATE TABLE stock (code text, amount int);
SELECT kafka_stream_alter('s', target => 'stock');
SELECT kafka_stream_stop('s');
SELECT target, csv_positions FROM kafka_stream.streams;

-- Other roles
CREATE ROLE regress_kafka_user LOGIN;
SET ROLE regress_kafka_user;
SELECT (SELECT count(*) FROM kafka_stream.streams) AS streams, (SELECT count(*) FROM kafka_stream.status) AS status;
SELECT kafka_stream_drop('s');
UPDATE kafka_stream.streams SET owner = 'regress_kafka_user';
SELECT pg_temp.make('mine');
RESET ROLE;
GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO regress_kafka_user;
SELECT kafka_stream_alter('s', owner => 'regress_kafka_user');
GRANT INSERT ON stock TO regress_kafka_user;
SELECT kafka_stream_alter('s', owner => 'regress_kafka_user');
SET ROLE regress_kafka_user;
SELECT stream, state FROM kafka_stream.status;
SELECT kafka_stream_drop('s');
SELECT kafka_stream_drop('s');
SELECT kafka_stream_drop('s', if_exists => true);
RESET ROLE;

-- The functions that feed the writer's statements are of no use to anyone else
SELECT kafka_stream.batch_rows();
SELECT kafka_stream.batch_value(0, 0, NULL::text);

DROP OWNED BY regress_kafka_user;
DROP ROLE regress_kafka_user;
DROP TABLE stock;
