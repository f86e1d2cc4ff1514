-- Loaded before each test file.

CREATE EXTENSION pgtap;
CREATE EXTENSION akin;
SELECT no_plan(), setseed(0.25) \g /dev/null

CREATE FUNCTION noise() RETURNS float8 LANGUAGE sql
RETURN (random() + random() + random() - 1.5) * 2;

CREATE FUNCTION random_vec(dims int, shape text DEFAULT 'normal') RETURNS vec
LANGUAGE plpgsql AS $$
DECLARE
  scale float8 := CASE shape
    WHEN 'mixed scales' THEN 10 ^ (random() * 12 - 6)
    WHEN 'extreme' THEN 10 ^ (random() * 76 - 40)
    ELSE 1 END;
BEGIN
  RETURN ARRAY(
    SELECT CASE shape
      WHEN 'huge offset' THEN 30000 * (i % 3 + 1) + noise()
      WHEN 'duplicates' THEN floor(random() * 3) - 1
      ELSE noise() * scale END
    FROM generate_series(1, dims) i)::vec;
END $$;

CREATE FUNCTION plan_of(query text, options text DEFAULT 'COSTS OFF') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  line text;
  lines text := '';
BEGIN
  FOR line IN EXECUTE format('EXPLAIN (%s) %s', options, query) LOOP
    lines := lines || line || E'\n';
  END LOOP;
  RETURN lines;
END $$;

CREATE TYPE hit AS (id int, value float8);

CREATE FUNCTION hits(query text) RETURNS hit[] LANGUAGE plpgsql AS $$
DECLARE
  each hit;
  found hit[] := '{}';
BEGIN
  FOR each IN EXECUTE query LOOP
    found := found || each;
  END LOOP;
  RETURN found;
END $$;

-- The rows of a sequential scan and a sort.
CREATE FUNCTION plain_hits(query text) RETURNS hit[] LANGUAGE sql
SET akin.enable_search = off SET akin.device = auto SET enable_seqscan = on SET enable_sort = on
RETURN hits(query);

-- NULL if a query of (id, value) runs as a search and gives what a sequential scan gives, or else
-- what is wrong. Ties may fall either way, unless the query orders by id too.
CREATE FUNCTION difference(query text, take int DEFAULT NULL, skip int DEFAULT 0) RETURNS text
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
  limited text := format('%s LIMIT %s OFFSET %s', query, coalesce(take::text, 'ALL'), skip);
  everything hit[] := plain_hits(query);
  expected hit[] := everything[skip + 1 : skip + coalesce(take, cardinality(everything))];
  actual hit[] := hits(limited);
  problem text;
BEGIN
  problem := CASE
    WHEN plan_of(limited) !~ 'AkinSearch' THEN 'not a search'
    WHEN cardinality(actual) <> cardinality(expected)
      THEN format('%s rows for %s', cardinality(actual), cardinality(expected))
    WHEN actual = expected THEN NULL
    WHEN query ~ ', id$' THEN 'other rows'
    WHEN EXISTS (SELECT * FROM unnest(actual) EXCEPT ALL SELECT * FROM unnest(everything))
      THEN 'a row that is wrong or repeated'
    WHEN query ~ 'ORDER BY' AND ARRAY(SELECT value FROM unnest(actual))
                             <> ARRAY(SELECT value FROM unnest(expected)) THEN 'other values'
    END;
  RETURN problem || ': ' || regexp_replace(limited, '(\[[^]]{40})[^]]*', '\1...', 'g');
END $$;

CREATE FUNCTION same_rows(query text, take int DEFAULT NULL, skip int DEFAULT 0) RETURNS text
LANGUAGE sql RETURN is(difference(query, take, skip), NULL, left(query, 100));

-- Every accelerated shape of query, on a table of (id, v), for one query vector.
CREATE FUNCTION differences(tab regclass, q text, thresholds boolean DEFAULT true)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  form record;
  ranking text;
  base text;
  radius float8;
BEGIN
  FOR form IN SELECT * FROM (VALUES
    ('v <-> %s', 'ASC'), ('%s <=> v', 'ASC'), ('v <#> %s', 'ASC'), ('l2_distance(%s, v)', 'ASC'),
    ('1 - (v <=> %s)', 'DESC'), ('inner_product(v, %s)', 'DESC'), ('(v <#> %s) * -1', 'DESC'),
    ('-(v <-> %s)', 'DESC'),
    (CASE WHEN q ~ '::vec$' THEN 'cosine_similarity(v, %s)' ELSE 'cosine_distance(v, %s) * -2' END, 'DESC')
  ) forms (template, direction) LOOP
    ranking := format(form.template, q);
    base := format('SELECT id, %s AS d FROM %s', ranking, tab);
    RETURN NEXT difference(format('%s ORDER BY d %s', base, form.direction), 10);
    RETURN NEXT difference(format('%s ORDER BY d %s NULLS FIRST, id', base, form.direction), 7, 3);
    RETURN NEXT difference(
      format('%s WHERE id %% 19 = 1 ORDER BY d %s NULLS LAST', base, form.direction), 15, 2);
    IF random() < 0.2 THEN
      RETURN NEXT difference(format('%s ORDER BY d %s', base, form.direction));
    END IF;
    CONTINUE WHEN NOT thresholds;

    -- A radius that some row lies on exactly.
    radius := (plain_hits(format('%s ORDER BY d %s NULLS LAST LIMIT 1 OFFSET %s', base,
                                 form.direction, floor(random() * 60))))[1].value;
    CONTINUE WHEN radius IS NULL;
    RETURN NEXT difference(format('%s WHERE %s %s %L', base, ranking,
      CASE form.direction WHEN 'ASC' THEN '<=' ELSE '>=' END, radius));
    RETURN NEXT difference(format('%s WHERE id %% 2 = 0 AND %L %s %s ORDER BY d %s', base, radius,
      CASE form.direction WHEN 'ASC' THEN '>' ELSE '<' END, ranking, form.direction), 20);
  END LOOP;
END $$;

-- One test: every shape, for a new vector and for one of the table's own.
CREATE FUNCTION all_shapes_agree(tab regclass, fresh vec, description text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  type regtype := (SELECT atttypid FROM pg_attribute WHERE attrelid = tab AND attname = 'v');
  indexed boolean := EXISTS (SELECT FROM pg_index WHERE indrelid = tab);
  own text;
BEGIN
  EXECUTE format('SELECT v FROM %s WHERE v IS NOT NULL ORDER BY random() LIMIT 1', tab) INTO own;
  PERFORM set_config('enable_seqscan', (NOT indexed)::text, true);
  RETURN is(ARRAY(
    SELECT problem
    FROM unnest(ARRAY[fresh::text, own]) q,
      -- Without an index, a threshold on short vectors is rightly left to a sequential scan.
      differences(tab, format('%L::%s', q, type),
                  indexed OR current_setting('akin.device') <> 'auto') problem
    WHERE problem IS NOT NULL LIMIT 3), '{}', description);
END $$;

CREATE FUNCTION sorted_rows(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  rows text[];
BEGIN
  EXECUTE format('SELECT array_agg(r::text ORDER BY r::text) FROM (%s) r', query) INTO rows;
  RETURN rows;
END $$;

CREATE FUNCTION plain_rows(query text) RETURNS text[] LANGUAGE sql
SET akin.enable_search = off SET akin.device = auto SET enable_sort = on
RETURN sorted_rows(query);

-- One test: a join runs in batches, and gives the rows of the plain plan, of which there are some.
CREATE FUNCTION same_join(query text) RETURNS text LANGUAGE sql SET enable_sort = off
RETURN is(
  CASE WHEN plan_of(query, 'ANALYZE, COSTS OFF') !~ 'AkinBatch.*AkinSearch.*Batches: ' THEN plan_of(query)
       WHEN sorted_rows(query) = plain_rows(query) THEN NULL ELSE 'other rows' END,
  NULL, left(regexp_replace(query, '\s+', ' ', 'g'), 150));
