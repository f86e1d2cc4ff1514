-- Indexes that are large enough for cells: exact searches that skip rows, akin.recall, and VACUUM.

CREATE TABLE pool AS
SELECT n, ARRAY(SELECT (noise() + 0 * n) / i FROM generate_series(1, 128) i)::vec AS v
FROM generate_series(0, 299) n;
CREATE VIEW source AS
SELECT a.n * 200 + b.n - 100 AS id, (a.v * 3 + b.v + c.v * 0.7)::vec(128) AS v
FROM pool a, pool b, pool c WHERE a.n < 100 AND b.n >= 100 AND c.n = (a.n * 7 + b.n * 13) % 300;
CREATE TABLE held_out AS SELECT id, v FROM source WHERE id % 111 = 0;
CREATE VIEW queries AS SELECT * FROM held_out WHERE id % 333 = 0;
CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT * FROM source WHERE id % 111 > 0;
CREATE INDEX t_v ON t USING akin (v);
CREATE STATISTICS twentieth ON (id % 20) FROM t;
ANALYZE t;
SELECT v AS fresh FROM queries WHERE id = 333 \gset
\set nearest 'SELECT id, v <-> ' :'fresh' ' AS d FROM t ORDER BY d'

CREATE FUNCTION rows_scored(query text) RETURNS int LANGUAGE sql
RETURN substring(plan_of(query, 'ANALYZE'), 'Rows Scored: (\d+)')::int;

-- One test: every search is approximate, every result is whole and in order, and together they have
-- the setting's recall from fewer rows than exact searches score.
CREATE FUNCTION reaches(recall float8, ranking text, filter text, take int, every int = 333)
RETURNS text LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
  query text;
  found hit[];
  exact hit[];
  shares float8[];
  spared int := 0;
BEGIN
  FOR query IN SELECT format('SELECT id, %s AS d FROM t WHERE %s ORDER BY d LIMIT %s',
                             format(ranking, v), filter, take) FROM held_out WHERE id % every = 0 LOOP
    PERFORM set_config('akin.recall', '1', true);
    exact := hits(query);
    spared := spared + rows_scored(query);
    PERFORM set_config('akin.recall', recall::text, true);
    found := hits(query);
    spared := spared - rows_scored(query);
    IF plan_of(query, 'ANALYZE') !~ 'Recall: ' THEN
      RETURN fail('not approximate: ' || left(query, 40) || '...' || right(query, 60));
    END IF;
    IF cardinality(found) <> cardinality(exact)
       OR found <> ARRAY(SELECT h FROM unnest(found) h ORDER BY h.value) THEN
      RETURN fail('short or out of order: ' || query);
    END IF;
    shares := shares || (SELECT avg((h.value <= exact[cardinality(exact)].value)::int)::float8
                         FROM unnest(found) h);
  END LOOP;
  IF spared <= 0 THEN
    RETURN fail(format('%s rows more than exact searches: %s WHERE %s', -spared, ranking, filter));
  END IF;
  RETURN cmp_ok((SELECT avg(share) FROM unnest(shares) share), '>=', recall,
                format('%s WHERE %s LIMIT %s', ranking, filter, take));
END $$;

SELECT all_shapes_agree('t', :'fresh', 'exact by default');
SELECT cmp_ok(rows_scored(:'nearest' || ' LIMIT 10'), '<', 5000, 'an exact search skips most rows');
SELECT same_join('SELECT q.id, n.d FROM queries q, LATERAL
  (SELECT t.v <-> q.v AS d FROM t ORDER BY d LIMIT 5) n');
SELECT same_join('SELECT q.id, t.id FROM queries q JOIN t ON t.v <-> q.v < 0.8');

SELECT reaches(recall, ranking, 'true', take)
FROM (VALUES (0.5, 'v <-> %L', 1), (0.9, 'v <-> %L', 10), (0.95, 'v <=> %L', 100))
  cases (recall, ranking, take);
-- A dot product's neighbours share a few cells, so its recall varies more and needs more queries.
SELECT reaches(0.9, 'v <#> %L', 'true', 10, 111);
SELECT reaches(0.9, 'v <-> %L', 'id % 20 = 0', 10);
SELECT reaches(0.9, 'v <=> %L', 'id % 20 + id % 7 = 0', 10);


SET akin.recall = 0.5;
SELECT matches(plan_of(:'nearest' || ' LIMIT 10', 'ANALYZE'), 'Recall: 0.500');
SELECT same_rows(:'nearest');
SELECT is(cardinality(hits(:'nearest' || ' LIMIT 10 OFFSET 5000')), 10, 'a far OFFSET');
SELECT same_rows(format('SELECT id, 0 FROM t WHERE v <-> %L < 3', :'fresh'));
SELECT is(cardinality(hits(:'nearest' || ' LIMIT 30000')), count(*)::int, 'a LIMIT past the end') FROM t;
DELETE FROM t WHERE id IN (SELECT id FROM (:nearest LIMIT 1500) doomed);
SELECT is(cardinality(hits(:'nearest' || ' LIMIT 10')), 10, 'dead rows do not shorten a result');
RESET akin.recall;

-- Created empty, filled, and then replaced by rows that lie elsewhere
TRUNCATE t;
INSERT INTO t SELECT * FROM source WHERE id % 111 > 0;
DO $$ BEGIN
  LOOP
    PERFORM pg_sleep(0.3), pg_stat_clear_snapshot();
    EXIT WHEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'akin upkeep');
  END LOOP;
END $$;
SELECT cmp_ok(rows_scored(:'nearest' || ' LIMIT 10'), '<', 5000, 'inserted rows join cells with no VACUUM');
SELECT reaches(0.9, 'v <-> %L', 'true', 10);
UPDATE t SET v = v * -2 + :'fresh';
UPDATE held_out SET v = v * -2 + :'fresh';
VACUUM t;
SELECT akin_prewarm('t_v') AS warm \gset
SELECT v AS moved FROM queries WHERE id = 333 \gset
SELECT cmp_ok(rows_scored(format('SELECT FROM t ORDER BY v <-> %L LIMIT 10', :'moved')), '<', 7000,
  'cells follow the data');
SELECT reaches(0.9, 'v <-> %L', 'true', 10);
SELECT all_shapes_agree('t', :'moved', 'exact after upkeep');

-- Dead sequences and NULLs are purged too
CREATE TABLE proteins WITH (autovacuum_enabled = off) AS
SELECT id, nullif(translate(repeat(md5(id::text), id % 9), '0123456789', 'GHIKLMNPQR'), '')::aa_seq AS seq
FROM generate_series(1, 6000) id;
CREATE INDEX proteins_seq ON proteins USING akin (seq);
DELETE FROM proteins WHERE id % 10 > 0;
VACUUM proteins;
SELECT cmp_ok(rows_scored($$SELECT FROM proteins ORDER BY 'ACDEFGHIKL' <#> seq LIMIT 1$$), '<=', 600,
  'dead sequences are gone');
SELECT same_rows($$SELECT id, 'ACDEFGHIKLMNPQRACDEF' <#> seq AS d FROM proteins ORDER BY d, id$$);
