\pset null (null)
\pset format unaligned
SET DateStyle = 'ISO';
SET TimeZone = 'UTC';
BEGIN;
\set ON_ERROR_ROLLBACK on
CREATE TYPE item AS (id int, item_name text, qty numeric);
PREPARE items (text, jsonb) AS SELECT * FROM kafka_decode_text(NULL::item, $1, 'csv', options => $2);
PREPARE mapped (text, jsonb) AS SELECT * FROM kafka_decode_text(NULL::item, $1, 'csv', mapping => $2);

-- By position, with times in three units
CREATE TYPE city AS (id int, name text, score numeric, ok bool, s timestamptz, ms timestamptz, us timestamptz);
SELECT * FROM kafka_decode_text(NULL::city, '1,Beijing,123.05,true,1651043583,1651043583123,1651043583123456', 'csv');

-- Quotes, nulls, spaces and line endings
EXECUTE items(E'1,"",5\r\n2,,\n\n3,"\\N",6\r4, a ,7\n5,"x,""y""\nz",8\n', NULL);
EXECUTE items(E'1,NA,NA\n2,"NA",3\n3,,4', '{"null": "NA"}');
EXECUTE items(E'Stock "list\n1;''a;b'';2,5', '{"skip_lines": 1, "delimiter": ";", "quote": "''", "decimal_separator": ","}');
EXECUTE items('1,"open,2', NULL);
EXECUTE items('{"id": 1}', NULL);

-- The wrong number of fields
EXECUTE items('1;a;2,5', NULL);
EXECUTE items('1,a,2,3', NULL);
EXECUTE items(E'1,a,2\n2,b', NULL);
EXECUTE items(E'Stock list\n1,a,2', NULL);

-- A first line that names the columns
EXECUTE items(E'ID,ItemName, qty\n1,a,2', NULL);
EXECUTE items('id,item_name,qty', NULL);
EXECUTE items(E'id,qty,item_name\n1,2,3', NULL);
EXECUTE items(E'id,qty,item_name\n1,2,3', '{"csv_columns": ["id", "qty", "item_name"]}');
EXECUTE items('2,x,1', '{"csv_columns": ["qty", "unused", "id"]}');

-- A header in every message
EXECUTE items(E'QTY,colour,id\n2,red,1', '{"header": true}');
EXECUTE items(E'Number,Amount\n1,2', '{"header": true, "csv_columns": ["id", "qty"]}');
EXECUTE items('qty,id', '{"header": true}');
EXECUTE items('1,a,2', '{"header": true}');
EXECUTE items(E'qty;id\n2;1', '{"header": true}');
EXECUTE items(E'Stock list,,\nid,item_name,qty\n1,a,2', '{"header": true}');
EXECUTE items(E'id,id\n1,2', '{"header": true}');

-- Explicit positions
EXECUTE mapped('1,a,2', '{"item_name": "$[0]"}');
EXECUTE mapped(E'qty,x,id,y\n2,x,1,y\n4,x,3', '{"id": "$[2]", "item_name": null, "qty": "$[0]"}');
EXECUTE mapped('2,x', '{"id": "$[2]", "item_name": null, "qty": "$[0]"}');
EXECUTE mapped('1,a,2,3', '{"qty": "$[3]"}');
EXECUTE mapped('1,a,2', '{"qty": "$.amount"}');
EXECUTE mapped('1,a,2', '{"qty": "$[2].a"}');

-- Columns that have no position
CREATE TABLE stock (
    line int GENERATED ALWAYS AS IDENTITY, gone int, id int, twice int GENERATED ALWAYS AS (id * 2) STORED,
    unmapped text DEFAULT 'default', computed int, raw text, whole jsonb, name text);
ALTER TABLE stock DROP gone;
SELECT * FROM kafka_decode_text(NULL::stock, '1,a', 'csv',
    '{"unmapped": null, "computed": {"expr": "id + 10"}, "raw": "@value", "whole": "$"}');

-- A message that would take too much memory as rows
DO $$ BEGIN
    EXECUTE format('CREATE TYPE wide AS (%s)', (SELECT string_agg('c' || n || ' int', ',') FROM generate_series(1, 1600) n));
END $$;
SELECT c1, c1600 FROM kafka_decode_text(NULL::wide, E'C_1600,c1\n2,1', 'csv', options => '{"header": true}');
SELECT c1 FROM kafka_decode_text(NULL::wide, 'c1' || repeat(E'\n1', 100000), 'csv', options => '{"header": true}');
ROLLBACK;
