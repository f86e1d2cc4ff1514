-- The search evaluates nothing that the plain plan would not: no row that a guard excludes, and no
-- row past the point where the query stops. test_generated_queries.py combines these at random.

CREATE TABLE kinds AS SELECT 'good' AS kind, 'wanted' AS name UNION SELECT 'bad', 'unwanted';
CREATE TABLE t AS SELECT id, 'good' AS kind, random_vec(3)::vec(3) AS v FROM generate_series(1, 1500) id;
CREATE TABLE bare AS TABLE t;
CREATE INDEX ON t USING akin (v);
-- Every seventh row is bad: its payload is no vector, and its u has other dimensions.
CREATE TABLE o AS
SELECT id, CASE good WHEN 1 THEN 'good' ELSE 'bad' END AS kind, good, random_vec(3)::vec(3) AS v,
  random_vec(4 - good) AS u, CASE good WHEN 1 THEN random_vec(3)::text ELSE 'n/a' END AS payload
FROM generate_series(1, 60) id, LATERAL (SELECT sign(id % 7)::int AS good) g;
CREATE TABLE mixed AS SELECT id, kind, random_vec(3 + (kind = 'bad')::int) AS v
FROM generate_series(1, 1500) id, LATERAL (SELECT CASE id % 2 WHEN 0 THEN 'good' ELSE 'bad' END AS kind) k;
CREATE TABLE mixed_bare AS TABLE mixed;
CREATE INDEX ON mixed USING akin (v);
CREATE TABLE mixed_parted (LIKE mixed) PARTITION BY LIST (kind);
CREATE TABLE good_part PARTITION OF mixed_parted FOR VALUES IN ('good');
CREATE TABLE bad_part PARTITION OF mixed_parted DEFAULT;
INSERT INTO mixed_parted TABLE mixed;
CREATE INDEX ON mixed_parted USING akin (v);
ANALYZE;

-- One test: a query succeeds with the plain plan's rows, of which there are some, and its plan matches.
CREATE FUNCTION agrees(query text, plan text DEFAULT 'AkinSearch') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  expected text[] := plain_rows(query);
BEGIN
  RETURN is(CASE WHEN expected IS NULL THEN 'no rows'
                 WHEN sorted_rows(query) IS DISTINCT FROM expected THEN 'other rows'
                 WHEN plan_of(query, 'ANALYZE, COSTS OFF') !~ plan THEN plan_of(query) END,
            NULL, regexp_replace(query, '\s+', ' ', 'g'));
EXCEPTION WHEN data_exception OR cardinality_violation THEN
  RETURN fail(SQLERRM || ': ' || query);
END $$;
SET enable_sort = off;

-- Rows of other dimensions that a join discards
SELECT agrees(format(query, tab), CASE tab WHEN 'mixed_parted' THEN '' ELSE 'AkinSearch' END)
FROM unnest('{mixed,mixed_bare,mixed_parted}'::text[]) tab, unnest(ARRAY[
  $$SELECT id FROM %s WHERE kind IN (SELECT kind FROM kinds WHERE name = 'wanted') ORDER BY v <-> '[1,2,3]' LIMIT 3$$,
  $$SELECT id, v <=> '[1,2,3]' AS d FROM %s JOIN kinds USING (kind) WHERE name = 'wanted' ORDER BY d, id LIMIT 3$$
]) query;
SELECT throws_ok(format($$SELECT id FROM %s JOIN kinds USING (kind) ORDER BY v <-> '[1,2,3]' LIMIT 3$$, tab),
  '22000', NULL, 'a row that the join keeps is still an error in ' || tab)
FROM unnest('{mixed,mixed_bare,mixed_parted}'::text[]) tab;
SELECT agrees($$SELECT o.id FROM o JOIN kinds USING (kind) WHERE name = 'wanted' ORDER BY payload::vec <-> '[1,2,3]' LIMIT 3$$, '');
SELECT agrees($$SELECT count(*) FROM o JOIN mixed m ON m.v <-> o.v < 0.3 JOIN kinds k ON k.kind = m.kind WHERE name = 'wanted'$$, '');

SELECT agrees($$SELECT min(v <-> '[1,2,3]') FROM mixed WHERE array_length(v::real[], 1) + 0 + 0 = 3$$);
SELECT agrees($$SELECT count(*) FROM o LEFT JOIN mixed m
  ON length(m.v::text) * 0 + vector_dims(m.v) = vector_dims(o.u) AND m.v <-> o.u < 0.3$$, '');

-- Outer rows that a guard excludes
SELECT agrees(format(query, tab, bad))
FROM unnest('{t,bare}'::text[]) tab, unnest(ARRAY['o.u', 'o.payload::vec', '(o.v * (1.0 / o.good))']) bad, unnest(ARRAY[
  $$SELECT o.id, i.id FROM o LEFT JOIN %s i ON o.kind = 'good' AND i.v <-> %s < 0.3$$,
  $$SELECT id FROM o WHERE NOT EXISTS (SELECT FROM %s i WHERE o.kind = 'good' AND i.v <-> %s < 0.2)$$,
  $$SELECT o.id, n.id FROM o, LATERAL (SELECT id FROM %s i WHERE i.kind = o.kind ORDER BY v <-> %s LIMIT 2) n$$,
  $$SELECT o.id, n.id FROM o, LATERAL (SELECT id FROM %s ORDER BY v <-> %s LIMIT o.good) n$$,
  $$SELECT o.id, n.* FROM o, LATERAL (SELECT array_agg(id) FROM
      (SELECT id FROM %s WHERE o.payload LIKE '[%%' ORDER BY v <-> %s LIMIT 2) s) n$$,
  $$SELECT o.id, n.id FROM o, LATERAL (SELECT 0 AS id WHERE o.good = 0
      UNION ALL (SELECT id FROM %s ORDER BY v <-> %s LIMIT 1) LIMIT 1) n$$,
  $$SELECT o.id, n.id FROM o, LATERAL (SELECT id FROM %s i JOIN (SELECT 'good' AS kind OFFSET 0) k USING (kind)
      WHERE k.kind >= o.kind AND k.kind <= o.kind ORDER BY v <-> %s LIMIT 2) n$$
]) query;
SELECT throws_ok(format('SELECT FROM o JOIN t ON t.v <-> %s < 0.3', bad), state, NULL, 'with no guard, ' || bad || ' fails')
FROM (VALUES ('o.u', '22000'), ('o.payload::vec', '22P02')) cases (bad, state);
SELECT agrees($$SELECT o.id, n.id FROM o, LATERAL (SELECT id FROM t WHERE kind = o.kind ORDER BY v <-> o.payload::vec LIMIT 2) n$$,
  'Batches: [1-3]\n');

-- A query, a threshold or a scoring that fails, where no row reaches it
CREATE TABLE proteins AS SELECT id, 'MKWVTF'::aa_seq AS s FROM generate_series(1, 200) id;
CREATE INDEX ON proteins USING akin (s);
ANALYZE proteins;
SET enable_seqscan = off;
SELECT agrees(format('SELECT count(*) FROM (%s) n', format(query, '< 0'))), throws_ok(format(query, '= 99'), state)
FROM (VALUES
  ('SELECT id FROM t WHERE id %s ORDER BY v <-> (SELECT v FROM o) LIMIT 1', '21000'),
  ($$SELECT id FROM t WHERE id %s AND v <-> '[1,2,3]' < 1 / (SELECT min(good) FROM o)$$, '22012'),
  ($$SELECT id FROM proteins WHERE id %s ORDER BY sw_score('MKW', s, 'NONESUCH') DESC LIMIT 1$$, '22023')
) cases (query, state);
RESET enable_seqscan;

-- Subqueries in the arguments
SELECT agrees('SELECT o.id, n.id FROM o, LATERAL (SELECT id FROM bare ORDER BY (SELECT bare.v * o.v) <-> o.v LIMIT 1) n');
SELECT agrees($$SELECT k, (SELECT count(*) FROM o JOIN t ON t.v <-> o.v <
  CASE WHEN o.id IN (SELECT id FROM o WHERE id % 3 = k) THEN 0.1 ELSE 0.5 END) FROM generate_series(0, 2) k$$, '');

SELECT agrees($$SELECT k, (SELECT count(t.id) FROM o LEFT JOIN t
  ON o.id IN (SELECT id FROM o WHERE id % 3 = k AND good = 1) AND t.v <-> o.payload::vec < 0.4) FROM generate_series(0, 2) k$$, '');

-- A query that stops early
CREATE SEQUENCE calls;
CREATE FUNCTION calls_of(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  first record;
BEGIN
  PERFORM setval('calls', 1);
  EXECUTE query INTO first;
  RETURN currval('calls') - 1;
END $$;
\set numbered 'SELECT k, n.id FROM (SELECT nextval(''calls'') AS k, v FROM o) o, LATERAL (SELECT id FROM t ORDER BY v <-> o.v LIMIT 1) n'
SELECT is(calls_of(query), calls::bigint, query) FROM (VALUES
  (:'numbered' || ' LIMIT 2', 2),
  (format('WITH c AS (%s) SELECT * FROM c LIMIT 1', :'numbered'), 1),
  (format('SELECT EXISTS (%s OFFSET 2)', :'numbered'), 3),
  ($$SELECT id FROM t WHERE nextval('calls') > 0 ORDER BY v <-> '[1,2,3]' LIMIT 1$$, 1500),
  ($$SELECT id FROM t WHERE id < 0 ORDER BY v <-> (SELECT v * nextval('calls') FROM o LIMIT 1) LIMIT 1$$, 0)
) cases (query, calls);
CREATE FUNCTION counted(id int) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RETURN nextval('calls') > 0; END$$;
SELECT cmp_ok(calls_of($$SELECT id FROM t WHERE counted(id) ORDER BY v <-> '[1,2,3]' LIMIT 1$$), '<', 100::bigint,
  'a user''s volatile filter keeps the index');

BEGIN;
SELECT FROM (SELECT * FROM o FOR UPDATE SKIP LOCKED) o, LATERAL (SELECT FROM t ORDER BY v <-> o.v LIMIT 1) n LIMIT 2 \g /dev/null
SELECT is(count(*), 2::bigint, 'only the rows that are returned are locked') FROM o WHERE xmax = pg_current_xact_id()::xid;
ROLLBACK;

\set failing 'SELECT o.id, n.id AS near FROM o, LATERAL (SELECT id FROM t ORDER BY v <-> o.v LIMIT 1) n WHERE 1 / (o.id - 9) < 5'
SELECT agrees(:'failing' || ' LIMIT 8');
BEGIN;
DECLARE rows CURSOR FOR :failing;
SELECT is(cardinality(hits('FETCH 8 FROM rows')), 8, 'a cursor reads no further than its FETCH');
COMMIT;
SELECT agrees(replace(:'failing', '- 9', '+ 9'), 'Batches: [1-3]\n');
SELECT agrees(replace(:'failing', '1 / (o.id - 9)', 'o.id % 9') || ' LIMIT 20', 'Batches: [12]\n');
-- Naming a device rules out the sequential scan, which the planner would prefer for these.
SELECT set_config('akin.device', replace(current_setting('akin.device'), 'auto', 'cpu'), false) \g /dev/null
SELECT agrees($$SELECT id FROM proteins WHERE 1 / (id - 150) < 5 AND sw_score('MKW', s || 'A') > 9 LIMIT 3$$);
SELECT agrees(format('WITH c AS MATERIALIZED (SELECT id, sw_score(%s, substring(s, 1, 40 - id)) FROM proteins) TABLE c LIMIT 3', query))
FROM unnest(ARRAY['s', $$'MKW'$$]) query;
SELECT agrees($$SELECT id FROM t WHERE v <-> '[0,0,0]' < 0.7 LIMIT 5$$, 'Index: ');

-- EXPLAIN of a change to partitions
SELECT lives_ok($$SELECT plan_of('DELETE FROM mixed_parted p USING t WHERE p.kind = ''good'' AND p.v <-> t.v < 0.02', 'VERBOSE')$$);
SELECT lives_ok($$SELECT plan_of('DELETE FROM mixed_parted p USING t WHERE p.v <-> t.v < 0.02', 'VERBOSE')$$);
LOAD 'auto_explain';
SET auto_explain.log_min_duration = 0;
SET auto_explain.log_analyze = on;
SET auto_explain.log_nested_statements = on;
SET auto_explain.log_level = debug5;
SELECT matches(plan_of($$SELECT id FROM t ORDER BY v <-> '[1,2,3]' LIMIT 1$$, 'BUFFERS'), 'AkinSearch',
  'auto_explain takes a plan that never ran');
RESET auto_explain.log_min_duration;
