-- What the decode_values tests share. Its objects are temporary, so each test starts afresh.
\pset format unaligned
\pset tuples_only on
SET TimeZone = 'UTC';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = 'postgres';
SET lc_monetary = 'C';
SET client_min_messages = warning;

-- A row type whose one column, v, has the given type.
CREATE FUNCTION pg_temp.row_of(type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text := 'pg_temp.row_' || md5(type);
BEGIN
    IF to_regtype(name) IS NULL THEN
        EXECUTE format('CREATE TYPE %s AS (v %s)', name, type);
    END IF;
    RETURN name;
END $$;

-- The values that a message gives, as the type prints them, or why it is rejected.
CREATE FUNCTION pg_temp.decode(type text, message bytea, format text, options jsonb, rules jsonb)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    row_type text := pg_temp.row_of(type);
    result text;
    hint text;
BEGIN
    BEGIN
        EXECUTE format($q$SELECT string_agg(CASE num_nulls(v) WHEN 1 THEN 'NULL' ELSE format('%%s', v) END, '; ')
                          FROM kafka_decode(NULL::%s, $1, $2, $3, $4)$q$, row_type)
            INTO result USING message, format, CASE WHEN rules IS NOT NULL THEN jsonb_build_object('v', rules) END, options;
        RETURN result;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RETURN concat('REJECTED ', SQLSTATE, ' ', replace(SQLERRM, 'column "v": ', ''), ' HINT: ' || nullif(hint, ''));
    END;
END $$;

-- One JSON value, or several for the same column with " then " between them.
CREATE FUNCTION pg_temp.from_json(type text, value text, options jsonb = NULL, rules jsonb = NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.decode(type, convert_to('{"v":' || replace(value, ' then ', '} {"v":') || '}', 'UTF8'),
                          'json', options, rules)
$$;

CREATE FUNCTION pg_temp.from_csv(type text, value text, options jsonb = NULL, rules jsonb = NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.decode(type, convert_to('"' || replace(value, '"', '""') || '"', 'UTF8'), 'csv', options, rules)
$$;

-- A table of results for values with " | " or a line break between them.
CREATE FUNCTION pg_temp.json_cases(type text, cases text, options jsonb = NULL, rules jsonb = NULL)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT value || ' => ' || pg_temp.from_json(type, value, options, rules)
    FROM regexp_split_to_table(btrim(cases, E' \n'), ' \| |\n *') AS value
$$;

CREATE FUNCTION pg_temp.csv_cases(type text, cases text, options jsonb = NULL, rules jsonb = NULL)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT value || ' => ' || pg_temp.from_csv(type, value, options, rules)
    FROM regexp_split_to_table(btrim(cases, E' \n'), ' \| |\n *') AS value
$$;
