-- Streams that load from a real broker.
\pset null (null)
\pset format unaligned
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\getenv brokers KAFKA_BROKERS
SELECT 'regress-' || gen_random_uuid() AS csv_topic, 'regress-' || gen_random_uuid() AS json_topic \gset
\setenv CSV_TOPIC :csv_topic
\setenv JSON_TOPIC :json_topic

-- CSV by position, with each epoch column finding its own unit
\! echo '1,Beijing,123.05,true,1651043583,1651043583123,1651043583123456' | kcat -P -b "$KAFKA_BROKERS" -t "$CSV_TOPIC"
CREATE TABLE sales (id int, city text, amount numeric, paid bool, s timestamptz, ms timestamptz, us timestamptz);
SELECT kafka_stream_create('sales', :'csv_topic', 'sales', :'brokers', format => 'csv');
SELECT kafka_stream_wait('sales');
TABLE sales;
SELECT column_name, unit FROM kafka_stream.mappings WHERE unit_inferred ORDER BY 1;

-- JSON by name and by path, with bad messages among the good
\! printf '%s\n' '{"ID":1,"at":{"city":"Oslo"}}' '{"id":"one"}' '{"id":1}' '{"id":2,"extra":0}' '{"id":' | kcat -P -b "$KAFKA_BROKERS" -t "$JSON_TOPIC"
CREATE TABLE places (id int PRIMARY KEY, city text DEFAULT 'nowhere', pos bigint);
SELECT kafka_stream_create('places', :'json_topic', 'places', :'brokers',
                           mapping => '{"city": "$.at.city", "pos": "@offset"}');
SELECT kafka_stream_wait('places');
TABLE places ORDER BY id;
SELECT message_offset, convert_from(value, 'UTF8') AS value, sqlstate, column_name, error
FROM kafka_stream.dead_letters ORDER BY 1;
SELECT stream, state, lag, lag_time, messages, rows, skipped, rejected, unmapped_fields FROM kafka_stream.status;
SELECT stream, partition, next_offset, kafka_oldest, kafka_newest, lag FROM kafka_stream.partitions ORDER BY 1;

-- Reloading
SELECT partition, next_offset, consume_from, replayed, skipped, dead_letters
FROM kafka_offset_reset('places', '0:2', dry_run => true);
BEGIN;
TRUNCATE places;
SELECT partition, next_offset, consume_from, replayed, skipped, dead_letters
FROM kafka_offset_reset('places', 'earliest');
COMMIT;
SELECT kafka_stream_wait('places');
TABLE places ORDER BY id;
SELECT message_offset FROM kafka_stream.dead_letters ORDER BY 1;

SELECT kafka_stream_drop('sales'), kafka_stream_drop('places');
DROP TABLE sales, places;
