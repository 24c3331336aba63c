\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

SELECT pg_temp.json_cases('text', $$"plain" | "" | "żółć 😀" | "\ud83d\ude00" | "\\u0000" | 1.50e3 | true | [1, "a"] | {"b": 1.0, "a": null}$$);
SELECT pg_temp.json_cases('varchar(3)', '"ab" | "żół" | "abc  " | "abcd" | "żółć" | 1234');
SELECT pg_temp.from_json('char(3)', value) || '.' FROM unnest('{\"ż\", \"abc  \", \"abcd\"}'::text[]) AS value;
SELECT pg_temp.json_cases('"char"', '"a" | "ab" | "ż"');
SELECT length(pg_temp.from_csv('name', repeat('n', 63))), pg_temp.from_csv('name', repeat('n', 64));

-- U+0000 and invalid Unicode, wherever text goes.
SELECT pg_temp.json_cases('text', $$"a\u0000b" | "long enough \u0000 for two words" | "a\ud800b" | ["\u0000"]$$);
SELECT type, choice, pg_temp.from_json(type, value, jsonb_build_object('invalid_text', choice))
FROM (VALUES ('text', '"a\u0000b\ud800c\udc00"'), ('varchar(2)', '"a\u0000b"'), ('text[]', '["\u0000"]'),
             ('json', '{"k\u0000":"\ud800"}'), ('jsonb', '{"k":1,"k\u0000":"\ud800"}')) AS cases (type, value),
     unnest('{reject,strip,replace}'::text[]) AS choice
ORDER BY type, choice;
-- A Latin-1 letter, an overlong slash, a stray continuation, and a character cut short.
SELECT choice, pg_temp.decode('text', '\x61e962c0af6380c5bce282', 'csv', jsonb_build_object('invalid_text', choice), NULL)
FROM unnest('{reject,strip,replace}'::text[]) AS choice;

SELECT pg_temp.json_cases('bytea', $$"AAH/" | "QQ==" | "" | "\\x00fF" | "\\x"
    "hello" | "QQ" | "QQ==QQ==" | "\\x0" | "\\xzz" | 1234$$);
SELECT pg_temp.csv_cases('bytea', '\x00ff | AAH/ | a\000b');

SELECT pg_temp.json_cases('uuid', $$"0A1B2C3D-0000-4000-8000-00000000BEEF" | "0a1b2c3d00004000800000000000beef"
    "{0a1b2c3d-0000-4000-8000-00000000beef}" | "0a1b2c3d-0000-4000-8000-00000000beeg" | 5$$);

-- A JSON string stays a string; CSV text is JSON, as in COPY.
SELECT pg_temp.json_cases('jsonb', $$"{\"a\": 1}" | 1.50 | false | null | [null] | {"bb":1, "a":{"x":[]}, "bb":2} | 1e999999$$);
SELECT pg_temp.json_cases('json', $$"text" | 1.50e3 | null | {"bb": 1, "a": [], "bb": 2}$$);
SELECT pg_temp.csv_cases('jsonb', '{"a":  1} | "text" | null | "\u0000"');
SELECT pg_temp.csv_cases('json', '{"a":  1} | "\u0000"');
SELECT pg_temp.from_csv(type, 'text') LIKE 'REJECTED 22032 cannot convert "text" to json%' FROM unnest('{json,jsonb}'::text[]) AS type;

-- Other types go through their input function, unless it would misread the value.
CREATE TYPE pg_temp.mood AS ENUM ('calm', '1');
SELECT pg_temp.json_cases('pg_temp.mood', '"calm" | 1 | "Calm" | ["calm"]');
SELECT pg_temp.json_cases('inet', '"192.0.2.7" | " 2001:db8::1/64 " | "nowhere"');
SELECT pg_temp.json_cases('cidr', '"10.0.0.0/8" | 10');
SELECT pg_temp.json_cases('bit(1)', 'true | 0 | "10"');
SELECT pg_temp.json_cases('varbit', '"101" | 101');
SELECT pg_temp.json_cases('point', '"(1,2)" | [1,2]');
SELECT pg_temp.json_cases('tsvector', '"b a" | {"a":1}');
SELECT pg_temp.json_cases('int2vector', '"1 2"');

-- A database in another encoding.
\set home :DBNAME
CREATE DATABASE kafka_stream_values_latin1 ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0;
\connect kafka_stream_values_latin1
\set ECHO none
\i :root/sql/include/decode_values.sql
\set ECHO all
SET client_encoding = 'UTF8';
CREATE EXTENSION kafka_stream;
CREATE TYPE pg_temp.size AS ("größe" varchar(1));
SELECT pg_temp.json_cases('varchar(4)', '"café" | "cafés"');
SELECT pg_temp.from_json('text', '"\u20ac"') LIKE 'REJECTED 22P05 %';
SELECT pg_temp.json_cases('text', '"é\u0000"', '{"invalid_text": "replace"}');
SELECT pg_temp.json_cases('text[]', '["é"] | "{é,ü}"');
SELECT pg_temp.json_cases('pg_temp.size', '{"größe":"é"} | "(é)"');
-- Keys sort by their length in the database's encoding.
SELECT pg_temp.json_cases('jsonb', '{"ab":1,"é":"ü"}');
\connect :home
DROP DATABASE kafka_stream_values_latin1 (FORCE);
