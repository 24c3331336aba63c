-- Profiles, and the commands that reach them as foreign servers. No broker is needed.
\pset null (null)
\pset format unaligned
CREATE TEMP VIEW profiles AS
SELECT srvname, srvoptions, umoptions
FROM pg_foreign_server LEFT JOIN pg_user_mapping ON umserver = pg_foreign_server.oid ORDER BY 1;
\set sasl '{"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": "app", "sasl.password": "a=b''c"}'

-- Secrets go in the user mapping
SELECT kafka_profile_create('open', '127.0.0.1:1');
SELECT kafka_profile_create('Locked up', '127.0.0.1:1', :'sasl');
TABLE profiles;

-- Altering merges, and a null unsets
SELECT kafka_profile_alter('Locked up', '127.0.0.1:2', '{"sasl.password": 12345}');
TABLE profiles;
SELECT kafka_profile_alter('Locked up', options => '{"security.protocol": "ssl", "sasl.mechanism": null,
                                                     "sasl.username": null, "sasl.password": null}');
TABLE profiles;

-- Replacing converges, and writes nothing the second time
SELECT kafka_profile_create('open', '127.0.0.1:1');
SELECT kafka_profile_create('Locked up', '127.0.0.1:3', :'sasl', or_replace => true);
TABLE profiles;
BEGIN;
SELECT kafka_profile_create('Locked up', '127.0.0.1:3', :'sasl', or_replace => true);
SELECT pg_current_xact_id_if_assigned();
COMMIT;
SELECT kafka_profile_create('Locked up', '127.0.0.1:3', or_replace => true);
TABLE profiles;

-- Mistakes. No error repeats a secret.
SELECT kafka_profile_create(' ', '127.0.0.1:1');
SELECT kafka_profile_create(repeat('n', 64), '127.0.0.1:1');
SELECT kafka_profile_create('p', NULL);
SELECT kafka_profile_create('p', '');
SELECT kafka_profile_create('p', 'app:hunter2@127.0.0.1:1');
SELECT kafka_profile_create('p', '127.0.0.1:1', '"sasl.password=hunter2"');
SELECT kafka_profile_create('p', '127.0.0.1:1', '{"sasl.password": ["hunter2"]}');
SELECT kafka_profile_create('p', '127.0.0.1:1', '{"sasl.pasword": "hunter2"}');
SELECT kafka_profile_alter('open', options => '{"sasl.pasword": null}');
SELECT kafka_profile_alter('p');
SELECT * FROM kafka_profile_test('p');
SELECT kafka_profile_drop('p');
SELECT kafka_profile_drop('p', if_exists => true);
BEGIN READ ONLY;
SELECT kafka_profile_alter('open', '127.0.0.1:2');
ROLLBACK;

-- The server's own commands keep to the same rules
CREATE SERVER p FOREIGN DATA WRAPPER kafka_stream;
ALTER SERVER open OPTIONS (DROP brokers);
ALTER SERVER open OPTIONS (SET brokers 'two words');
ALTER SERVER open OPTIONS (ADD "sasl.password" 'hunter2');
CREATE USER MAPPING FOR PUBLIC SERVER open OPTIONS ("sasl.username" 'app');
CREATE USER MAPPING FOR PUBLIC SERVER open OPTIONS (brokers '127.0.0.1:2');
CREATE USER MAPPING FOR CURRENT_USER SERVER open OPTIONS ("sasl.password" 'hunter2');
CREATE FOREIGN TABLE topic (id int) SERVER open;
ALTER FOREIGN DATA WRAPPER kafka_stream OPTIONS (brokers '127.0.0.1:2');

-- A registry's credentials are secrets, wherever they are given
SELECT kafka_profile_create('r', '127.0.0.1:1', '{"schema_registry_url": "https://a%40b:12/3+4@127.0.0.1:1/api",
                                                  "schema_registry_timeout": 0.5}');
SELECT * FROM profiles WHERE srvname = 'r';
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": "http://app:next@127.0.0.1:2"}');
SELECT * FROM profiles WHERE srvname = 'r';
ALTER SERVER r OPTIONS (SET schema_registry_url 'http://app:hunter2@127.0.0.1:1');
ALTER SERVER r OPTIONS (SET schema_registry_url 'http://127.0.0.1:12/hunter2@127.0.0.1:1');
ALTER SERVER r OPTIONS (ADD schema_registry_token 'hunter2');
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": "http://app:hunter2@127.0.0.1:1",
                                             "schema_registry_password": "other"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": "127.0.0.1:1"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": "http://a:b@127.0.0.1:1,http://a:b@127.0.0.1:2"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": "http://127.0.0.1:1?key=hunter2"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_url": null}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_username": null}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_token": "hunter2"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_identity_pool": "a\r\nHost: b"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_ca_pem": "ca.pem"}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_timeout": 0}');
SELECT kafka_profile_alter('r', options => '{"schema_registry_connect_timeout": 600}');
SELECT kafka_profile_alter('r', options => '{"schema.registry.url": "http://127.0.0.1:1"}');
SELECT kafka_profile_drop('r');

-- Another wrapper's servers are not profiles, and are left alone
CREATE FOREIGN DATA WRAPPER other;
CREATE SERVER elsewhere FOREIGN DATA WRAPPER other;
CREATE USER MAPPING FOR CURRENT_USER SERVER elsewhere;
SELECT kafka_profile_create('elsewhere', '127.0.0.1:1', or_replace => true);
SELECT kafka_profile_drop('elsewhere');
DROP USER MAPPING FOR CURRENT_USER SERVER elsewhere;
DROP SERVER elsewhere;
DROP FOREIGN DATA WRAPPER other;

-- A stream holds on to its profile, under any name
CREATE TABLE profiled (id int);
SELECT kafka_stream_create('profiled', 'topic', 'profiled', profile => 'open', start => false, connect => false);
ALTER SERVER open RENAME TO "Wide open";
SELECT profile FROM kafka_stream.streams WHERE name = 'profiled';
SELECT kafka_profile_drop('Wide open');
DROP SERVER "Wide open" CASCADE;
SELECT kafka_stream_alter('profiled', profile => 'Locked up');
SELECT kafka_profile_drop('Wide open');
SELECT kafka_stream_drop('profiled');
SELECT kafka_profile_drop('Locked up');
TABLE profiles;
DROP TABLE profiled;
