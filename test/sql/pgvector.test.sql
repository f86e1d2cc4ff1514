-- pgvector's types and operators, as they are.

SELECT NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') AS absent \gset
\if :absent
SELECT skip('pgvector is not installed');
\else
CREATE EXTENSION vector;
LOAD 'akin';

SELECT step FROM (VALUES
    ('vector', 'normal', 48, 2500), ('vector', 'huge offset', 600, 200), ('vector', 'extreme', 3, 700),
    ('halfvec', 'normal', 1100, 150), ('halfvec', 'duplicates', 4, 1000)
  ) cases (type, shape, dims, rows),
  format($$INSERT INTO t (v) SELECT CASE WHEN i %% 50 > 0 THEN random_vec(%s, %L)::real[] END
           FROM generate_series(1, %s) i$$, dims, shape, rows) fill,
  format($$SELECT all_shapes_agree('t', random_vec(%s, %L), '%s, %2$s')$$, dims, shape, type) test,
  unnest(ARRAY[format('CREATE TABLE t (id serial, v %s(%s))', type, dims), fill, test,
    'CREATE INDEX ON t USING akin (v)', fill, test, 'DROP TABLE t'
  ]) WITH ORDINALITY steps (step, position)
ORDER BY type, shape, position \gexec

CREATE TABLE t AS SELECT id, random_vec(600)::real[]::vector(600) AS v FROM generate_series(1, 1500) id;
ANALYZE t;
SELECT quote_literal(random_vec(600)) AS q \gset
SELECT matches(plan_of(format('SELECT id FROM t ORDER BY v <=> %L LIMIT 5', :q)), 'AkinSearch', 'chosen with no index');
CREATE INDEX t_half ON t USING akin ((v::halfvec(600)));
CREATE INDEX t_v ON t USING akin (v);
SELECT matches(plan_of(format(query, :q)), index, query) FROM (VALUES
  ('SELECT id FROM t ORDER BY v <=> %L LIMIT 5', 't_v'),
  ('SELECT id FROM t WHERE v <-> %L < 30', 't_v'),
  ('SELECT id FROM t ORDER BY v::halfvec(600) <-> %L LIMIT 5', 't_half')) cases (query, index);
SELECT throws_ok(format($$SELECT id FROM t ORDER BY v <-> '[1]' LIMIT 1$$), '22000',
  'different vector dimensions 600 and 1', 'pgvector''s own errors stand');

CREATE TABLE small AS SELECT id, random_vec(10)::real[]::halfvec AS h FROM generate_series(1, 900) id;
ALTER TABLE small ADD v vector GENERATED ALWAYS AS (h::vector) STORED, ADD own vec GENERATED ALWAYS AS (h::real[]::vec) STORED;
ANALYZE small;
SELECT same_join(format(query, col)) FROM unnest('{v,h}'::text[]) col, unnest(ARRAY[
  'SELECT q.id, n.* FROM small q, LATERAL (SELECT %s <=> q.%1$s AS d FROM small ORDER BY d LIMIT 3) n WHERE q.id < 99',
  'SELECT a.id, b.id FROM small a JOIN small b ON a.%s <-> b.%1$s < 2 WHERE a.id < 99']) query;
SELECT is(kmeans(v, 5)::text, kmeans(own, 5)::text, 'k-means of vector'),
  is(kmeans(h, 5), kmeans(v, 5)::halfvec[], 'and of halfvec'),
  is(distance_matrix((array_agg(h))[:9]), distance_matrix((array_agg(own))[:9]), 'a matrix of halfvec')
FROM small;
SELECT is_empty($$SELECT FROM (SELECT dbscan(h, 2, 3) OVER () AS a, dbscan(own, 2, 3) OVER () AS b,
    kmeans_label(v, 5) OVER () AS c, nearest_centroid(v, (SELECT kmeans(v, 5) FROM small)) AS d FROM small) labels
  WHERE (a, c) IS DISTINCT FROM (b, d)$$, 'labels of pgvector''s types');

SELECT lives_ok($$SELECT vector_norm('[3,4]'), '101' <~> '110', '[1]'::vector <-> '[2]',
  l2_distance('[1]'::halfvec, '[2]'), vector_dims('[1]'::vector), '[1]'::vector || '[2]'$$,
  'pgvector''s queries still resolve');
SELECT is(vec_send('[1.5,-2]'), vector_send('[1.5,-2]'), 'the binary forms are equal');
SELECT is(v::text, v::real[]::vector::text, 'the text forms are equal') FROM random_vec(50, 'extreme') v;
SELECT throws_ok($$CREATE TABLE sparse (v sparsevec); CREATE INDEX ON sparse USING akin (v)$$, '42804');
\endif
