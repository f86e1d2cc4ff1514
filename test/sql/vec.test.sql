-- The numbers that vec gives, and the errors.

SELECT is('[2e19]'::vec <-> '[0]', 2e19::real::float8, 'no overflow in L2');
SELECT is('[1e20,0]'::vec <=> '[1,0]', 0::float8, 'no overflow in cosine');
SELECT is('[1e-30,0]'::vec <=> '[0,1e-44]', 1::float8, 'no underflow in cosine');
SELECT is(inner_product('[1e8,1,-1e8]'::vec, '[1,1,1]'), 1::float8, 'no cancellation in a product');
SELECT is(l2_normalize('[3e38,0,-3e38,0,3e38,3e38]'::vec), '[0.5,0,-0.5,0,0.5,0.5]', 'nor in a norm');
SELECT is(avg(v), '[3e38]', 'nor in an average') FROM unnest('{[3e38],[3e38]}'::vec[]) v;
SELECT is('[1e-60]'::vec, '[0]', 'a value too small becomes zero');
SELECT is(ARRAY[1e-60]::vec, '[0]', 'from numeric too');

SELECT throws_ok('SELECT ' || expression, code, message, expression) FROM (VALUES
  ($$'[NaN]'::vec$$, '22000', 'NaN not allowed in vec'),
  ($$'[1,-Infinity]'::vec$$, '22000', 'infinite value not allowed in vec'),
  ($$'[1e39]'::vec$$, '22003', '"1e39" is out of range for type vec'),
  ($$'[]'::vec$$, '22000', 'vec must have at least 1 dimension'),
  ($$'[1,]'::vec$$, '22P02', 'invalid input syntax for type vec: expected a number at position 4'),
  ($$'[1,2]x'::vec$$, '22P02', 'invalid input syntax for type vec: expected nothing after "]" at position 6'),
  ($$'[1 2]'::vec$$, '22P02', 'invalid input syntax for type vec: expected "," or "]" at position 4'),
  ($$'[1,2'::vec$$, '22P02', 'invalid input syntax for type vec: expected "," or "]" at the end of the input'),
  ($$'{1,2}'::vec$$, '22P02', 'invalid input syntax for type vec: expected "[" at position 1'),
  ($$('[' || repeat('1,', 16000) || '1]')::vec$$, '54000', 'vec cannot have more than 16000 dimensions'),
  ($$'[1,2]'::vec <-> '[1]'$$, '22000', 'different vec dimensions 2 and 1'),
  ($$'[1,2]'::vec + '[1]'$$, '22000', 'different vec dimensions 2 and 1'),
  ($$'[1,2]'::vec(3)$$, '22000', 'expected 3 dimensions, not 2'),
  ($$ARRAY[1,2]::vec(3)$$, '22000', 'expected 3 dimensions, not 2'),
  ($$'[1]'::vec(16001)$$, '22023', NULL),
  ($$'[1]'::vec(0)$$, '22023', NULL),
  ($$ARRAY[1,NULL]::vec$$, '22004', 'NULL not allowed in vec'),
  ($$'{}'::real[]::vec$$, '22000', 'vec must have at least 1 dimension'),
  ($$'{{1}}'::int[]::vec$$, '22000', 'an array must have one dimension to become a vec'),
  ($$'{1e39}'::float8[]::vec$$, '22003', '"1e+39" is out of range for type vec'),
  ($$'{1e39}'::numeric[]::vec$$, '22003', NULL),
  ($$'{NaN}'::numeric[]::vec$$, '22000', 'NaN not allowed in vec'),
  ($$'[3e38]'::vec + '[3e38]'$$, '22003', 'value out of range: overflow'),
  ($$'[1]'::vec * 1e300::float8$$, '22003', 'value out of range: overflow'),
  ($$'[0]'::vec * 'NaN'::float8$$, '22000', NULL),
  ($$subvector('[1,2]'::vec, 3, 1)$$, '22000', 'vec must have at least 1 dimension'),
  ($$array_fill(1, '{16000}')::vec || '[1]'::vec$$, '54000', NULL),
  ($$sum(v) FROM unnest('{[3e38],[3e38]}'::vec[]) v$$, '22003', NULL),
  ($$avg(v) FROM unnest('{[1],"[1,2]"}'::vec[]) v$$, '22000', 'different vec dimensions 1 and 2')
) cases (expression, code, message);

-- Against plain SQL arithmetic, for short, inline and TOASTed values
CREATE TABLE pairs AS
SELECT random_vec(dims) AS a, random_vec(dims) AS b FROM unnest('{1,3,30,31,100,600,16000}'::int[]) dims;
SELECT ok(abs((a <-> b) / l2 - 1) < 1e-12 AND abs((a <+> b) / l1 - 1) < 1e-12
          AND abs((a <#> b) + dot) < 1e-9 AND abs((a <=> b) - (1 - dot / norms)) < 1e-12
          AND a::text::vec = a AND a::real[]::vec = a, vector_dims(a) || ' dimensions')
FROM pairs, LATERAL (
  SELECT sqrt(sum((x - y) ^ 2)) AS l2, sum(abs(x - y)) AS l1, sum(x * y) AS dot,
         sqrt(sum(x * x) * sum(y * y)) AS norms
  FROM unnest(a::real[]::float8[], b::real[]::float8[]) elements (x, y)) plain;

SELECT is(vec_send('[1,-2]'), '\x000200003f800000c0000000', 'the binary form');
SELECT is(vec_hash('[0,1]'), vec_hash('[-0,1]'), 'equal values hash alike');
SELECT is(vec_hash_extended('[1,2]', 0)::bit(32), vec_hash('[1,2]')::bit(32), 'the two hashes agree');
SELECT ok(bool_and(amvalidate(oid)), 'the operator classes are valid')
FROM pg_opclass WHERE opcname IN ('vec_ops', 'akin_ops');

CREATE TABLE many AS SELECT ARRAY[i, -2 * i]::vec AS v FROM generate_series(1, 4001) i UNION ALL SELECT NULL;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT matches(plan_of('SELECT avg(v) FROM many'), 'Partial Aggregate', 'aggregates run in parallel');
SELECT avg(v) AS mean, sum(v) AS total FROM many \gset
SELECT is(ARRAY[:'mean', :'total'], ARRAY['[2001,-4002]', '[8.006001e+06,-1.6012002e+07]'], 'and combine');

-- Bare literals resolve as they did before Akin was installed.
SELECT lives_ok($$SELECT 'a' || 'b', '2' * 3, 1.5 * '2', '2' * 1.5::float8, 'a' = 'b', 'a' < 'b',
  '2' * interval '1 day', point(0, 0) <-> '(3,4)', '1' + 1, ARRAY[1] || '{2}'$$, 'core queries still resolve');
