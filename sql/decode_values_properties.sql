\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/decode_values.sql
\set ECHO all

-- Each direct conversion against the type's own input function. A line gives the type, whether many
-- accepted and any refused inputs were compared, and the first disagreements, of which there should be none.
SELECT setseed(0.25);

CREATE FUNCTION pg_temp.below(n int) RETURNS int LANGUAGE sql AS 'SELECT floor(random() * n)::int';
CREATE FUNCTION pg_temp.pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS
    'SELECT choices[1 + pg_temp.below(cardinality(choices))]';
-- Runs of 0 and 9 are what exercise carries and trimming.
CREATE FUNCTION pg_temp.digits(n int) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(substr(alphabet, 1 + pg_temp.below(length(alphabet)), 1), ''), '')
    FROM pg_temp.pick('0123456789', '0123456789', '09', '99995', '00005') AS alphabet, generate_series(1, n)
$$;
CREATE FUNCTION pg_temp.two(n int) RETURNS text LANGUAGE sql AS $$SELECT to_char(n, 'FM00')$$;

-- Compares the stored bytes, with the input function called as COPY calls it.
CREATE FUNCTION pg_temp.compare(type text, inputs text[], format text = 'csv') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    row_type text := pg_temp.row_of(type);
    input text;
    quoted text;
    same bool;
    accepted int := 0;
    refused int := 0;
    wrong text[] := '{}';
BEGIN
    FOREACH input IN ARRAY inputs LOOP
        quoted := '"' || replace(input, '"', '""') || '"';
        BEGIN
            EXECUTE format('SELECT $1::%s', row_type) USING '(' || replace(quoted, '\', '\\') || ')';
        EXCEPTION WHEN data_exception THEN
            refused := refused + 1;
            IF pg_temp.from_csv(type, input) NOT LIKE 'REJECTED 22%' THEN
                wrong := wrong || input;
            END IF;
            CONTINUE;
        END;
        accepted := accepted + 1;
        EXECUTE format('SELECT record_image_eq(ours, $1::%1$s) FROM kafka_decode_text(NULL::%1$s, $2, $3) AS ours', row_type)
            INTO same
            USING '(' || replace(quoted, '\', '\\') || ')', CASE format WHEN 'csv' THEN quoted ELSE '{"v":' || input || '}' END, format;
        IF same IS NOT TRUE THEN
            wrong := wrong || input;
        END IF;
    END LOOP;
    RETURN format('%s: accepted %s, refused %s, wrong %s', type, accepted > 50, refused > 0, wrong[:5]);
END $$;

SELECT pg_temp.compare(type, array(
    SELECT pg_temp.pick('', '-', '+') || pg_temp.digits(1 + pg_temp.below(width)) FROM generate_series(1, 300)))
FROM (VALUES ('int2', 6), ('int4', 11), ('int8', 21)) AS types (type, width);

CREATE FUNCTION pg_temp.decimals(width int, exponents int) RETURNS text[] LANGUAGE sql AS $$
    SELECT array_agg(pg_temp.pick('', '-') || pg_temp.digits(1 + pg_temp.below(width))
                     || pg_temp.pick('', '.' || pg_temp.digits(pg_temp.below(width)))
                     || pg_temp.pick('', 'e' || pg_temp.below(2 * exponents) - exponents))
           || '{NaN,Infinity,-inf,0,-0.0,1e,1..2}'
    FROM generate_series(1, 500)
$$;
SELECT pg_temp.compare(type, pg_temp.decimals(width, exponents))
FROM (VALUES ('numeric', 8, 8), ('numeric', 90, 300), ('numeric(6,2)', 6, 6), ('numeric(9,0)', 9, 4), ('numeric(5,5)', 7, 12),
             ('numeric(4,-3)', 8, 4), ('numeric(3,7)', 3, 14), ('numeric(200,70)', 90, 90),
             ('float4', 12, 50), ('float8', 22, 330)) AS types (type, width, exponents);

SELECT pg_temp.compare('bool', array(
    SELECT pg_temp.pick('', ' ') || left(pg_temp.pick('true', 'FALSE', 'Yes', 'no', 'on', 'OFF', '1', '0', 'maybe')
                                         || pg_temp.pick('', '', 'x'), 1 + pg_temp.below(6))
    FROM generate_series(1, 200)));

SELECT pg_temp.compare(type, array(
    SELECT (SELECT 'a' || string_agg(pg_temp.pick('a', 'b', ' ', ' ', 'é', '語', '😀', '"', '\'), '')
            FROM generate_series(0, n % 20))
    FROM generate_series(1, 200) AS n))
FROM unnest('{text,varchar(9),char(9)}'::text[]) AS type;

SELECT pg_temp.compare('uuid', array(
    SELECT pg_temp.pick(id, upper(id), replace(id, '-', ''), overlay(id PLACING pg_temp.pick('g', '-', '0') FROM 1 + n % 36))
    FROM generate_series(1, 300) AS n, LATERAL (SELECT md5(n::text)::uuid::text) AS made (id)));

CREATE FUNCTION pg_temp.clock() RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.two(pg_temp.pick('1', '2', '2', '23', pg_temp.below(25)::text)::int) || ':' || pg_temp.two(pg_temp.below(61))
           || pg_temp.pick('', ':' || pg_temp.pick('59', pg_temp.two(pg_temp.below(62)))
                               || pg_temp.pick('', '.' || pg_temp.digits(1 + pg_temp.below(17)), '.' || pg_temp.digits(6) || '5'))
$$;
CREATE FUNCTION pg_temp.utc_offset() RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.pick('Z', ' UTC', pg_temp.pick('+', '-', ' -') || pg_temp.two(pg_temp.below(17)) || pg_temp.pick('', ':30', '45', ':60'))
$$;
-- Half of the days are ones on which a zone below changes its clocks.
CREATE FUNCTION pg_temp.day() RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.pick(
        pg_temp.pick('2024-03-10', '2024-11-03', '2024-03-31', '2024-10-27', '2024-04-07', '2024-10-06', '2011-12-30', '2999-03-10'),
        to_char(pg_temp.pick((1850 + pg_temp.below(250))::text, pg_temp.below(10000)::text)::int, 'FM0000')
            || pg_temp.pick('-', '-', '-', '/') || pg_temp.two(1 + pg_temp.below(12)) || '-' || pg_temp.two(pg_temp.below(33)))
$$;
CREATE FUNCTION pg_temp.timestamps(zoned bool) RETURNS text[] LANGUAGE sql AS $$
    SELECT array_agg(pg_temp.day() || pg_temp.pick('T', ' ') || pg_temp.clock() || CASE WHEN zoned THEN pg_temp.utc_offset() ELSE '' END)
    FROM generate_series(1, 200)
$$;

-- Instants, as text and as counts, against the server's casts from timestamptz.
CREATE FUNCTION pg_temp.compare_instants(type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    at timestamptz;
    expected text;
    input record;
    compared int := 0;
    wrong text[] := '{}';
BEGIN
    FOR i IN 1..40 LOOP
        at := pg_temp.pick('2024-03-10', '2024-11-03', '2024-03-31', '2024-10-06', '2011-12-30', '1883-11-18', '2999-03-10')::timestamptz
              + random() * interval '5 hours' * pg_temp.pick('1', '-1', '10000')::int;
        EXECUTE format('SELECT $1::%s::text', type) INTO expected USING at;
        FOR input IN
            SELECT trim_scale(extract(epoch FROM at) * per_second)::text AS value, jsonb_build_object('unit', unit) AS rules
            FROM (VALUES ('s', 1), ('ms', 1e3), ('us', 1e6), ('ns', 1e9)) AS units (unit, per_second)
            UNION ALL
            SELECT to_char(at AT TIME ZONE 'UTC', layout), NULL
            FROM unnest(ARRAY['YYYY-MM-DD"T"HH24:MI:SS.US"Z"', 'Dy, DD Mon YYYY HH24:MI:SS.US "GMT"']) AS layout
        LOOP
            compared := compared + 1;
            IF pg_temp.from_csv(type, input.value, rules => input.rules) IS DISTINCT FROM expected THEN
                wrong := wrong || input.value;
            END IF;
        END LOOP;
    END LOOP;
    RETURN format('%s: %s instants, wrong %s', type, compared, wrong[:5]);
END $$;

CREATE FUNCTION pg_temp.compare_in(zone text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT set_config('TimeZone', zone, true);
    SELECT pg_temp.compare(type, pg_temp.timestamps(zoned))
    FROM (VALUES ('timestamptz', true), ('timestamptz', false), ('timestamptz(2)', false), ('timestamp', false),
                 ('timestamp(0)', false), ('date', false)) AS types (type, zoned)
    UNION ALL
    SELECT pg_temp.compare_instants(type) FROM unnest('{timestamptz,timestamp,timestamp(3),date}'::text[]) AS type
$$;
SELECT zone, pg_temp.compare_in(zone)
FROM unnest('{UTC,America/New_York,Europe/Dublin,Australia/Lord_Howe,Pacific/Apia}'::text[]) AS zone;

SELECT pg_temp.compare(type, array(
    SELECT pg_temp.clock() || CASE WHEN type LIKE 'timetz%' THEN pg_temp.utc_offset() ELSE '' END FROM generate_series(1, 300)))
FROM unnest('{time,time(1),timetz,timetz(4)}'::text[]) AS type;

-- Containers pass 32 entries, where jsonb stores an offset in place of a length, and keys repeat.
CREATE FUNCTION pg_temp.document(depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    size int := pg_temp.pick('0', '1', '3', '5', CASE WHEN depth = 1 THEN '70' ELSE '2' END)::int;
BEGIN
    RETURN CASE pg_temp.below(CASE WHEN depth > 0 THEN 8 ELSE 3 END)
        WHEN 0 THEN pg_temp.pick('true', 'false', '[null]')
        WHEN 1 THEN pg_temp.pick('', '-') || pg_temp.below(100000) || pg_temp.pick('', '.50', 'e-70', 'E+300')
        WHEN 2 THEN '"' || repeat(pg_temp.pick('a', 'é', '\n', '\ud83d\ude00'), pg_temp.below(6)) || '"'
        WHEN 3 THEN (SELECT concat('[', string_agg(pg_temp.document(depth - 1), ', '), ']') FROM generate_series(1, size))
        ELSE (SELECT concat('{', string_agg(format('"%s":%s', pg_temp.digits(pg_temp.below(3)) || pg_temp.pick('', 'é', 'zz'),
                                                   pg_temp.document(depth - 1)), ','), '}')
              FROM generate_series(1, size))
    END;
END $$;
SELECT pg_temp.compare('jsonb', array(SELECT pg_temp.document(3) FROM generate_series(1, 150)), format)
FROM unnest('{json,csv}'::text[]) AS format;

-- Literals that the server wrote, and the same with one character changed.
CREATE TYPE pg_temp.note AS (a text, b text[], c text);
CREATE FUNCTION pg_temp.awkward() RETURNS text LANGUAGE sql AS $$
    SELECT nullif(pg_temp.pick('', 'a', '"', '\', ' ', ',') || pg_temp.pick('', 'NULL', '(', ')', '}', ']', '"'), 'a')
$$;
CREATE FUNCTION pg_temp.damaged(literal text) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.pick(literal, overlay(literal PLACING pg_temp.pick('"', '\', ',', ')', ' ')
                                         FROM 1 + pg_temp.below(length(literal) + 1) FOR 1))
$$;
SELECT pg_temp.compare('pg_temp.note', array(
    SELECT pg_temp.damaged(ROW(pg_temp.awkward(), ARRAY[pg_temp.awkward(), pg_temp.awkward()], pg_temp.awkward())::text)
    FROM generate_series(1, 400)));
SELECT pg_temp.compare('numrange', array(
    SELECT pg_temp.damaged(numrange(nullif(pg_temp.below(5), 0), nullif(4 + pg_temp.below(5), 8), pg_temp.pick('[]', '()', '[)'))::text)
    FROM generate_series(1, 300)));
