-- The central test: every shape of query gives the rows of a sequential scan, on data that is hard
-- to bound, with and without an index, and through every kind of change.

CREATE TABLE cases (shape text, dims int, rows int);
INSERT INTO cases VALUES
  ('normal', 48, 4500), ('huge offset', 8, 1500), ('mixed scales', 20, 1500), ('extreme', 3, 700),
  ('duplicates', 3, 1500), ('normal', 1, 1000), ('huge offset', 600, 200), ('normal', 16000, 40);

CREATE FUNCTION add_rows(shape text, dims int, count int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO t (v)
  SELECT CASE WHEN i % 97 = 9 THEN NULL
              WHEN i % 89 = 7 THEN array_fill(0, ARRAY[dims])::vec
              ELSE random_vec(dims, shape) END
  FROM generate_series(1, count) i;
END $$;

SELECT replace(replace(replace(replace(step, ':fresh', 'random_vec(:args)'),
         ':args', format('%s, %L', dims, shape)),
         ':add', format('add_rows(%L, %s, %s)', shape, dims, rows)),
         ':case', format('%s in %s dimensions', shape, dims))
FROM cases, unnest(ARRAY[
  'CREATE TABLE t (id serial, v vec, note int) WITH (autovacuum_enabled = off, fillfactor = 90)',
  'SELECT :add',
  $$SELECT all_shapes_agree('t', :fresh, ':case: no index')$$,
  'CREATE INDEX ON t USING akin (v)',
  $$SELECT all_shapes_agree('t', :fresh, ':case: built')$$,
  'BEGIN', 'SELECT :add', 'DELETE FROM t WHERE id % 2 = 0', 'ROLLBACK',
  'SELECT :add',
  'UPDATE t SET note = 1 WHERE id % 11 = 0',
  'UPDATE t SET v = :fresh WHERE id % 7 = 0',
  'DELETE FROM t WHERE id % 3 = 0',
  $$SELECT all_shapes_agree('t', :fresh, ':case: inserted, aborted, updated and deleted')$$,
  'DELETE FROM t WHERE id % 3 = 1',
  'VACUUM (INDEX_CLEANUP on) t',
  'SELECT :add',
  $$SELECT all_shapes_agree('t', :fresh, ':case: vacuumed, with TIDs reused')$$,
  'DROP TABLE t'
]) WITH ORDINALITY steps (step, position)
ORDER BY cases.ctid, position \gexec
