-- Searches of sequences give the rows of a sequential scan. The emulator gets fewer and shorter ones.

SELECT CASE WHEN EXISTS (SELECT FROM akin_devices WHERE name = 'CUDA emulator') THEN 1 ELSE 8 END AS scale \gset

CREATE FUNCTION random_letters(letters text, count float8) RETURNS text LANGUAGE sql
RETURN array_to_string(ARRAY(
  SELECT substr(letters, 1 + floor(random() * length(letters))::int, 1)
  FROM generate_series(1, count::int)), '');

CREATE FUNCTION sequence_differences(q text, type text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  form record;
  ranking text;
  base text;
BEGIN
  FOR form IN SELECT * FROM (VALUES
    ('', 's <#> %s', 'ASC'), ('', 'sw_score(%s, s)', 'DESC'), ('', 'nw_score(%s, s)', 'DESC'),
    ('', $q$nw_score(s, %s, gap_open => 0, free_ends => 'target')$q$, 'DESC'),
    ('aa_seq', $q$-nw_score(%s, s, 'PAM30', 9, 1, 'both')$q$, 'ASC'),
    ('nt_seq', $q$sw_score(s, %s, E'A C G T\nA 3 -1 0 -9\nC -4 2 1 -2\nG -2 -2 5 0\nT 1 -3 -1 1')$q$, 'DESC')
  ) forms (only_for, template, direction) WHERE only_for IN ('', type) LOOP
    ranking := format(form.template, format('%L::%s', q, type));
    base := format('SELECT id, %s AS d FROM t', ranking);
    RETURN NEXT difference(format('%s ORDER BY d %s NULLS LAST, id', base, form.direction), 7, 3);
    RETURN NEXT difference(format('%s WHERE id %% 5 = 1 ORDER BY d %s', base, form.direction));
    RETURN NEXT difference(format('%s WHERE %s %s', base, ranking,
      CASE form.direction WHEN 'ASC' THEN '< -21' ELSE '>= 21' END));
  END LOOP;
END $$;

SELECT replace(replace(replace(replace(step,
  ':check', $$SELECT is(ARRAY(SELECT p FROM sequence_differences(:query, ':type') p WHERE p IS NOT NULL), '{}'$$),
  ':fill', format($$INSERT INTO t (s) SELECT CASE WHEN i %% 40 > 0 THEN
     random_letters(%L, random() * 12 * %s) || left(:query, (random() ^ 4 * 60)::int) END
     FROM generate_series(1, 70 * %2$s) i$$, letters, :scale)),
  ':query', quote_literal(query)), ':type', type)
FROM (VALUES ('aa_seq', 'ACDEFGHIKLMNPQRSTVWYacdUX*'), ('nt_seq', 'ACGTACGTacgtUN')) types (type, letters),
  random_letters(letters, 60) query,
  unnest(ARRAY[
    'CREATE TABLE t (id serial, s :type) WITH (autovacuum_enabled = off)',
    ':fill', $$INSERT INTO t (s) VALUES ('')$$, 'ANALYZE t', $$:check, ':type: no index')$$,
    'CREATE INDEX ON t USING akin (s)', 'SET enable_seqscan = off',
    'BEGIN', ':fill', 'ROLLBACK', 'UPDATE t SET s = s || s WHERE id % 7 = 0', 'DELETE FROM t WHERE id % 3 = 0',
    'VACUUM t', ':fill', $$:check, ':type: indexed and changed')$$,
    'RESET enable_seqscan', 'DROP TABLE t'
  ]) WITH ORDINALITY steps (step, position)
ORDER BY type, position \gexec

-- E-values are ordered and compared by the bound that a raw score gives.
CREATE TABLE families AS
SELECT id, CASE WHEN id % 50 > 0 THEN random_letters('ACDEFGHIKLMNPQRSTVWY', 20) || substr(core, 1 + id % 9, id % 31)
  || repeat('Q', id % 4 * 6) END::aa_seq AS s
FROM random_letters('ACDEFGHIKLMNPQRSTVWY', 40) core, generate_series(1, 40 * :scale) id;
CREATE INDEX ON families USING akin (s);
ANALYZE families;
SELECT format('%L::aa_seq', s) AS relative FROM families WHERE id = 27 \gset
SET enable_seqscan = off;
SELECT same_rows(format('SELECT id, %s AS d FROM families %s', call, format(rest, call)), take)
FROM unnest(ARRAY['sw_evalue(%s, s, 1e6)', 'sw_evalue(s, %s, 1e6)', $$sw_evalue(%s, s, 999, 'PAM30', 9, 1)$$,
                  'sw_evalue(%s, s, 999, gap_open => 77)']) form,
  format(form, :'relative') call,
  (VALUES ('ORDER BY d, id', 12), ('WHERE %s <= 0.001', NULL), ('WHERE %s < 1e-9 ORDER BY d', 5)) uses (rest, take);
SELECT matches(plan_of(format('SELECT id FROM families WHERE sw_evalue(%s, s, 1e6) < 1e-22', :'relative'), 'ANALYZE'),
  'Index: .*Rows Reranked: \d\d?\n', 'only the pairs that the raw score admits are corrected');
RESET enable_seqscan;
SELECT same_join('SELECT a.id, b.id FROM families a JOIN families b ON sw_evalue(a.s, b.s, 1e4) <= 0.001 WHERE a.id <= 30');
SELECT same_join('SELECT a.id, n.* FROM families a,
  LATERAL (SELECT sw_evalue(a.s, s, 1e4) AS e FROM families ORDER BY e LIMIT 3) n WHERE a.id <= 30');

-- Lengths at each limit of a batch and of the index, and a tail that is sealed
CREATE TABLE t (id serial, s aa_seq);
CREATE INDEX t_s ON t USING akin (s);
INSERT INTO t (s) SELECT random_letters('ACDEFGHIKL', length - 5) || 'WCHEY'
FROM unnest('{2100,8192,8193,64000,64001}'::int[]) length;
INSERT INTO t (s) SELECT random_letters('WCHEYAG', random() * 6) FROM generate_series(1, 4200);
ANALYZE t;
\set best 'SELECT id, sw_score(''WCHEYMKW'', s) AS d FROM t ORDER BY d DESC'
SELECT same_rows(:'best', 300);
SELECT matches(plan_of($$SELECT id, sw_align('WCHEYMKW', s) FROM t ORDER BY s <#> 'WCHEYMKW' LIMIT 3$$, 'ANALYZE'),
  'Index: t_s.*Rows Scored: 4204\n', 'the index is chosen, and scores all but the longest');
SELECT same_rows($$SELECT id, s <#> (SELECT NULL::aa_seq) AS d FROM t ORDER BY d, id$$, 5);
SELECT same_rows($$SELECT id, nw_score('', s) AS d FROM t WHERE id > 5 ORDER BY d DESC, id$$, 5);
DELETE FROM t WHERE length(s) > 64000;

SET track_functions = 'all';
BEGIN;
SELECT count(score), count(alignment) FROM (
  SELECT sw_score('WCHEYMKW', s) AS score, sw_align('WCHEYMKW', s) AS alignment
  FROM t WHERE id > 5 ORDER BY score DESC, id LIMIT 4) best \g /dev/null
SELECT results_eq('SELECT funcname, calls FROM pg_stat_xact_user_functions WHERE funcname ~ ''^sw_''',
  $$VALUES ('sw_align'::name, 4::bigint)$$, 'no score is computed again, and only returned rows are traced');
COMMIT;

-- Scores in the select list are batched, and rows keep their order.
CREATE TABLE pairs AS
SELECT id, a::nt_seq, nullif(substr(a, 5) || random_letters('ACGT', 9), repeat('N', id))::nt_seq AS b
FROM generate_series(1, 100 * :scale) id, random_letters('ACGT', id % 70) a;
UPDATE pairs SET b = NULL WHERE id % 30 = 0;
INSERT INTO pairs VALUES (0, 'GGT', repeat('A', 64001) || 'CC');
ANALYZE pairs;
SELECT is(hits(query), plain_hits(query), query), matches(plan_of(query), 'AkinSearch', 'is batched')
FROM unnest(ARRAY[
  'SELECT id, sw_score(a, b) FROM pairs',
  $$SELECT id, nw_score(b, a, free_ends => 'both') / 2.0 FROM pairs WHERE id NOT BETWEEN 20 AND 45$$,
  $$SELECT id, sw_score(a, 'ACGTTGCA') FROM pairs$$,
  'SELECT id, 0 FROM pairs WHERE sw_score(a, b) > 60',
  $$SELECT count(*), 0 FROM pairs WHERE evalue(sw_score('ACGTTGCA', a), 8, 9999, 'nt') < 30$$,
  'SELECT id, a <#> b AS d FROM pairs ORDER BY d, id LIMIT 5']) query;
SELECT doesnt_match(plan_of('SELECT CASE WHEN id = 1 THEN sw_score(a, b) END FROM pairs'), 'AkinSearch',
  'unless few rows may need one');
