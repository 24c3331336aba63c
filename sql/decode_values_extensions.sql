\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

BEGIN;
CREATE EXTENSION hstore;
CREATE EXTENSION citext;

SELECT pg_temp.json_cases('hstore', $${"a":"x\"y\\","b":null,"c":"NULL","d":1.50,"e":{"f":[true]}} | {"a":1,"a":2} | {}
    "a=>1" | "{\"a\": 1}" | {"a\u0000":1} | [1]$$);
SELECT pg_temp.json_cases('hstore[]', '[{"a":1},{"b":2}]');
SELECT pg_temp.json_cases('citext', '"Word" | {"a":1} | "\u0000"');

-- An extension's type gets an array as JSON text, and an array of that type takes such arrays whole.
-- This type stands in for a vector or a geometry: it keeps whatever text its input function is given.
CREATE TYPE verbatim;
CREATE FUNCTION verbatim_in(cstring) RETURNS verbatim LANGUAGE internal STRICT IMMUTABLE AS 'textin';
CREATE FUNCTION verbatim_out(verbatim) RETURNS cstring LANGUAGE internal STRICT IMMUTABLE AS 'textout';
CREATE TYPE verbatim (INPUT = verbatim_in, OUTPUT = verbatim_out, LIKE = text);
SELECT pg_temp.json_cases('verbatim', '[1.0, 2e3] | {"type": "Point", "coordinates": [1, 2]} | "POINT(1 2)"');
SELECT pg_temp.json_cases('verbatim[]', '[[1,2], [3]] | [["a"], ["b"]]');
ROLLBACK;
