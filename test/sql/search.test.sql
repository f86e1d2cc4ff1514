-- Queries for which approximate indexes lose rows, and sizes at each internal boundary.

CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT id, random_vec(32)::vec(32) AS v FROM generate_series(1, 5000) id;
CREATE INDEX t_v ON t USING akin (v);
ANALYZE t;
SELECT quote_literal(random_vec(32)) AS q \gset
\set nearest 'SELECT id, v <-> ' :q ' AS d FROM t'

SELECT same_rows(:'nearest' || ' ORDER BY d', 100);
SELECT same_rows(:'nearest' || ' WHERE id % 20 = 0 ORDER BY d', 10);
SELECT same_rows(:'nearest' || ' WHERE id % 2500 = 0 ORDER BY d', 10);
SELECT same_rows(:'nearest' || ' ORDER BY d', 10, 50);
SELECT same_rows(:'nearest' || ' ORDER BY d', 2049);
SELECT matches(plan_of(:'nearest' || ' ORDER BY d LIMIT 10'), 'Index: t_v', 'chosen by cost');

DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY v <-> :q LIMIT 200);
SELECT same_rows(:'nearest' || ' ORDER BY d', 10);

PREPARE by_distance(vec) AS SELECT id, v <-> $1 AS d FROM t ORDER BY d LIMIT 9999;
SET plan_cache_mode = force_generic_plan;
SET enable_sort = off;
SELECT matches(plan_of('EXECUTE by_distance(NULL)'), 'AkinSearch', 'a generic plan is a search');
SELECT results_eq($$SELECT count(*), count(value) FROM unnest(hits('EXECUTE by_distance(NULL)'))$$,
  'VALUES (4800::bigint, 0::bigint)', 'a NULL query gives every row, with a NULL distance');
RESET plan_cache_mode;

CREATE TABLE specials (id int, v vec);
INSERT INTO specials VALUES (4, NULL), (3, '[0,0]'), (2, '[0,1]'), (1, '[1,0]');
CREATE INDEX ON specials USING akin (v);
SELECT is(hits($$SELECT id, v <=> '[1,0]' AS d FROM specials ORDER BY d$$),
  '{"(1,0)","(2,1)","(3,NaN)","(4,)"}', 'a zero vector and a NULL sort last');
SELECT is(hits($$SELECT id, 1 - (v <=> '[1,0]') AS d FROM specials ORDER BY d DESC$$),
  '{"(4,)","(3,NaN)","(1,1)","(2,0)"}', 'and first when descending');
SELECT same_rows($$SELECT id, v <=> '[0,0]' AS d FROM specials ORDER BY d, id$$);

-- A zero vector's cosine_similarity is 0, in the tail and in a segment.
INSERT INTO specials VALUES (5, '[-1,0]');
SET enable_seqscan = off;
SELECT step FROM generate_series(1, 2), unnest(ARRAY[
  $q$SELECT is(hits($$SELECT id, cosine_similarity(v, '[1,1]')::real AS d FROM specials WHERE id <> 2
       ORDER BY cosine_similarity(v, '[1,1]') DESC NULLS LAST OFFSET 1 LIMIT 1$$), '{"(3,0)"}', 'it ranks as 0')$q$,
  $q$SELECT is(hits($$SELECT id, cosine_similarity(v, '[1,0]') AS d FROM specials
       WHERE cosine_similarity(v, '[1,0]') > 0.5 ORDER BY d DESC$$), '{"(1,1)"}', 'and passes no positive threshold')$q$,
  $q$SELECT same_rows($$SELECT id, v <=> '[1,0]' AS d FROM specials WHERE cosine_similarity(v, '[1,0]') >= 0 ORDER BY d$$)$q$,
  $q$SELECT same_rows($$SELECT id, cosine_similarity('[0,0]', v) AS d FROM specials ORDER BY d DESC, id$$)$q$,
  'REINDEX TABLE specials']) step \gexec
DELETE FROM specials WHERE id = 5;

SELECT same_rows(format($$SELECT id, v <=> '[1,0]' FROM specials WHERE %s %s %s$$, form, op, radius))
FROM (VALUES ($$v <=> '[1,0]'$$, '<'), ($$v <=> '[1,0]'$$, '<='),
             ($$cosine_similarity(v, '[1,0]')$$, '>'), ($$cosine_similarity(v, '[1,0]')$$, '>=')
     ) forms (form, op),
  unnest(ARRAY['0', '1', '0.5::real', $$'NaN'$$, $$'Infinity'$$, $$'-Infinity'$$,
               '(SELECT NULL::float8)']) radius;
SELECT is((SELECT count(*) FROM t), 4800::bigint, 'count(*) does not use the index');

CREATE TABLE sized (id int, v vec(2));
CREATE INDEX ON sized USING akin (v);
\set sized 'SELECT id, v <-> ''[0.1,0.2]'' AS d FROM sized ORDER BY d'
SELECT same_rows(:'sized', 10);

INSERT INTO sized SELECT id, '[1,1]' FROM generate_series(1, 2000) id;
SELECT same_rows(:'sized', 2000);
REINDEX TABLE sized;
SELECT same_rows(:'sized', 2000);

TRUNCATE sized;
INSERT INTO sized VALUES (3, '[30003,0]'), (1, '[30001,0]'), (0, '[30000,0]');
REINDEX TABLE sized;
SELECT is(hits($$SELECT id, v <-> '[30000,0]' AS d FROM sized ORDER BY d$$),
  '{"(0,0)","(1,1)","(3,3)"}', 'a large offset loses no precision');
SELECT is(
  (SELECT array_agg(DISTINCT ARRAY(SELECT v <-> q AS d FROM sized ORDER BY d))
   FROM unnest(array_fill('[30000,0]'::vec, '{20}')) q), '{{0,1,3}}', 'nor in a batch of 20');

-- A block, a first round, a page of TIDs, a full tail and a full segment.
SELECT step
FROM unnest('{64,126,1358,4096,16384}'::int[]) size, generate_series(size - 1, size + 1) rows,
  unnest(ARRAY[
    'TRUNCATE sized',
    format('INSERT INTO sized SELECT id, ARRAY[noise(), noise()] FROM generate_series(1, %s) id', rows),
    format('SELECT same_rows(%L), same_rows(%1$L, 10, %s)', :'sized', rows - 5),
    'REINDEX TABLE sized',
    format('SELECT same_rows(%L)', :'sized')]) WITH ORDINALITY steps (step, position)
ORDER BY rows, position \gexec

-- A column of mixed dimensions
CREATE TABLE mixed AS SELECT id, random_vec(2 + id % 3) AS v FROM generate_series(1, 900) id;
\set mixed 'SELECT id, v <-> ''[1,2,3]'' AS d FROM mixed'
RESET enable_seqscan;
SELECT same_rows(:'mixed' || ' WHERE id % 3 = 1 ORDER BY d', 5);
SELECT throws_ok(:'mixed' || ' ORDER BY d LIMIT 1', '22000', NULL, 'a mismatch is an error');
CREATE INDEX ON mixed USING akin (v);
INSERT INTO mixed SELECT id, random_vec(2 + id % 3) FROM generate_series(901, 6000) id;
SET enable_seqscan = off;
SELECT same_rows(:'mixed' || ' WHERE id % 3 = 1 ORDER BY d', 5);
SELECT same_rows(:'mixed' || $$ WHERE vector_dims(v) = 3 AND v <-> '[1,2,3]' < 2$$);
SELECT throws_ok(:'mixed' || ' WHERE id % 3 = 1 OR id = 5999 ORDER BY d LIMIT 1', '22000',
  'different vec dimensions 4 and 3', 'and is one for any row that passes the filter');
