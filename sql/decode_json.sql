\pset null (null)
\pset format unaligned
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
BEGIN;
\set ON_ERROR_ROLLBACK on
CREATE TYPE note AS (id int, note text);

-- An object, an array of objects, or objects one after another
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 1, "note": "say \"hi\" C:\\tmp \u00e9"}');
SELECT * FROM kafka_decode_text(NULL::note, '[{"id": 1, "note": "a"}, {"note": null, "id": 2}]');
SELECT * FROM kafka_decode_text(NULL::note, E'{"id": 1}\r\n{"id": 2}{"id": 3}\n');
SELECT * FROM kafka_decode(rowtype => NULL::note, value => '\xefbbbf'::bytea || '{"id": 1, "note": "marked"}');

-- Nothing to load
SELECT message, (SELECT count(*) FROM kafka_decode_text(NULL::note, message)) AS rows
FROM unnest(ARRAY[NULL, '', '  ', '[]']) AS message;

-- Malformed anywhere, mapped or not
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 2, "note": "b"');
SELECT * FROM kafka_decode_text(NULL::note, '}');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 3, "note": "\x41"}');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 3, "unmapped": [tru]}');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 3} and more');
SELECT * FROM kafka_decode_text(NULL::note, '[{"id": 3, "note": "c"}, 7]');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 1, "deep": ' || repeat('[', 256) || repeat(']', 256) || '}');

-- Other formats
SELECT * FROM kafka_decode_text(NULL::note, '1,Beijing');
SELECT * FROM kafka_decode(NULL::note, '\xfffe7b007d00');
SELECT * FROM kafka_decode(NULL::note, '\x000000000102');

-- A message's rows are all or none
SELECT * FROM kafka_decode_text(NULL::note, '[{"id": 1}, {"id": "two"}]');

-- What is not Unicode matters only where a column takes it
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 3, "note": "\\u0000", "unmapped": "\u0000\ud800"}');
SELECT * FROM kafka_decode(NULL::note, '{"id": 3, "unmapped": "caf\351"}');
SELECT * FROM kafka_decode(NULL::note, '{"id": 3, "note": "caf\351"}');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 1, "note": "left\u0000right"}');
SELECT * FROM kafka_decode_text(NULL::note, '{"id": 1, "note": "a\u0000b\ud800c"}',
                                options => '{"invalid_text": "strip"}');

-- Numbers keep every digit
CREATE TYPE sizes AS (big bigint, wide numeric);
SELECT * FROM kafka_decode_text(NULL::sizes, '{"big": 9007199254740993, "wide": 555000111222333444555666}
    {"big": -9223372036854775808, "wide": 0.10000000000000000001, "unmapped": 99999999999999999999999}');
SELECT * FROM kafka_decode_text(NULL::sizes, '{"big": 9223372036854775808}');

-- Nested values and other types
CREATE TYPE job_state AS ENUM ('queued', 'done');
CREATE TYPE job AS (at timestamptz, ref uuid, state job_state, doc jsonb, nums int[], last note);
SELECT * FROM kafka_decode_text(NULL::job, '{"at": "2023-11-05T09:10:11.000007+05:45", "state": "done",
    "ref": "0A1B2C3D-0000-4000-8000-00000000BEEF", "doc": {"b": [1, 2], "a": null}, "nums": [[1, 2], [3, null]],
    "last": {"note": "n e", "id": 3}}');
SELECT * FROM kafka_decode_text(NULL::job, '{"state": "lost"}');

-- The arguments
SELECT * FROM kafka_decode_text(NULL::int, '{}');
SELECT * FROM kafka_decode_text(NULL::note, '{}', 'xml');
SELECT * FROM kafka_decode_text(NULL::note, '{}', NULL);
SELECT * FROM kafka_decode_text(NULL::note, '{}', options => '{"time_zone": "UTC"}');
ROLLBACK;
