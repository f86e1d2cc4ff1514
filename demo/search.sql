VACUUM ANALYZE;
SELECT v AS query, class FROM queries JOIN classes USING (label) WHERE id = 1 \gset

CREATE TEMPORARY TABLE runs (method text, ms float8, ids int[]);
CREATE PROCEDURE time_searches(method text) LANGUAGE plpgsql AS $$
DECLARE
  query vec;
  started timestamptz;
  ids int[];
BEGIN
  FOR query IN SELECT v * 1 FROM queries WHERE id <= 15 ORDER BY id LOOP
    started := clock_timestamp();
    EXECUTE 'SELECT ARRAY(SELECT id FROM images ORDER BY v <-> $1 LIMIT 10)' INTO ids USING query;
    INSERT INTO runs VALUES (method, extract(epoch FROM clock_timestamp() - started) * 1000, ids);
  END LOOP;
END $$;

SET akin.enable_search = off;
CALL time_searches('sequential scan and sort');
RESET akin.enable_search;
CALL time_searches('Akin, no index');

\echo
\echo CREATE INDEX ON images USING akin (v);
\timing on
CREATE INDEX ON images USING akin (v);
\timing off
CALL time_searches('Akin, indexed');

\echo
\echo The nearest images to an unseen :class:
SELECT id, class, round(distance) AS distance
FROM (SELECT id, label, v <-> :'query' AS distance FROM images ORDER BY distance LIMIT 10) nearest
JOIN classes USING (label) ORDER BY nearest.distance;

EXPLAIN (ANALYZE, COSTS OFF)
SELECT id FROM images ORDER BY v <-> (SELECT v FROM queries WHERE id = 1 LIMIT 1) LIMIT 10;

SELECT device, name, capability, state, pg_size_pretty(memory_used) AS resident, jobs, reason
FROM akin_devices;

SELECT method AS "exact top-10, 15 queries",
  round(percentile_cont(0.5) WITHIN GROUP (ORDER BY ms)::numeric, 2) AS "median ms",
  bool_and(ids IN (SELECT ids FROM runs WHERE method LIKE 'sequential%')) AS "same rows"
FROM runs GROUP BY method ORDER BY 2 DESC;
