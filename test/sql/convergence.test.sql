-- k-means converges whatever the scale of its rows: each centroid is the mean of those nearest to it.

CREATE TABLE t AS
SELECT dims, id, random_vec(dims) AS v FROM unnest('{2,12}'::int[]) dims, generate_series(1, 4000) id;
CREATE FUNCTION filled(value float8, dims int) RETURNS vec RETURN array_fill(value, ARRAY[dims])::vec;
CREATE TABLE sets AS
SELECT 'an outlier' AS name, dims, v FROM t UNION ALL
SELECT 'an outlier', dims, filled(1e6, dims) FROM t WHERE id = 1 UNION ALL
SELECT 'outliers of three scales', dims, CASE WHEN id <= 3 THEN filled(1e8 ^ id, dims) ELSE v END FROM t UNION ALL
SELECT 'groups far apart', dims, v + filled(id % 2 * 1e4, dims) FROM t UNION ALL
SELECT 'a tight group beside a wide one', dims, CASE WHEN id <= 40 THEN v + filled(1e3, dims) ELSE v * 0.5 END FROM t UNION ALL
SELECT 'tiny rows and an outlier', dims, CASE WHEN id = 1 THEN filled(1, dims) ELSE v * 1e-20 END FROM t;

-- The greatest distance from a centroid to its rows' mean, in units of their mean distance from it.
CREATE FUNCTION drift(rows vec[], centroids vec[]) RETURNS float8 RETURN (
  SELECT max(drift) FROM (
    SELECT (avg(v) <-> centroids[label]) / nullif(avg(v <-> centroids[label]), 0) AS drift
    FROM unnest(rows) v, nearest_centroid(v, centroids) label GROUP BY label) clusters);

SELECT cmp_ok(drift(array_agg(v), kmeans(v, 8)), '<', 1e-3::float8, format('%s in %s dimensions', name, dims))
FROM sets GROUP BY name, dims;

SELECT is(kmeans(v, 8, '{"tolerance": 1e9}'), kmeans(v, 8, '{"max_iterations": 1}'), 'a huge tolerance allows one step'),
  ok(kmeans(v, 8, '{"tolerance": 1e-3, "init": [[0,0],[1,0],[2,0],[3,0],[0,1],[0,2],[0,3],[1e6,1e6]]}') NOT IN (
     kmeans(v, 8, '{"max_iterations": 1, "init": [[0,0],[1,0],[2,0],[3,0],[0,1],[0,2],[0,3],[1e6,1e6]]}'),
     kmeans(v, 8, '{"tolerance": 0, "init": [[0,0],[1,0],[2,0],[3,0],[0,1],[0,2],[0,3],[1e6,1e6]]}')),
     'a loose one stops part of the way')
FROM sets WHERE name = 'an outlier' AND dims = 2;
