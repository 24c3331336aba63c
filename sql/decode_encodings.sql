\pset format unaligned
\pset tuples_only on
\pset null (null)
SET DateStyle = 'ISO';
BEGIN;
\set ON_ERROR_ROLLBACK on
CREATE TYPE sale AS (id int, town text, price numeric, sold_on date);
PREPARE csv (bytea, jsonb) AS SELECT * FROM kafka_decode(NULL::sale, $1, 'csv', options => $2);
PREPARE json (bytea, jsonb) AS SELECT * FROM kafka_decode(NULL::sale, $1, options => $2);

-- A spreadsheet's export: each error names the next option to set
SELECT convert_to(E'Sales\r\nID;Town;Price;Sold On\r\n1;Köln;2,50;01.02.2024\r\n;;;\r\n', 'LATIN1') AS saved \gset
EXECUTE csv(:'saved', '{"delimiter": ";"}');
EXECUTE csv(:'saved', '{"skip_lines": 1}');
EXECUTE csv(:'saved', '{"skip_lines": 1, "delimiter": ";"}');
EXECUTE csv(:'saved', '{"skip_lines": 1, "delimiter": ";", "encoding": "latin-1"}');
EXECUTE csv(:'saved', '{"skip_lines": 1, "delimiter": ";", "encoding": "latin-1", "decimal_separator": ","}');
EXECUTE csv(:'saved', '{"skip_lines": 1, "delimiter": ";", "encoding": "latin-1", "decimal_separator": ",",
                        "date_order": "dmy"}');

-- Names of encodings
SELECT name, town
FROM (VALUES ('LATIN1', 'LATIN1', 'é'), ('ISO-8859-1', 'LATIN1', 'é'), ('LATIN9', 'LATIN9', '€'),
             ('ISO_8859_5', 'ISO_8859_5', 'ж'), ('WIN1252', 'WIN1252', '€'), ('windows-1252', 'WIN1252', '€'),
             ('WIN1258', 'WIN1258', 'a'), ('KOI8R', 'KOI8R', 'ж'), ('SJIS', 'SJIS', '表\~'), ('EUC_JP', 'EUC_JP', '表'),
             ('UHC', 'UHC', '한'), ('utf-8', 'UTF8', 'é')) AS known (name, written_in, sample),
     kafka_decode(NULL::sale, convert_to(jsonb_build_object('town', sample)::text, written_in::name),
                  options => jsonb_build_object('encoding', name));
EXECUTE json('{}', '{"encoding": "klingon"}');
EXECUTE json('{}', '{"encoding": "LATIN1//IGNORE"}');

-- UTF-16, and byte order marks
EXECUTE csv('\xfffe31002c00e9002c002c00', '{}');
EXECUTE csv('\x0031002c00e9002c002c', '{}');
EXECUTE csv('\xfffe31002c00e9002c002c00', '{"encoding": "UTF-16"}');
EXECUTE csv('\xfeff0031002c00e9002c002c', '{"encoding": "UTF-16"}');
EXECUTE csv('\x0031002c00e9002c002c', '{"encoding": "UTF-16"}');
EXECUTE csv('\x0031002c00e9002c002c', '{"encoding": "UTF-16BE"}');
EXECUTE csv('\xefbbbf312cc3a92c2c', '{"encoding": "LATIN1"}');
SELECT town FROM kafka_decode_text(NULL::sale, '{"town": "é"}', options => '{"encoding": "LATIN1"}');

-- Invalid bytes matter only where a column takes them
EXECUTE json('{"id": 1, "other": "\201"}', '{"encoding": "WIN1252"}');
EXECUTE json('{"town": "a\201\200"}', '{"encoding": "WIN1252"}');
EXECUTE json('{"town": "a\201\200"}', '{"encoding": "WIN1252", "invalid_text": "strip"}');

-- Raw
CREATE TYPE entry AS (body text);
CREATE TYPE document AS (kafka_offset bigint, value jsonb, note text);
CREATE TYPE both_ways AS (bytes bytea, words text);
SELECT * FROM kafka_decode_text(NULL::entry, 'not, {json', 'raw');
SELECT body = '' FROM kafka_decode_text(NULL::entry, '', 'raw');
SELECT count(*) FROM kafka_decode_text(NULL::entry, NULL, 'raw');
SELECT * FROM kafka_decode_text(NULL::document, '{"a":1}', 'raw');
SELECT * FROM kafka_decode(NULL::both_ways, '\xe9', 'raw', '{"bytes": "@value", "words": "@value"}',
                           '{"encoding": "LATIN1"}');
SELECT * FROM kafka_decode_text(NULL::both_ways, 'a', 'raw');
SELECT * FROM kafka_decode_text(NULL::entry, 'a', 'raw', '{"body": "$.a"}');

-- Too many values
SELECT * FROM kafka_decode_text(NULL::sale, '{"id": 1, "x": [' || repeat('0,', 10000000) || '0]}');
ROLLBACK;
