-- The index as a database object, and the settings.

CREATE TABLE pool AS SELECT n, random_vec(768) AS v FROM generate_series(0, 99) n;
CREATE TABLE t AS
SELECT a.n * 100 + b.n AS id, (a.v + b.v * 0.7)::vec(768) AS v FROM pool a, pool b WHERE a.n < 60;
SELECT quote_literal(random_vec(768)) AS q \gset
\set ordered 'SELECT id, v <-> ' :q ' AS d FROM t ORDER BY d'

-- TOASTed rows, in storage order and then out of it
SELECT same_rows(:'ordered', 50);
SELECT matches(plan_of(format('SELECT id FROM t WHERE v <-> %L < 40', :q)), 'AkinSearch',
  'a threshold on TOASTed rows reads them in batches');
UPDATE t SET id = -id WHERE id % 3 = 0;
UPDATE t SET v = v * 1.01 WHERE id % 5 = 0;
DELETE FROM t WHERE id BETWEEN 1000 AND 1100;
SELECT same_rows(:'ordered');

SET maintenance_work_mem = '1MB';
CREATE INDEX CONCURRENTLY t_v ON t USING akin (v);
SELECT same_rows(:'ordered', 50);
RESET maintenance_work_mem;
REINDEX INDEX CONCURRENTLY t_v;
SELECT same_rows(:'ordered', 50);
SELECT cmp_ok(pg_relation_size('t_v'), '<', (count(*) * 768 * 4 / 3)::bigint,
  'under a third of the raw vectors') FROM t;
VACUUM FULL t;
SELECT same_rows(:'ordered', 50);

CREATE TABLE filled (LIKE t INCLUDING INDEXES);
INSERT INTO filled TABLE t;
SELECT cmp_ok(pg_indexes_size('filled'), '<', pg_relation_size('t_v') * 3 / 2,
  'filled by inserts, it is under one and a half times as large');
DELETE FROM filled WHERE id % 2 = 0;
VACUUM filled;
SELECT is(reltuples::bigint, (SELECT count(*) FROM filled), 'VACUUM counts its rows')
FROM pg_class WHERE relname = 'filled_v_idx';

-- Other ways to store the column
CREATE DOMAIN embedding AS vec(600);
CREATE UNLOGGED TABLE unlogged (id int, v embedding);
CREATE TEMPORARY TABLE temporary (id int, v vec);
ALTER TABLE temporary ALTER v SET STORAGE extended;
SELECT format($$INSERT INTO %s SELECT id, random_vec(3) || array_fill(id %% 4, '{597}')::vec
                FROM generate_series(1, 600) id$$, tab),
       format('CREATE INDEX ON %s USING akin (v)', tab),
       format($$SELECT matches(plan_of(query || ' LIMIT 9'), 'Index', %L), same_rows(query, 9)
                FROM format('SELECT id, v <=> %%L::vec AS d FROM %1$s ORDER BY d', random_vec(600)) query$$, tab)
FROM unnest('{unlogged,temporary}'::text[]) tab \gexec

-- What it refuses
SELECT throws_ok('CREATE INDEX ON t USING akin (id)', '42804', 'an akin index cannot hold type integer');
SELECT throws_ok('CREATE INDEX ON t USING akin (v) WITH (lists = 10)', '22023', 'unrecognized parameter "lists"');
SELECT throws_ok('CREATE UNIQUE INDEX ON t USING akin (v)', '0A000');
SELECT throws_ok('CREATE INDEX ON t USING akin (v, v)', '0A000');
SELECT throws_ok($$SELECT akin_prewarm('t')$$, '42809');
SELECT throws_ok($$SELECT akin_prewarm('pg_class_oid_index')$$, '42809', '"pg_class_oid_index" is not an akin index');

-- An index that no query may use passes no check
CREATE TABLE texts AS SELECT unnest('{"[1,2]",bad}'::text[]) AS x;
\set ON_ERROR_STOP off
CREATE INDEX CONCURRENTLY failed ON texts USING akin ((x::vec));
\set ON_ERROR_STOP on
CREATE TABLE parted (id int, v vec) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE INDEX incomplete ON ONLY parted USING akin (v);
SELECT throws_ok(format('SELECT %s(%L)', function, index), '55000', format('index "%s" is not valid', index))
FROM unnest('{akin_check,akin_prewarm}'::text[]) function, unnest('{failed,incomplete}'::text[]) index;

-- Settings
SELECT throws_ok('SET akin.device = tpu', '22023');
SELECT throws_ok('SET akin.recall = 1.5', '22023');
SELECT throws_ok('SET akin.threads = 1', '55P02');
CREATE TABLE empty (v vec);
SET akin.device = 'cuda:99';
SELECT throws_like(:'ordered' || ' LIMIT 1', 'device "cuda:99" is not available: %');
SELECT throws_ok($$SELECT * FROM empty ORDER BY v <-> '[1]'$$, '55000', NULL, 'even with nothing to score');
SET akin.device = auto;
CREATE INDEX ON empty USING akin (v);
INSERT INTO empty VALUES ('[2]');
SET enable_sort = off;
SELECT matches(plan_of($$SELECT * FROM empty ORDER BY v <-> '[1]'$$, 'ANALYZE'),
  'Device: cpu \(backend[^\n]*\n *Rows Scored', 'a small job stays in the backend');
