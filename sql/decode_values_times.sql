\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

-- The first plausible count fixes a timestamp column's unit.
SELECT pg_temp.json_cases('timestamptz', $$1651043583 | 1651043583123 | 1651043583123456 | 1651043583123456789
    "1651043583" | 1651043583.123456 | 1.651043583123e12 | 946684800 | 4133980799 | 1801010101 | 0
    0 then 1651043583123 then 5 then -86400000 | 1651043583 then 2024010203
    946684799 | 4133980800 | 5 | -1651043583 | 45000 | 1e30
    1651043583 then 1651043583123 | 1651043583 then 19800 | true$$);
SELECT pg_temp.csv_cases('timestamptz', '1651043583,5', '{"decimal_separator": ","}');

-- Dates run together are not counts.
SELECT pg_temp.json_cases('timestamptz', $$"20240102" | "20240102030405" | "20240102030405.25" | "20240102T030405Z" | "99991231"
    20240102 | 20240102030405 | "2024010203" | "202401020304" | "20241302" | "240102" | "240102T030405"
    1651043583 then "20240102" | 1651043583123 then 20240102030405 | 1651043583123456 then 20240102030405123$$);
SELECT pg_temp.json_cases('date', '"20240102" | 20240102 | 19724 | 1651043583 | 0');

-- A stated unit is never doubted, and nothing wraps around.
SELECT pg_temp.json_cases('timestamptz', $$5 | -0.0000015 | 0.0000005 | 0.00000050000000000000000001 | 20240102 | 9224318015999
    9224318016000 | 1651043583123456 | 18446744073709.551616 | -1e23 | 1e999999999999$$, rules => '{"unit": "s"}');
SELECT pg_temp.json_cases('timestamp', '253402300799999999000 | -1500 | 2500', rules => '{"unit": "ns"}');
SELECT pg_temp.json_cases('date', '19724 | -1 | -0.5 | 2145042905 | 2145042906 | 4294987020', rules => '{"unit": "days"}');
SELECT pg_temp.json_cases('date', '86399999999999 | -1', rules => '{"unit": "ns"}');
SELECT pg_temp.json_cases('timestamptz(0)', '1651043583.5 | "2024-12-31 23:59:59.5Z" | "294276-12-31 23:59:59.9Z"');

-- An instant moves to the zone; a value without a zone never does.
SET TimeZone = 'America/New_York';
SELECT type, pg_temp.json_cases(type, $$1704164645 | "2024-01-02T03:04:05Z" | "2024-01-02 03:04:05 Asia/Tokyo"
    "Tue, 02 Jan 2024 03:04:05 GMT" | "20240102T030405-01" | "2024-01-02 03:04:05" | "Jan 2, 2024 3:04 PM"
    "2024-03-10 02:30" | "March 10 2024 02:30" | "March 10 2024 02:30 EST" | "2024-01-02+01:00" | "epoch" | "-infinity"$$, rules => '{"unit": "s"}')
FROM unnest('{timestamptz,timestamp,date}'::text[]) AS type;
SELECT type, pg_temp.json_cases(type, '19724', rules => '{"unit": "days"}')
FROM unnest('{timestamptz,timestamp,date}'::text[]) AS type;
SET TimeZone = 'UTC';
SELECT pg_temp.json_cases('timestamp', '"2024-01-02T03:04:05Z" | "2024-01-02T03:04:05"', '{"timezone": "Asia/Kathmandu"}');

SELECT pg_temp.json_cases('timestamptz', $$"2024-01-02T03:04:05.123456789+0545" | " 2024-01-02 03:04:05,123 " | "2024-01-02 03:04:05 UTC"
    "2024-01-02T03:04+01:00[Europe/Paris]" | "2016-12-31 23:59:60Z" | "2024-01-02 24:00" | "0044-03-15 BC" | "POSITIVE_INFINITY"
    "2024-01-02 03:04:05 GMT+00:00" | "2024-01-02 03:04:05 Etc/GMT-3"
    "2024-01-02 03:04:05 GMT+3" | "Tue Jan 02 2024 03:04:05 UTC-0100" | "2023-02-29" | "0000-00-00 00:00:00" | "2024-01-02T03:04:05+16"
    "now" | "Today" | "tomorrow 10:00" | "10:00 yesterday" | "2024-01-02 epoch" | "Jan 2 03:04:05,123" | "03:04:05" | "" | "NaN"$$);
SELECT right(pg_temp.from_csv('date', '2024-01-02' || repeat(' at', 100)), 30);

-- Without date_order, only spellings with one reading under every order load, whatever DateStyle says.
SET DateStyle = 'ISO, DMY';
SELECT pg_temp.csv_cases('date', $$2024/01/02 | 2024.1.2 | 2 Jan 2024 | 02-Jan-2024 | January 2, 2024 | 05/05/2024
    01/02/2024 | 13/02/2024 | 02/13/2024 | 1.2.2024 | 24-01-02 | 02-Jan-24 | 05/05/24 | 13/13/2024$$);
SELECT pg_temp.csv_cases('timestamp', $$01/02/2024 03:04 | 13.02.2024 03:04:05,123 | 01-02-24 | 02-Jan-24 | 2024-01-02 | 2024/1/2 | 02/13/2024$$,
                         '{"date_order": "dmy"}');
SELECT pg_temp.csv_cases('date', '01/02/2024 | 01/02/70 | 13/02/2024', '{"date_order": "mdy"}');
SELECT '01/02/2024'::date;

SELECT pg_temp.json_cases('time', $$"03:04" | "03:04:05.1234567" | "3:04 pm" | "24:00:00" | "2024-01-02 03:04:05" | 0
    "03:04:05+02" | "03:04:05Z" | "030405-08" | "now" | "25:00" | 3600 | "030405"$$);
SELECT pg_temp.json_cases('time(1)', '11045250 | 86399999 | 86400000 | 86400001 | -1', rules => '{"unit": "ms"}');
SELECT pg_temp.json_cases('timetz', $$"03:04:05Z" | "03:04:05.5-03:30" | "3:04 pm PST" | "03:04:05" | 3600 | "now"$$,
                          '{"timezone": "Asia/Tokyo"}', '{"unit": "s"}');
SELECT pg_temp.json_cases('timetz', '"2024-07-01 12:00" | "2024-01-01 12:00"', '{"timezone": "Europe/Paris"}');

SELECT pg_temp.json_cases('interval', '"1 day 02:03:04" | "P1Y2M3DT4H5M6.5S" | 0 | 90 | "90" | "soon" | "1 day, 2:03:04" | "1,5 hours"');
SELECT pg_temp.csv_cases('interval', '1,5 hours | PT0,25S', '{"decimal_separator": ","}');
SELECT pg_temp.json_cases('interval', '90000000 | -1.5 | 1e16', rules => '{"unit": "ms"}');
SELECT pg_temp.json_cases('interval', '1.5 | -1.5 | 2147483648', rules => '{"unit": "days"}');
SELECT pg_temp.json_cases('interval(0)', '1500 | "1.5 seconds"', rules => '{"unit": "ms"}');
CREATE TYPE pg_temp.wait AS (v interval);
SET IntervalStyle = 'sql_standard';
SELECT extract(epoch FROM v) FROM kafka_decode_text(NULL::pg_temp.wait, '{"v": "-1 2:00:00"}');
