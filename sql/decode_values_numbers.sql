\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

-- Integers are exact.
SELECT pg_temp.json_cases('int', $$0 | -0 | 2147483647 | -2147483648 | 1.0 | 1e3 | 1200e-2 | 0e999999999999999999999
    "42" | " +42 " | "007" | null
    2147483648 | -2147483649 | 1.5 | 1e-1 | 1.0000000000000000000000001 | 1e999999999999999999999
    "NaN" | "" | "0x10" | "1_000" | "12 monkeys" | true | [1] | {"a":1}$$);
SELECT pg_temp.json_cases('smallint', '32767 | -32768 | 32768 | 65536');
SELECT pg_temp.json_cases('bigint', $$9007199254740993 | 9.223372036854775807e18 | -9223372036854775808.0
    9223372036854775808 | 18446744073709551617$$);
SELECT pg_temp.json_cases('oid', '4294967295 | -1');
SELECT pg_temp.json_cases('xid', '7 | "seven"');
SELECT pg_temp.json_cases('xid8', '18446744073709551615 | 18446744073709551616');
SELECT pg_temp.csv_cases('int', 'NULL | \N');

-- numeric keeps every digit, and rounds only to a declared scale.
SELECT pg_temp.json_cases('numeric', $$0.10000000000000000001 | 555000111222333444555666 | 1.50 | -0.00 | 1.5e3 | 15e-4
    ".5" | "5." | "NaN" | "NAN" | "inf" | "-Infinity" | "POSITIVE_INFINITY" | "NEGATIVE_INFINITY"
    1e131072 | 1e-16384 | 1e99999999999999999999 | "1e" | "." | "-"$$);
SELECT length(pg_temp.from_json('numeric', '1e131071')), length(pg_temp.from_json('numeric', '1e-16383'));
SELECT pg_temp.json_cases('numeric(5,2)', $$1 | 1.005 | -1.005 | 0.004 | -0.004 | 0.005 | 99.999 | 999.994 | 1e-99999 | "NaN"
    999.995 | 1000 | "Infinity"$$);
SELECT pg_temp.json_cases('numeric(2,-3)', '499 | 500 | 99499 | 99500');
SELECT pg_temp.json_cases('numeric(2,4)', '0.00994 | 0.00995 | 0');

-- With a scale, all text is base64, even text that is digits too. Numbers stay as they are.
SELECT pg_temp.json_cases('numeric(10,2)', '"ELM=" | "1234"');
SELECT pg_temp.json_cases('numeric', $$"ELM=" | "+w==" | "AA==" | "gAAAAAAAAAAAAAAAAAAAAA==" | "1234" | 12.5 | "NAN" | "Infinity"
    "12.50" | "" | "QQ==QQ=="$$, rules => '{"scale": 2}');
SELECT pg_temp.json_cases('bigint', '"ELM=" | "1234"', rules => '{"scale": 0}');
SELECT right(pg_temp.from_json('numeric', '"' || repeat('AAAA', 342) || '"', rules => '{"scale": 0}'), 55);
SELECT pg_temp.json_cases('numeric', $${"scale":3,"value":"AIA="} | {"value":"/38=","scale":0}
    {"scale":2,"value":"1234"} | {"scale":2,"value":1234}$$);

SELECT pg_temp.json_cases('float8', $$0.1 | -0 | 1.7976931348623157e308 | 5e-324 | "+1.5" | "nan" | "-inf" | "POSITIVE_INFINITY"
    1e309 | 1e-400 | "0x1p3" | "infinite"$$);
-- Through a double, the second would round twice and become 1.
SELECT pg_temp.json_cases('float4', '0.1 | 1.00000005960464477539062500001 | 3.5e38 | 1e-46');

SELECT pg_temp.json_cases('bool', $$true | false | "TRUE" | " f " | "yes" | "No" | "on" | "off" | "1" | 0 | 1.0
    2 | -1 | "o" | "" | "falsely" | "t\u0000" | []$$);

-- Separators. Text is taken only where it has one reading.
SELECT pg_temp.csv_cases('numeric', $$1.234 | 1,234.5 | -1,234,567
    1,5 | 1,234 | 1.234,5 | 12,34.5 | 1,234.567,8 | 1 234$$);
SELECT pg_temp.csv_cases('numeric', $$1,5 | 1,234 | -1.234,50 | 1.234.567 | 1,5e2 | 1.5 | 0.125 | 1234.567
    1.234 | 1,234.5 | 1,2,3$$, '{"decimal_separator": ","}');
SELECT pg_temp.json_cases('float8', '1.234 | "1,234" | "1.234"', '{"decimal_separator": ","}');
SELECT pg_temp.csv_cases('int', '12,0 | 1.000 | 1.000,00', '{"decimal_separator": ","}');

SELECT pg_temp.json_cases('money', $$12.5 | 1e2 | 0.005 | "$1,234.56" | "-$5.00"
    "1,5" | "€5" | "" | "NaN" | 1e17$$);
SELECT pg_temp.csv_cases('money', '1,5', '{"decimal_separator": ","}');
