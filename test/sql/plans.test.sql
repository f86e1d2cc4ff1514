-- The search among the rest of SQL: cursors, locks, joins, partitions, security and EXPLAIN.

CREATE TABLE t (id int PRIMARY KEY, tenant int, v vec(24));
INSERT INTO t SELECT id, id % 10, random_vec(24) FROM generate_series(1, 8000) id;
CREATE TABLE bare AS TABLE t;
CREATE INDEX t_v ON t USING akin (v);
ANALYZE;
SELECT quote_literal(random_vec(24)) AS q \gset
\set nearest 'SELECT id, v <-> ' :q ' AS d FROM t'
\set ordered :nearest ' ORDER BY d'

-- The planner's choices
SELECT matches(plan_of(:'ordered' || ' LIMIT 10'), 'Index: t_v', 'top-k uses the index');
SELECT matches(plan_of(:'ordered' || ', id LIMIT 10'), 'Incremental Sort.*Index: t_v', 'with a trailing key');
SELECT matches(plan_of(format('SELECT id FROM t WHERE v <-> %L < 3', :q)), 'Index: t_v', 'so does a threshold');
SELECT matches(plan_of(format('SELECT id FROM bare ORDER BY v <-> %L LIMIT 10', :q)),
  'AkinSearch\) on bare', 'with no index, it reads the heap');
SELECT doesnt_match(plan_of(:'nearest' || ' WHERE id < 20 ORDER BY d LIMIT 10'), 'AkinSearch',
  'a selective btree wins on cost');
SELECT doesnt_match(plan_of(query || ' LIMIT 1'), 'AkinSearch', left(query, 50))
FROM unnest(ARRAY[:'ordered' || ' DESC',
  format('SELECT id FROM t ORDER BY (v <-> %L) + 0', :q),
  format('SELECT id FROM t ORDER BY v <+> %L', :q),
  format('SELECT id FROM t WHERE v <-> %L > 3', :q),
  format('SELECT id FROM t TABLESAMPLE system (10) ORDER BY v <-> %L', :q),
  format('SELECT id FROM t ORDER BY v <-> (%L::vec * row_number() OVER ())', :q),
  'SELECT id FROM t ORDER BY v <-> random_vec(24)',
  'SELECT id FROM t ORDER BY v <-> (v * 2)']) query;

-- EXPLAIN ANALYZE
SELECT matches(plan_of(:'ordered' || ' LIMIT 10', 'ANALYZE'),
  'Index: t_v\n.*Device: \w+.*\n *Rows Scored: 8000\n *Rows Reranked: [12]\d\n *Transfer Time: [\d.]+ ms\n *Kernel Time: [\d.]+ ms',
  'EXPLAIN ANALYZE gives the index, the device, the rows and the times');
SELECT is(plan_of(:'ordered' || ' LIMIT 10', 'ANALYZE, FORMAT JSON')::jsonb #>> '{0,Plan,Plans,0,Index}',
  't_v', 'in JSON too');
BEGIN;
SELECT set_config('akin.device', 'cpu', true) WHERE current_setting('akin.device') = 'auto' \g /dev/null
SELECT doesnt_match(plan_of(:'ordered' || ' LIMIT 10', 'ANALYZE'), 'Fallback|backend', 'the engine scores for a named device');
COMMIT;
SELECT cmp_ok(sum(jobs), '>', 0::numeric, 'and counted the job') FROM akin_devices;

-- The select list does not compute the distance again.
SET track_functions = 'all';
BEGIN;
SELECT cardinality(hits(:'ordered' || ' LIMIT 100')) \g /dev/null
SELECT cmp_ok(coalesce(pg_stat_get_xact_function_calls('l2_distance'::regproc), 0), '=', 0::bigint,
  'the distance is computed once');
COMMIT;

-- Parameters and subqueries
PREPARE top(vec, int, int) AS SELECT id, v <=> $1 AS d FROM t WHERE tenant = $2 ORDER BY d LIMIT $3;
SET plan_cache_mode = force_generic_plan;
SET enable_sort = off;
SELECT matches(plan_of(format('EXECUTE top(%L, 3, 5)', :q)), 'Index: t_v', 'a generic plan');
SELECT is(hits(format('EXECUTE top(%L, %s, %s)', :q, k % 10, k)),
  plain_hits(format('SELECT id, v <=> %L AS d FROM t WHERE tenant = %s ORDER BY d LIMIT %s', :q, k % 10, k)),
  'takes each call''s parameters')
FROM unnest('{0,1,13,700}'::int[]) k;
RESET plan_cache_mode;
SELECT same_rows('SELECT id, v <-> (SELECT v FROM t WHERE id = 7) AS d FROM t ORDER BY d', 5);
SELECT same_rows(:'nearest' || ' WHERE (SELECT t.id % 7 = 0) AND id NOT IN (SELECT id FROM bare WHERE tenant = 1) ORDER BY d', 5);
SELECT same_rows(format('SELECT id, v <#> %L AS d FROM t WHERE v <-> %1$L < 6 ORDER BY d', :q), 5);
SELECT same_rows(format('SELECT id, v <=> %L AS d FROM t WHERE 1 - (v <=> %1$L) BETWEEN 0.4 AND 0.6 ORDER BY d', :q));
SELECT same_rows(format('SELECT t.id, t.v <-> %L AS d FROM t JOIN t other ON other.id = t.id + 1 AND other.tenant = 2 ORDER BY d', :q), 5);
SELECT same_rows(format('SELECT n.* FROM bare q, LATERAL (SELECT id, v <-> q.v AS d FROM %s ORDER BY d LIMIT 3) n WHERE q.id <= 12', tab))
FROM unnest('{t,bare}'::text[]) tab;
SELECT results_eq(format('SELECT ctid, tableoid, t::text FROM t ORDER BY v <-> %L LIMIT 3', :q),
  format('SELECT ctid, tableoid, t::text FROM t ORDER BY (v <-> %L) + 0 LIMIT 3', :q), 'system columns');

-- Cursors
BEGIN;
DECLARE forwards SCROLL CURSOR FOR :ordered;
SELECT plain_hits(:'ordered') AS expected \gset
SELECT is(hits('FETCH 5 FROM forwards'), (:'expected'::hit[])[1:5], 'a cursor');
DELETE FROM t WHERE id % 2 = 0;
INSERT INTO t SELECT -id, 0, :q FROM generate_series(1, 5000) id;
SET LOCAL akin.device = cpu;
SELECT ok(hits('FETCH ALL FROM forwards') = (:'expected'::hit[])[6:], 'keeps its snapshot to the end');
SELECT is(hits('FETCH ABSOLUTE 2 FROM forwards'), (:'expected'::hit[])[2:2], 'and scrolls');
ROLLBACK;

BEGIN;
DECLARE locking CURSOR FOR :ordered FOR UPDATE;
SELECT (hits('FETCH 2 FROM locking'))[2].id AS second \gset
UPDATE t SET tenant = -1 WHERE CURRENT OF locking;
SELECT results_eq('SELECT id FROM t WHERE tenant = -1', ARRAY[:second], 'FOR UPDATE and WHERE CURRENT OF');
SELECT count(*) AS near FROM t WHERE (v <-> :q) + 0 < 5.5 \gset
WITH changed AS (UPDATE t SET v = v * 0.999 WHERE v <-> :q < 5.5 RETURNING id)
SELECT is(count(*), :near::bigint, 'UPDATE by a threshold changes each row once') FROM changed;
ROLLBACK;

-- Partitions, one of which has its columns in another order and no index
CREATE TABLE parted (id int, v vec(24)) PARTITION BY HASH (id);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 (gone int, v vec(24), id int);
ALTER TABLE part1 DROP gone;
ALTER TABLE parted ATTACH PARTITION part1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT id, v FROM t;
CREATE INDEX ON part0 USING akin (v);
ANALYZE parted;
SELECT same_rows(format('SELECT id, v <-> %L AS d FROM parted ORDER BY d', :q), 30);
CREATE INDEX parted_v ON parted USING akin (v);
RESET enable_sort;
SELECT matches(plan_of(format('SELECT id FROM parted ORDER BY v <=> %L LIMIT 5', :q)),
  'Merge Append.*Index: part0.*Index: part1', 'partitions are merged');
SELECT all_shapes_agree('parted', :q, 'partitions');
SELECT is(akin_prewarm('parted_v'), akin_prewarm('part0_v_idx') + akin_prewarm('part1_v_idx'),
  'akin_prewarm loads each partition');

-- Partial and expression indexes
CREATE INDEX bare_partial ON bare USING akin (v) WHERE tenant = 3;
CREATE INDEX bare_prefix ON bare USING akin (subvector(v, 1, 2));
\set partial 'SELECT id, v <-> ' :q ' AS d FROM bare WHERE tenant = 3 ORDER BY d'
\set prefix 'SELECT id, subvector(v, 1, 2) <-> ''[1,1]'' AS d FROM bare ORDER BY d'
SELECT matches(plan_of(:'partial' || ' LIMIT 5'), 'bare_partial', 'a partial index'), same_rows(:'partial', 5);
SELECT doesnt_match(plan_of(replace(:'partial', '= 3', '= 4') || ' LIMIT 5'), 'bare_partial', 'only where it applies');
SELECT matches(plan_of(:'prefix' || ' LIMIT 5'), 'bare_prefix', 'an expression index'), same_rows(:'prefix', 5);
DROP INDEX bare_partial, bare_prefix;

-- With no index: in parallel, and past work_mem
\set heap 'SELECT id, v <-> ' :q ' AS d FROM bare ORDER BY d'
BEGIN;
SET LOCAL work_mem = '64kB';
SELECT same_rows(:'heap');
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT matches(plan_of(:'heap' || ' LIMIT 10', 'ANALYZE'),
  'Gather Merge.*Parallel Custom Scan.*Rows Scored: 8000', 'workers share the heap');
SELECT results_eq(format('SELECT ARRAY(SELECT (id, d)::hit FROM (%s LIMIT 300) n)', :'heap'),
  format('SELECT %L::hit[]', plain_hits(:'heap' || ' LIMIT 300')), 'and give the same rows');
COMMIT;

-- Row security. A hidden row of other dimensions raises no error, and is not counted.
CREATE TABLE guarded AS SELECT id, tenant, v::vec FROM t;
ALTER TABLE guarded ALTER v TYPE vec;
INSERT INTO guarded VALUES (0, 5, '[1]');
CREATE INDEX guarded_v ON guarded USING akin (v);
ANALYZE guarded;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (tenant = 4);
BEGIN;
CREATE ROLE akin_tenant;
GRANT SELECT ON guarded TO akin_tenant;
SET LOCAL ROLE akin_tenant;
\set guarded 'SELECT id, v <-> ' :q ' AS d FROM guarded'
SELECT is(hits(:'guarded' || ' ORDER BY d LIMIT 20'),
  ARRAY(SELECT h FROM unnest(:'expected'::hit[]) h WHERE id % 10 = 4 LIMIT 20), 'row security');
SET LOCAL enable_seqscan = off;
SELECT same_rows(:'guarded' || format(' WHERE v <-> %L < 6', :q));
SELECT doesnt_match(plan_of(:'guarded' || ' ORDER BY d LIMIT 20', 'ANALYZE'), 'Rows Removed',
  'EXPLAIN does not count hidden rows');
SELECT throws_ok(:'ordered' || ' LIMIT 1', '42501', NULL, 'a search needs SELECT');
SELECT throws_ok($$SELECT akin_prewarm('t_v')$$, '42501', NULL, 'so does akin_prewarm');
SELECT cmp_ok(akin_prewarm('guarded_v'), '>', 8000::bigint * 24, 'which returns the bytes held');
SELECT isnt_empty('TABLE akin_devices', 'anyone may read akin_devices');
RESET ROLE;
DROP OWNED BY akin_tenant;
DROP ROLE akin_tenant;
COMMIT;
