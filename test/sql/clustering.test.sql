-- k-means, DBSCAN and distance matrices through SQL. test/unit holds the algorithms to references.

CREATE FUNCTION vecs(VARIADIC texts text[]) RETURNS SETOF vec LANGUAGE sql
BEGIN ATOMIC SELECT unnest(texts)::vec; END;

-- Small cases
SELECT is(kmeans(v, 3), '{"[0,0]","[8,8]"}', 'fewer distinct points than k')
FROM vecs('[8,8]', '[0,0]', '[-0,0]', NULL) v, generate_series(1, 4);
SELECT is(count(DISTINCT centroids), 1::bigint, 'the corners of a square, in any order')
FROM generate_series(1, 24) g, LATERAL (
  SELECT kmeans(v, 2 ORDER BY md5(g || v::text)) AS centroids FROM vecs('[0,0]', '[0,1]', '[1,0]', '[1,1]') v) runs;
SELECT is(kmeans(v, 1), '{[2]}', 'one centroid is the mean') FROM vecs('[1]', '[2]', '[3]') v;
SELECT is(kmeans(v, 2), NULL, 'no rows') FROM vecs(NULL::text) v;
SELECT is(kmeans(v, 2, options), '{[10.5],[0.5]}', 'init gives the order')
FROM vecs('[0]', '[1]', '[10]', '[11]') v, unnest(ARRAY['{"init": [[9], [2]]}',
  jsonb_build_object('init', '{[9],[2]}'::vec[])]) options GROUP BY options;
SELECT is(kmeans(v, 2, '{"metric": "cosine"}'), '{"[0,1]","[1,0]"}', 'the cosine goes by direction')
FROM vecs('[5,0]', '[1,0]', '[0,2]', '[0,0]') v;
SELECT is(ARRAY(SELECT kmeans_label(v, 2, '{"metric": "cosine"}') OVER () FROM vecs('[5,0]', NULL, '[0,2]', '[0,0]') v),
  '{2,NULL,1,NULL}', 'NULLs and zero vectors have no label');
SELECT is(ARRAY(SELECT kmeans(v, 1) OVER (ORDER BY v)::text FROM vecs('[1]', '[3]', '[8]') v),
  '{"{[1]}","{[2]}","{[4]}"}', 'the aggregate over a window');

SELECT is(ARRAY(
    SELECT label FROM (SELECT x, dbscan(('[' || x || ']')::vec, 4, 4) OVER (ORDER BY x * direction) AS label
                       FROM unnest('{0,1,2,3,7,11,12,13,14,30,NULL}'::int[]) x) labels ORDER BY x),
  '{1,1,1,1,1,2,2,2,2,NULL,NULL}', 'a border between two clusters')
FROM unnest('{1,-1}'::int[]) direction;

SELECT is(nearest_centroid('[4,0]', '{"[0,0]","[5,5]","[8,0]"}'::vec[]), 1, 'the first of equals is nearest');
SELECT is(nearest_centroid('[4,3]'::vec, '{"[4,2]","[40,30]"}', 'cosine'), 2, 'by the cosine');
SELECT is(nearest_centroid('[0,0]'::vec, '{"[4,2]"}', 'cosine'), NULL, 'a zero vector has no direction');
SELECT is(distance_matrix('{"[0,0]","[3,4]"}'::vec[]), '{{0,5},{5,0}}', 'a matrix');
SELECT is(distance_matrix('{"[1,0]","[0,0]"}'::vec[], '{"[0,2]"}', 'cosine'), '{{1},{NaN}}', 'of two arrays');
SELECT is(distance_matrix('{}'::vec[], '{[1]}'), '{}', 'of an empty one');

-- Larger ones, of few dimensions and many; the last is TOASTed
CREATE TABLE t AS
SELECT dims, id, CASE WHEN id % 50 > 0 THEN random_vec(dims) + array_fill(id % 3 * 2, ARRAY[dims])::vec END AS v
FROM (VALUES (2, 3000), (20, 600), (520, 90)) sizes (dims, rows), generate_series(1, rows) id;
ANALYZE t;
CREATE TABLE runs AS SELECT metric, jsonb_build_object('metric', metric, 'seed', 3, 'max_iterations', 6) AS options
FROM unnest('{l2,cosine}'::text[]) metric;
CREATE TABLE models AS SELECT dims, metric, kmeans(v, 7, options) AS centroids FROM t, runs GROUP BY 1, 2;

BEGIN;
SET LOCAL akin.device = auto;
SET LOCAL work_mem = '64kB';
SELECT bag_eq('SELECT dims, metric, kmeans(v, 7, options ORDER BY -id) FROM t, runs GROUP BY 1, 2', 'TABLE models',
  'the centroids do not depend on the order, the device or the memory');
COMMIT;
SELECT isnt(kmeans(v, 40, '{"seed": 1}'), kmeans(v, 40, '{"seed": 2}'), 'but on the seed') FROM t WHERE dims = 2;

SELECT is_empty($$
  SELECT id FROM (SELECT *, kmeans_label(v, 7, options) OVER (PARTITION BY dims, metric) AS label FROM t, runs) labels
  JOIN models USING (dims, metric)
  WHERE label IS DISTINCT FROM nearest_centroid(v, centroids, metric) OR label <> (
    SELECT i FROM unnest(centroids) WITH ORDINALITY c (c, i)
    ORDER BY CASE metric WHEN 'l2' THEN v <-> c ELSE v <=> c END, i LIMIT 1)$$,
  'a label is the nearest centroid');

CREATE VIEW stepped AS
SELECT dims, kmeans_combine(partial) FROM (
  SELECT dims, kmeans_partial(v, centroids) AS partial FROM t JOIN models USING (dims) WHERE metric = 'l2'
  GROUP BY dims, id % 40) shards GROUP BY dims;
SELECT bag_eq('TABLE stepped', $$
  SELECT dims, kmeans(v, 7, jsonb_build_object('init', centroids, 'max_iterations', 1))
  FROM t JOIN models USING (dims) WHERE metric = 'l2' GROUP BY dims$$, 'shards combine to one Lloyd step');
SELECT is(kmeans_partial(v, '{[0],[9],[50]}'), '{{3,2},{8,1},{50,0}}', 'sums and counts') FROM vecs('[1]', '[2]', '[8]', NULL) v;
SELECT is(kmeans_combine(partial::float8[]), '{[1.5],[7],[50]}', 'an empty cluster stays')
FROM unnest(ARRAY['{{3,2},{9,0},{50,0}}', NULL, '{{0,0},{14,2},{50,0}}']) partial;

SELECT format('SELECT kmeans_partial(v, %L) AS partial FROM t WHERE dims = 20', centroids) AS partial
FROM models WHERE dims = 20 AND metric = 'l2' \gset
CREATE TABLE in_one AS :partial;
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
CREATE TABLE in_parallel AS :partial;
SELECT matches(plan_of(:'partial'), 'Partial Aggregate', 'kmeans_partial runs in parallel'),
  bag_eq('TABLE in_parallel', 'TABLE in_one', 'with the same sums');
COMMIT;

-- With min_points of 2, just the rows that have a neighbour are in clusters, and neighbours share one.
SELECT is_empty(format($$
  WITH labels AS (SELECT id, v, dbscan(v, %2$s, 2, %3$L) OVER () AS label FROM t WHERE dims = %1$s AND id <= 600)
  SELECT a.id FROM labels a LEFT JOIN labels b ON a.id <> b.id AND a.v %4$s b.v <= %2$s
  WHERE a.label IS DISTINCT FROM b.label$$, dims, eps, metric, operator), format('dbscan by %s in %s', metric, dims))
FROM (VALUES (2, 0.15, 'l2', '<->'), (20, 3.6, 'l2', '<->'), (20, 0.1, 'cosine', '<=>'), (20, 13, 'l1', '<+>'),
             (520, 30, 'l2', '<->')) cases (dims, eps, metric, operator);

SELECT is_empty(format($$
  WITH sets AS (SELECT array_agg(v ORDER BY id) AS a FROM t WHERE v IS NOT NULL AND id <= %s GROUP BY dims),
    matrices AS MATERIALIZED (SELECT a, distance_matrix(a, a[3:], %L) AS cells FROM sets)
  SELECT i FROM matrices, unnest(cells) WITH ORDINALITY cells (cell, n),
    LATERAL (SELECT (n - 1) / (cardinality(a) - 2) + 1 AS i, (n - 1) %% (cardinality(a) - 2) + 3 AS j) place
  WHERE cell IS DISTINCT FROM (a[i] %s a[j])::real$$, 40, metric, operator), 'the cells are those of ' || operator)
FROM (VALUES ('l2', '<->'), ('cosine', '<=>'), ('dot', '<#>'), ('l1', '<+>')) cases (metric, operator);
BEGIN;
SET LOCAL akin.device = cpu;
SELECT ok(distance_matrix(a) = (distance_matrix(a, a || a[1]))[:][:1100], 'a symmetric matrix of several tiles')
FROM (SELECT array_agg(random_vec(17)) AS a FROM generate_series(1, 1100)) sets;
COMMIT;

-- Bad input
SELECT throws_ok(format('SELECT %s FROM t WHERE dims = 2', call), state, NULL, call) FROM (VALUES
  ('kmeans(v, 0)', '22023'), ('kmeans(v, -1)', '22023'), ('kmeans(v, NULL)', '22004'), ('kmeans(v, id)', '22023'),
  ('kmeans(id, 2)', '42804'), ('kmeans(CASE WHEN id < 9 THEN v ELSE v || v END, 2)', '22000'),
  ($$kmeans(v, 2, '[]')$$, '22023'), ($$kmeans(v, 2, '{"iterations": 3}')$$, '22023'),
  ($$kmeans(v, 2, '{"metric": "dot"}')$$, '22023'), ($$kmeans(v, 2, '{"max_iterations": 0}')$$, '22023'),
  ($$kmeans(v, 2, '{"max_iterations": 1.5}')$$, '22023'), ($$kmeans(v, 2, '{"tolerance": -1}')$$, '22023'),
  ($$kmeans(v, 2, '{"seed": "x"}')$$, '22023'), ($$kmeans(v, 2, '{"seed": 1e30}')$$, '22003'),
  ($$kmeans(v, 2, '{"init": [[1, 2]]}')$$, '22023'), ($$kmeans(v, 1, '{"init": [[1]]}')$$, '22000'),
  ($$kmeans(v, 1, '{"init": [1, 2]}')$$, '22023'), ($$kmeans(v, 1, '{"init": [[1, 1e99]]}')$$, '22003'),
  ($$kmeans(v, 1, '{"init": [[0, 0]], "metric": "cosine"}')$$, '22023'),
  ('kmeans_label(v, id) OVER ()', '22023'), ('dbscan(v, -1, 3) OVER ()', '22023'),
  ($$dbscan(v, 'NaN', 3) OVER ()$$, '22023'), ('dbscan(v, 1, 0) OVER ()', '22023'),
  ('dbscan(v, NULL, 3) OVER ()', '22004'), ($$dbscan(v, 1, 3, 'dot') OVER ()$$, '22023'),
  ($$nearest_centroid(v, '{}')$$, '22023'), ($$nearest_centroid(v, '{NULL}')$$, '22004'),
  ($$nearest_centroid(v, '{[1]}')$$, '22000'), ($$kmeans_partial(v, NULL)$$, '22004'),
  ($$kmeans_partial(v, ARRAY[v])$$, '22023'), ($$kmeans_combine('{1,2}')$$, '22000'),
  ($$kmeans_combine('{{1,-1}}')$$, '22000'), ($$kmeans_combine(array_fill(1, ARRAY[id, 2]))$$, '22000'),
  ($$distance_matrix(ARRAY[v, '[1]'])$$, '22000'), ($$distance_matrix(ARRAY[v], ARRAY[v], 'far')$$, '22023'),
  ($$distance_matrix(ARRAY[id])$$, '42804'), ($$distance_matrix(ARRAY[[v]])$$, '2202E'),
  ($$distance_matrix('{[3e38],[-3e38]}'::vec[])$$, '22003'), ('distance_matrix(array_fill(v, ''{11600}''))', '54000')
) cases (call, state);
