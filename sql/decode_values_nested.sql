\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

CREATE DOMAIN pg_temp.positive AS numeric(4,1) NOT NULL CHECK (VALUE > 0);
CREATE DOMAIN pg_temp.pair AS int[] CHECK (cardinality(VALUE) = 2);
SELECT pg_temp.json_cases('pg_temp.positive', '1.25 | "2" | 0.04 | 1000 | null');
SELECT pg_temp.json_cases('pg_temp.positive[]', '[1, 2.25] | [1, 0] | [null] | "{1,NULL}"');
SELECT pg_temp.json_cases('pg_temp.pair[]', '[[1,2], null, [3,4]] | [[1,2], [3]]');

SELECT pg_temp.json_cases('int[]', $$[4, null, "6", 7.0] | [] | [[]] | [[1,2],[3,4]] | [[[[[[1]]]]]] | "[1, 2]" | "[0:1]={1,2}"
    [[1],[2,3]] | [[1],2] | [1,[2]] | [[1],null] | [[],[1]] | [[[[[[[1]]]]]]] | [1.5] | 1 | "1,2" | {"a":1} | "{1,2"$$);
SELECT pg_temp.json_cases('text[]', '["a,b", "NULL", null, "", "{x}", 1.0, {"a":[1]}] | [["a"],["b"]]');
SELECT pg_temp.json_cases('varchar(2)[]', '["ab"] | ["abc"] | "{abc}"');
SELECT pg_temp.json_cases('jsonb[]', '[[1], [2,3], "a", {"b":null}, null]');
SELECT pg_temp.json_cases('inet[]', '[["192.0.2.1"], ["192.0.2.2"]]');
SELECT pg_temp.csv_cases('text[]', '{a, "b c" ,NULL,"NULL","\""} | {{a},{b}} | {} | {{a},{b,c}}');
SELECT pg_temp.csv_cases('jsonb[]', '{"{\"a\": 1}",2}');
SELECT pg_temp.csv_cases('bytea[]', '{"\\x01"}');
SELECT pg_temp.csv_cases('box[]', '{(1,1),(0,0);(2,2),(1,1)}');
-- A first row that promises far more elements than the message holds.
SELECT right(pg_temp.from_json('int[]', '[[' || repeat('1,', 99999) || '1]' || repeat(',[]', 100000) || ']'), 90);

CREATE TYPE pg_temp.spot AS (x int, gone int, short_label text);
ALTER TYPE pg_temp.spot DROP ATTRIBUTE gone;
CREATE TYPE pg_temp.route AS (name text, stops pg_temp.spot[], length pg_temp.positive);
SELECT pg_temp.json_cases('pg_temp.spot', $${"short_label":"n e","x":3} | {"X":1,"shortLabel":"a","extra":2} | {"X":1,"x":2} | {"x":8} | {}
    {"y":1} | {"shortLabel":"a","SHORT_LABEL":"b"} | {"x":1.5} | [1,"a"]$$);
SELECT pg_temp.json_cases('pg_temp.route[]', $$[{"stops":[{"x":1},null,{"shortLabel":"b"}],"length":2}]
    [{"stops":[{"x":"one"}],"length":2}] | [{"name":"no length"}]$$);
SELECT pg_temp.csv_cases('pg_temp.spot', $$(1,a b) | (,"") | ( 1 ,"a,""b"" \)") | {"x": 1}
    (1) | (1,a,b) | (1,a) b | (1,"a) | 1,a$$);

SELECT pg_temp.csv_cases('int4range', '[1,5] | (,5) | EMPTY | [5,1) | [1,2,3) | [1.5,2)');
SELECT pg_temp.json_cases('int4range', '[1,5]');
SELECT pg_temp.csv_cases('int4multirange', '{[1,3), empty ,[2,7]} | {} | {[1,3),} | {[1,3)');

-- The rules for times hold at every depth.
CREATE TYPE pg_temp.visit AS (at timestamp, day date, stay interval);
SELECT pg_temp.csv_cases('timestamp[]', '{2024-01-02T03:04:05+01:00,1651043583} | {now} | {01/02/2024}');
SELECT pg_temp.csv_cases('pg_temp.visit', '(2024-01-02T03:04:05+01:00,,) | (,today,) | (,01/02/2024,)');
SELECT pg_temp.csv_cases('pg_temp.visit[]', '{"(,01/02/2024,)"}', '{"date_order": "dmy"}');
SELECT pg_temp.csv_cases('tsrange', '["2024-01-02 03:04:05+01",) | [now,)');
SELECT pg_temp.csv_cases('datemultirange', '{[01/02/2024,)}');
-- A unit inferred for a timestamp says nothing about its neighbours, nor a decimal's scale about a count.
SELECT pg_temp.json_cases('pg_temp.visit', '{"at":1651043583123,"stay":90} | {"at":1651043583123,"day":19724}');
CREATE TYPE pg_temp.item AS (price numeric, count int);
SELECT pg_temp.json_cases('pg_temp.item', '{"price":"ELM=","count":"1234"}', rules => '{"scale": 2}');

-- The server's own errors show the value too.
CREATE TYPE pg_temp.reading AS (v pg_temp.positive);
\set VERBOSITY default
\set SHOW_CONTEXT never
SELECT * FROM kafka_decode_text(NULL::pg_temp.reading, '{"v": -7}');
