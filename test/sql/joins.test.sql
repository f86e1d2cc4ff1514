-- Many queries at once, against the plans that have no search.

CREATE TABLE t AS
SELECT id, id % 7 AS tenant, CASE WHEN id % 97 > 0 THEN random_vec(12) END::vec(12) AS v
FROM generate_series(1, 1500) id;
CREATE TABLE bare AS TABLE t;
CREATE INDEX t_v ON t USING akin (v);
-- The last rows stay in the index's tail.
INSERT INTO t SELECT id, id % 7, random_vec(12) FROM generate_series(1501, 1600) id;
CREATE TABLE q AS
SELECT id, id % 7 AS tenant, 1 + id % 5 AS k, nullif(id % 9, 0) * 0.4::float8 AS radius,
  CASE id WHEN 5 THEN NULL WHEN 30 THEN array_fill(0, '{12}')::vec ELSE random_vec(12) END::vec(12) AS v
FROM generate_series(1, 130) id;
CREATE TABLE parted (LIKE t) PARTITION BY HASH (id);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE t;
CREATE INDEX ON part0 USING akin (v);
ANALYZE;

SELECT same_join(format(query, tab)) FROM unnest('{t,bare,parted}'::text[]) tab, unnest(ARRAY[
  'SELECT q.id, n.* FROM q, LATERAL (SELECT v <-> q.v AS d FROM %s ORDER BY d LIMIT 10) n',
  'SELECT q.id, n.* FROM q, LATERAL (SELECT id, v <=> q.v AS d FROM %s ORDER BY d, id LIMIT 3 OFFSET 2) n',
  'SELECT q.id, n.* FROM q LEFT JOIN LATERAL (SELECT inner_product(q.v * 2, v) AS d FROM %s
     WHERE tenant = q.tenant AND id %% 2 = 0 ORDER BY d DESC NULLS LAST LIMIT q.k) n ON d > 9',
  'SELECT q.id, n.* FROM q, LATERAL (SELECT v <-> q.v AS d FROM %s ORDER BY d
     LIMIT CASE WHEN q.id %% 40 = 0 THEN 900 ELSE 1 END) n',
  'SELECT q.id, n.* FROM q, LATERAL (SELECT count(*) FROM %s WHERE v <-> q.v < q.radius) n',
  'SELECT q.id, n.id FROM q JOIN %s n ON n.v <-> q.v < 2.6',
  'SELECT q.id, n.id FROM q LEFT JOIN %s n ON q.v <-> n.v <= q.radius AND n.tenant <> q.tenant',
  'SELECT q.id, n.id FROM q JOIN %s n ON 1 - (n.v <=> q.v) > 0.8',
  'SELECT id FROM q WHERE EXISTS (SELECT FROM %s n WHERE n.v <-> q.v < 2.2)',
  'SELECT id FROM q WHERE NOT EXISTS (SELECT FROM %s n WHERE n.v <-> q.v < 2.2)'
]) query;
SELECT same_join(format('SELECT a.id, b.id FROM %s a JOIN %1$s b ON a.v <-> b.v < 1.9 AND a.id < b.id AND a.tenant = 1', tab))
FROM unnest('{t,bare}'::text[]) tab;

\set top 'SELECT q.id, n.* FROM q, LATERAL (SELECT id FROM bare ORDER BY v <-> q.v, id LIMIT 4) n'
SELECT matches(plan_of(:'top', 'ANALYZE, COSTS OFF'), 'AkinBatch.*AkinSearch.*Batches: [2-5]\n',
  'the queries run in a few batches');
BEGIN;
SELECT count(*) FROM (:top) hits \g /dev/null
SELECT pg_stat_get_xact_numscans('bare'::regclass) AS scans \gset
SELECT count(*) FROM (:top) hits \g /dev/null
SELECT is(pg_stat_get_xact_numscans('bare'::regclass) - :scans, 1::bigint, 'with no index, the table is read once');
SELECT count(*) FROM q WHERE (SELECT id FROM bare ORDER BY v <-> q.v LIMIT 1) > 0 \g /dev/null
SELECT cmp_ok(pg_stat_get_xact_numscans('bare'::regclass) - :scans, '<=', 5::bigint,
  'and a few times for a correlated subquery');
SET LOCAL work_mem = '64kB';
SELECT same_join('SELECT q.id, n.* FROM q, LATERAL (SELECT v <-> q.v AS d FROM (TABLE bare) b ORDER BY d LIMIT 2) n');
COMMIT;

-- The join itself runs again, and its outer side is a join.
SELECT same_join('SELECT g, x.* FROM generate_series(0, 2) g, LATERAL (SELECT q.id, n.* FROM q,
  LATERAL (SELECT v <-> q.v AS d FROM bare WHERE tenant = g ORDER BY d LIMIT 2) n WHERE q.tenant > g OFFSET 0) x');
SELECT same_join('SELECT q.id, a.id, b.d FROM q,
  LATERAL (SELECT id, v FROM t ORDER BY v <-> q.v, id LIMIT 1) a,
  LATERAL (SELECT v <-> a.v AS d FROM bare WHERE id <> a.id ORDER BY d LIMIT 1) b');

BEGIN;
SET LOCAL enable_partitionwise_join = on;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SELECT matches(plan_of(query), '^Append.*AkinSearch', 'a join of partitions'), is(sorted_rows(query), plain_rows(query))
FROM format('SELECT a.id FROM parted a JOIN parted b ON a.id = b.id AND a.v * 0.5 <-> b.v < 1.2 WHERE a.tenant = 1') query;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT matches(plan_of('SELECT q.id, n.id FROM q JOIN t n ON n.v <-> q.v < 2.6'), 'Gather.*AkinBatch.*Parallel Seq Scan',
  'workers share the outer rows');
CREATE TABLE in_parallel AS SELECT q.id, n.id AS other FROM q JOIN t n ON n.v <-> q.v < 2.6;
SELECT bag_eq('TABLE in_parallel', 'SELECT q.id, n.id AS other FROM q JOIN t n ON (n.v <-> q.v) + 0 < 2.6', 'in parallel');
ROLLBACK;

CREATE TABLE mixed AS SELECT id, id % 2 + 3 AS dims, random_vec(id % 2 + 3) AS v FROM generate_series(1, 600) id;
ANALYZE mixed;
SET enable_sort = off;
SELECT same_join('SELECT o.id, n.* FROM mixed o,
  LATERAL (SELECT v <-> o.v AS d FROM mixed WHERE dims = o.dims ORDER BY d LIMIT 2) n WHERE o.id < 60');
SELECT throws_ok('SELECT FROM mixed o, LATERAL (SELECT FROM mixed ORDER BY v <-> o.v LIMIT 2) n', '22000');
RESET enable_sort;

-- Changes
BEGIN;
DELETE FROM t WHERE id % 3 = 0;
UPDATE t SET tenant = 9 WHERE id % 3 = 1;
SELECT same_join('SELECT q.id, n.* FROM q, LATERAL (SELECT tenant, id FROM t ORDER BY v <-> q.v, id LIMIT 5) n');
SELECT count(DISTINCT t.id) AS near FROM t, q WHERE (t.v <-> q.v) + 0 < 2.5 \gset
WITH changed AS (UPDATE t SET v = t.v * 0.99 FROM q WHERE t.v <-> q.v < 2.5 RETURNING t.id)
SELECT is(count(*), :near::bigint, 'UPDATE by a join changes each row once') FROM changed;
ROLLBACK;

-- Row security
ALTER TABLE bare ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON bare USING (tenant = (SELECT 4));
BEGIN;
CREATE ROLE akin_tenant;
GRANT SELECT ON bare, q TO akin_tenant;
SET LOCAL ROLE akin_tenant;
SELECT same_join('SELECT q.id, n.* FROM q, LATERAL (SELECT tenant, v <-> q.v AS d FROM bare ORDER BY d LIMIT 4) n');
RESET ROLE;
DROP OWNED BY akin_tenant;
DROP ROLE akin_tenant;
COMMIT;

-- Sequences
CREATE TABLE proteins AS
SELECT id, translate(left(md5(id::text) || md5((-id)::text), 10 + id % 50), '0123456789b', 'GHIKLMNPQRS')::aa_seq AS s
FROM generate_series(1, 200) id;
ANALYZE proteins;
\set homologs 'SELECT o.id, n.* FROM proteins o, LATERAL (SELECT sw_score(o.s, s) AS d FROM proteins ORDER BY d DESC LIMIT CASE o.id WHEN 9 THEN 150 ELSE 3 END) n WHERE o.id <= 30'
SELECT same_join(:'homologs');
CREATE INDEX ON proteins USING akin (s);
SELECT same_join(:'homologs');
SELECT same_join('SELECT a.id, b.id FROM proteins a JOIN proteins b ON sw_score(a.s, b.s) >= 45 WHERE a.id <= 30');
SELECT same_join('SELECT o.id, n.* FROM proteins o, LATERAL (SELECT nw_score(s, o.s, gap_open => 5 + o.id % 2) AS d
  FROM proteins ORDER BY d DESC LIMIT 2) n WHERE o.id <= 12');
