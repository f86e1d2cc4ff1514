-- E-values: near BLAST's, and insignificant for pairs that share only a bias or a repeat.

-- The same letters on every version of PostgreSQL, since BLAST's values below are for these.
CREATE FUNCTION draw(seed int, i int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN ('x' || left(md5(seed || ' ' || i), 7))::bit(28)::int;

CREATE FUNCTION letters(alphabet text, count int, seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(substr(alphabet, 1 + draw(seed, i) % length(alphabet), 1), '' ORDER BY i)
        FROM generate_series(1, count) i);

-- With this percentage of its letters drawn again.
CREATE FUNCTION mutant(original text, alphabet text, percent int, seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(CASE WHEN draw(-seed, i::int) % 100 < percent THEN new ELSE old END, '' ORDER BY i)
        FROM unnest(string_to_array(original, NULL), string_to_array(letters(alphabet, length(original), seed), NULL))
          WITH ORDINALITY pairs (old, new, i));

\set usual '''AAAACDDDEEEFFGGGGHIIIKKKLLLLLMNNPPPQQRRRSSSSTTTVVVWYY'''
\set biased '''KKKKKKKNNNNNNNNIIIIIIEEEDDDYYYYFFFLLLLSSSTTAGVQRHMPCW'''

CREATE TABLE proteins AS
SELECT name, query::aa_seq, target::aa_seq FROM (
  SELECT name, query, mutant(query, alphabet, percent, 2) FROM (VALUES
    ('close', :usual, 120, 55), ('distant', :usual, 300, 76), ('short', :usual, 40, 30), ('biased', :biased, 200, 62)
  ) kinds (name, alphabet, count, percent), letters(alphabet, count, 1) query
) relatives (name, query, target);

CREATE TABLE genes AS
SELECT query::nt_seq, (letters('ACGT', 200, 4) || mutant(substr(query, 301, 61), 'ACGT', 8, 5) || letters('ACGT', 200, 6))::nt_seq AS target
FROM letters('ACGT', 1000, 3) query;

-- The values on the right are those of BLAST+ 2.12, with its defaults unless the scoring is given.

SELECT ok(sw_evalue(query, target, length(target)) / blastp BETWEEN 0.2 AND 5, name || ' relatives are near blastp')
FROM proteins JOIN (VALUES ('close', 3.02e-31), ('distant', 7.75e-13), ('short', 1.29e-24), ('biased', 3.48e-24))
  expected (name, blastp) USING (name);

SELECT ok(sw_evalue(query, target, 1e6, 'none', match, mismatch, gap_open, gap_extend) / blastn BETWEEN 0.95 AND 1.05,
          format('genes are near blastn at %s/%s', match, mismatch))
FROM genes, (VALUES (2, -3, 5, 2, 1.07e-24), (1, -3, 5, 2, 6.77e-26), (1, -2, 2, 2, 5.07e-26), (3, -4, 6, 3, 9.46e-23),
                    (4, -10, 4, 8, 1.02e-25)) expected (match, mismatch, gap_open, gap_extend, blastn);

-- 41 matches, with -searchsp 1000000.
SELECT ok(abs(evalue(41 * match, 1000, 1000, 'nt', 'none', match, mismatch, gap_open, gap_extend) / blastn - 1) < 1e-3
          AND abs(bit_score(41 * match, 'nt', 'none', match, mismatch, gap_open, gap_extend) - bits) < 1e-3,
          format('%s/%s with gaps %s/%s is as in blastn', match, mismatch, gap_open, gap_extend))
FROM (VALUES
  -- Gap costs at or beyond the limits of the table.
  (1, -3, 5, 2, 2.42637e-19, 81.7694), (1, -5, 4, 3, 1.591e-19, 82.3783), (1, -4, 3, 2, 1.72406e-19, 82.2624),
  (2, -7, 5, 4, 1.44914e-19, 82.513), (2, -5, 5, 4, 3.00393e-19, 81.4614), (1, -2, 3, 2, 1.15566e-18, 79.5176),
  (2, -3, 7, 4, 1.10224e-17, 76.2639), (3, -4, 7, 3, 6.74945e-17, 74.2405), (1, -1, 5, 2, 9.13918e-15, 66.5684),
  (3, -2, 6, 5, 4.26091e-10, 51.0597), (4, -5, 13, 8, 1.10625e-16, 72.9367), (5, -4, 25, 10, 1.55979e-12, 59.1534),
  -- Multiples, in the table and beyond it.
  (2, -6, 4, 4, 2.82343e-19, 81.5508), (4, -6, 10, 4, 2.26564e-17, 75.2244), (2, -4, 0, 4, 2.19913e-16, 71.9455),
  (2, -2, 9, 4, 9.13918e-15, 66.5684), (3, -9, 7, 6, 2.42637e-19, 81.7694),
  -- An odd score counts as the even one below.
  (3, -4, 6, 3, 6.12622e-16, 71.0286)
) expected (match, mismatch, gap_open, gap_extend, blastn, bits);

SELECT is(ROW(evalue(41, 9, 9, 'nt', 'none', 1, -3, 5, 1), evalue(41, 9, 9, 'nt', 'none', 5, -4, 24, 10),
              evalue(41, 9, 9, 'nt', 'none', 2, -6, 3, 3), sw_evalue('A'::nt_seq, 'A', 9, 'NUC44'),
              sw_evalue('A'::aa_seq, 'A', 9, gap_open => 3))::text,
          '(,,,,)', 'scorings that BLAST refuses give NULL');

-- Lengths of any numeric type, in any mixture.
CREATE FUNCTION value_of(expression text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  result float8;
BEGIN
  EXECUTE 'SELECT ' || expression INTO result;
  RETURN result;
END $$;
CREATE TABLE spellings AS
SELECT unnest(ARRAY['%s::smallint', '%s', '%s::bigint', '%s.0', '%s::real', '%s::float8', '''%s''']) AS form;

SELECT is(array_agg(DISTINCT value_of(format('evalue(60, %s, %s, ''aa'', target_length => %s)',
                                             format(a.form, 300), format(b.form, 9000), format(c.form, 200)))),
          ARRAY[evalue(60, 300::bigint, 9000::bigint, 'aa', target_length => 200::bigint)], 'evalue takes any lengths')
FROM spellings a, spellings b, spellings c;

-- A call with integers must keep matching the indexes and views that were made with it.
CREATE FUNCTION first_length_type(arguments text) RETURNS regtype LANGUAGE plpgsql AS $$
DECLARE
  result regtype;
BEGIN
  EXECUTE format('CREATE VIEW called AS SELECT evalue(%s)', arguments);
  SELECT proargtypes[1] INTO STRICT result
  FROM pg_rewrite r JOIN pg_depend ON classid = r.tableoid AND objid = r.oid
  JOIN pg_proc p ON refclassid = p.tableoid AND refobjid = p.oid
  WHERE ev_class = to_regclass('called');
  DROP VIEW called;
  RETURN result;
END $$;
SELECT is(array_agg(DISTINCT first_length_type(format(arguments, score, a, b, alphabet))), '{bigint}', arguments)
FROM unnest(ARRAY['%s, %s, %s, %s', '%s, 9, %s, target_length => %s, alphabet => %s']) arguments,
     unnest(ARRAY['9::smallint', '9', '''9''']) score,
     unnest(ARRAY['9::smallint', '9', '9::bigint', '''9''']) a, unnest(ARRAY['9', '''9''']) b,
     unnest(ARRAY['''aa''', 'text ''aa''', 'varchar ''aa''', 'name ''aa''']) alphabet
GROUP BY arguments;
PREPARE untyped AS SELECT evalue($1, $2, $3, $4, target_length => $5);
SELECT is(parameter_types, '{integer,bigint,bigint,text,bigint}', 'untyped lengths are bigint')
FROM pg_prepared_statements WHERE name = 'untyped';
SELECT is(evalue(60, 300, sum(9000::bigint), varchar 'aa'), evalue(60, 300, 9000, 'aa'), 'a sum is a length');

SELECT is(count(DISTINCT value_of(format('sw_evalue(''WCHWCH''::aa_seq, ''WCHWCH'', %s)', format(form, 9000)))),
          1::bigint, 'and so does sw_evalue') FROM spellings;

SELECT throws_ok('SELECT ' || expression, '22023', NULL, expression) FROM unnest(ARRAY[
  $$evalue(1, 1, -0.5, 'aa')$$, $$evalue(1, 'NaN'::float8, 1, 'nt')$$, $$sw_evalue('W'::aa_seq, 'W', -1)$$,
  $$sw_evalue('W'::aa_seq, 'W', 'Infinity')$$, $$sw_evalue('W'::aa_seq, 'W', 9, 'BLOSUM63')$$,
  $$sw_evalue('A'::nt_seq, 'A', 9, strand => '+')$$]) expression;

-- Unrelated pairs, which their raw scores call relatives.
CREATE TABLE decoys AS
SELECT kind, query::aa_seq, target::aa_seq FROM generate_series(10, 100, 10) seed, LATERAL (VALUES
  ('a bias', letters(:biased, 1200, seed), letters(:biased, 1200, seed + 1)),
  ('a run of glutamine', letters(:usual, 150, seed) || repeat('Q', 35) || letters(:usual, 100, seed + 1),
   letters(:usual, 60, seed + 2) || repeat('Q', 30) || letters(:usual, 200, seed + 3)),
  ('an acidic stretch', letters(:usual, 200, seed) || letters('EEEDDK', 70, seed + 1),
   letters('EEEDDK', 70, seed + 2) || letters(:usual, 200, seed + 3))
) pairs (kind, query, target);

SELECT ok(max(evalue(sw_score(query, target), length(query), 1e7, 'aa', target_length => length(target))) < 0.001
          AND min(sw_evalue(query, target, 1e7)) > 0.1, 'proteins that share only ' || kind || ' are not relatives')
FROM decoys GROUP BY kind ORDER BY kind;

SELECT ok(evalue(sw_score(query, target), length(query), 1e7, 'nt') < 1e-10 AND sw_evalue(query, target, 1e7) > 0.1
          AND sw_evalue(reverse_complement(query), target, 1e7) > 0.1, 'genes that share only repeats of ' || unit || ' are not relatives')
FROM unnest(ARRAY['A', 'CA', 'CAG', 'TTAGGG']) unit, repeat(unit, 72 / length(unit)) repeats,
  LATERAL (SELECT (letters('ACGT', 300, 7) || repeats || letters('ACGT', 100, 8))::nt_seq,
                  (letters('ACGT', 90, 9) || repeats || letters('ACGT', 400, 10))::nt_seq) pair (query, target);

-- Each half alone would have about 1e-5.
SELECT cmp_ok(sw_evalue(gene, reverse_complement(gene), 1e7), '<', 1e-15::float8, 'a hit runs on through a repeat')
FROM (SELECT (letters('ACGT', 26, 11) || repeat('CA', 50) || letters('ACGT', 26, 12))::nt_seq) genes (gene);
SELECT cmp_ok(sw_evalue(query, reverse_complement(target), 1e6, strand => 'forward'), '>', 0.01::float8,
              'the strand is as given') FROM genes;

SELECT ok(bool_and(sw_evalue(query, target, 1e7, matrix, gap_open, gap_extend) < 0.01), matrix || ' finds relatives')
FROM proteins, (VALUES ('BLOSUM45', 15, 2), ('BLOSUM90', 10, 1), ('PAM30', 9, 1), ('PAM250', 14, 2)) scorings (matrix, gap_open, gap_extend)
WHERE name IN ('close', 'short') GROUP BY matrix ORDER BY matrix;

SELECT ok(bool_and(sw_evalue(query, target, 1e7)
                   >= evalue(sw_score(query, target), length(query), 1e7, 'aa', target_length => length(target))),
          'the raw score bounds the E-value')
FROM (TABLE proteins UNION ALL TABLE decoys) pairs;
SELECT ok(bool_and(sw_evalue(lower(query::text)::aa_seq, lower(target::text)::aa_seq, 1e7) = sw_evalue(query, target, 1e7)),
          'case is ignored') FROM decoys;
SELECT ok(bool_and(sw_evalue(a::aa_seq, b::aa_seq, 1e7) > 1000), 'empty and unknown sequences are not relatives')
FROM unnest(ARRAY['', 'X', repeat('X', 99)]) a, unnest(ARRAY['', 'W', repeat('X', 99)]) b;
