-- The clustering functions respect domains, and notice every change in an argument.

CREATE DOMAIN unit AS vec CHECK (abs(l2_norm(VALUE) - 1) < 1e-3);
CREATE DOMAIN plane_unit AS unit;
CREATE TABLE units AS SELECT v::unit, v::plane_unit AS nested FROM unnest('{"[1,0]","[0,1]"}'::vec[]) v;
SELECT throws_ok(format('SELECT %s FROM units', call), '23514', NULL, call)
FROM unnest(ARRAY['kmeans(v, 1)', 'kmeans(nested, 1)', $$kmeans(v, 1, '{}')$$, 'kmeans(v, 1) OVER ()']) call;
SELECT is(kmeans(v, 1, '{"metric": "cosine"}'), '{"[0.70710677,0.70710677]"}', 'centroids that fit the domain')
FROM units;

-- Only the last row differs, and only in its last element. Large values are compressed or TOASTed.
CREATE TABLE c (dims int, i int, v vec, compressed vec[], toasted vec[]);
ALTER TABLE c ALTER toasted SET STORAGE EXTERNAL;
INSERT INTO c SELECT dims, i, v, ARRAY[v], ARRAY[v]
FROM unnest('{3,3000}'::int[]) dims, generate_series(1, 10) i,
  LATERAL (SELECT (array_fill(0, ARRAY[dims - 1]) || i / 10)::vec) made (v);

CREATE TEMP VIEW calls AS
SELECT format('SELECT %s FROM c WHERE dims = %s', call, dims) AS query
FROM unnest('{3,3000}'::int[]) dims, unnest(ARRAY[
  'kmeans_partial(v, ARRAY[v])', 'kmeans_partial(v, compressed)', 'kmeans_partial(v, toasted)',
  'kmeans_partial(v, ARRAY[v]) OVER ()', 'kmeans_partial(v, ARRAY[v] ORDER BY i)',
  $$kmeans(v, 1, jsonb_build_object('init', ARRAY[v::real[]]))$$,
  $$kmeans_label(v, 1, jsonb_build_object('init', ARRAY[v::real[]])) OVER ()$$]) call;
SELECT throws_ok(query, '22023', NULL, query), lives_ok(query || ' AND i < 10', 'with equal copies') FROM calls;

-- Centroids from a subquery. One of a single row is not compared again, unless it runs again.
SELECT throws_ok('SELECT kmeans_partial(v, centroids) FROM (SELECT * FROM c WHERE dims = 3000 OFFSET 0) c ' || joined,
  '22023', NULL, joined)
FROM unnest(ARRAY[
  ', LATERAL (SELECT array_agg(d.v) FROM c d WHERE (d.dims, d.i) = (c.dims, c.i)) m (centroids)',
  ', (SELECT array_agg(v) FROM c WHERE dims = 3000 AND i > 8 GROUP BY i) m (centroids)',
  ', (SELECT ARRAY[v] FROM c WHERE dims = 3000 ORDER BY i DESC LIMIT 2) m (centroids)',
  ', (SELECT ARRAY[v] FROM c WHERE dims = 3000 ORDER BY i / 20 FETCH FIRST ROW WITH TIES) m (centroids)',
  ', LATERAL (WITH m AS MATERIALIZED (SELECT ARRAY[c.v]) TABLE m) m (centroids)',
  'LEFT JOIN (SELECT array_agg(v), count(*) FROM c WHERE dims = 3000) m (centroids, n) ON i < n']) joined;
SELECT is(ARRAY(
    SELECT (SELECT kmeans_partial(v, centroids)::text FROM unnest('{[1],[2]}'::vec[]) v,
              (SELECT array_agg(ARRAY[x]::vec) FROM unnest(ARRAY[0, far]) x) m (centroids))
    FROM unnest('{3,9}'::int[]) far),
  '{"{{1,1},{2,1}}","{{3,2},{9,0}}"}', 'each run of an aggregate has its own centroids');

-- Each partition is aggregated apart, as it would be by a parallel worker.
CREATE TABLE parts (metric text, v vec) PARTITION BY LIST (metric);
CREATE TABLE by_l2 PARTITION OF parts FOR VALUES IN ('l2');
CREATE TABLE by_cosine PARTITION OF parts FOR VALUES IN ('cosine');
INSERT INTO parts SELECT metric, '[1,2]' FROM unnest('{l2,cosine}'::text[]) metric, generate_series(1, 2000);
ANALYZE parts;
SET enable_partitionwise_aggregate = on;
SELECT matches(plan_of(query), 'Partial Aggregate'),
  throws_ok(query, '22023', 'the metric must be the same for all rows of a group')
FROM (VALUES ($$SELECT kmeans_partial(v, '{"[1,1]"}', metric) FROM parts$$)) queries (query);

-- nearest_centroid prepares its centroids again whenever they change.
UPDATE c SET compressed = ARRAY[(array_fill(0.0, ARRAY[dims - 1]) || 0.6)::vec, v];
UPDATE c SET toasted = ARRAY[compressed[1], compressed[2]];
SELECT is(ARRAY(
    SELECT DISTINCT ARRAY[i / 10, nearest_centroid(q, compressed), nearest_centroid(q, toasted),
                          nearest_centroid(q, ARRAY[compressed[1], v])]
    FROM c, LATERAL (SELECT (array_fill(0, ARRAY[dims - 1]) || 1)::vec) made (q) ORDER BY 1),
  '{{0,1,1,1},{1,2,2,2}}', 'centroids that change from row to row');
CREATE FUNCTION labels_in_loop() RETURNS SETOF int LANGUAGE plpgsql AS $$
DECLARE
  centroids vec[] := array_fill('[0]'::vec, '{3000}');
BEGIN
  FOR i IN REVERSE 3000..2998 LOOP
    centroids[i] := '[1]';
    RETURN NEXT nearest_centroid('[1]'::vec, centroids);
  END LOOP;
END $$;
SELECT is(ARRAY(SELECT labels_in_loop()), '{3000,2999,2998}', 'a variable that is changed in place');
