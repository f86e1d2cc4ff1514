\pset null NULL
SELECT '[1,2,3]'::vec, ' [ 1.5 , -2e3, +.25 ] '::vec(3), '[0.1,1e-45,3.4028235e38]'::vec;
SELECT ARRAY[1, 2]::vec AS ints, ARRAY[1.5, 2]::vec AS numerics, '{0.1}'::float8[]::vec AS doubles,
       '{3}'::real[]::vec AS reals, '[1,2]'::vec::real[] AS array;

SELECT a <-> b AS l2, a <=> b AS cosine, a <#> b AS negated_dot, a <+> b AS l1,
       inner_product(a, b), cosine_similarity(a, b)
FROM (VALUES ('[3,4]'::vec, '[3,4]'::vec), ('[3,4]', '[-3,-4]'), ('[3,0]', '[0,4]'), ('[3,4]', '[0,0]'),
             ('[3,4]', NULL)) pairs (a, b);

SELECT a + b AS sum, a - b AS difference, a * b AS product, a * 2 AS doubled, 0.5 * a AS halved,
       a || b AS joined
FROM (VALUES ('[1,2]'::vec, '[3,4]'::vec)) pairs (a, b);

SELECT vector_dims(v), l2_norm(v), l2_normalize(v), subvector(v, 2, 5), subvector(v, 0, 2)
FROM unnest(ARRAY['[3,4]', '[0,0,0]']::vec[]) v;

CREATE TABLE points (v vec(2));
INSERT INTO points VALUES ('[1,2]'), (ARRAY[3, 6]), ('[1,2]'), ('[-1,10]'), (NULL);
INSERT INTO points VALUES ('[1,2,3]');
SELECT sum(v), avg(v) FROM points;
SELECT sum(v), avg(v) FROM points WHERE false;
SELECT v, count(*) FROM points GROUP BY v ORDER BY v;
SELECT '[1]'::vec < '[1,0]' AS prefix_first, '[2]'::vec > '[1,9]' AS by_element, '[0]'::vec = '[-0]' AS zeros;

CREATE INDEX ON points USING btree (v);
CREATE INDEX ON points USING hash (v);
SET enable_seqscan = off;
SELECT v FROM points WHERE v = '[1,2]';
SELECT v FROM points WHERE v > '[1,2]';
DROP TABLE points;
