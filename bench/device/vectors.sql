-- Synthetic vectors that behave like text embeddings, and that SQL makes quickly. Each is the
-- normalised sum of a vector from each level of a small pool: a common mean, four nested topics,
-- and noise. Among a million, a row's 10th neighbour has a cosine near 0.6 and its 2,000th near
-- 0.35, against a background of 0.05 ± 0.08.
SELECT setseed(0) \g /dev/null

-- Rows of one topic share that level's vector. A level with no topics is drawn anew for each row.
CREATE TABLE levels (level, topics, variance) AS
VALUES (0, 1, 0.05), (1, 32, 0.07), (2, 256, 0.22), (3, 4096, 0.09), (4, 32768, 0.16),
  (5, NULL, 0.137), (6, NULL, 0.137), (7, NULL, 0.136);

-- A power-law spectrum, rotated by a discrete cosine transform with shuffled coordinates.
CREATE TABLE axes (axis int, v vec(768));
ALTER TABLE axes ALTER v SET STORAGE plain;
WITH shuffled AS MATERIALIZED (SELECT place FROM generate_series(0, 767) place ORDER BY random())
INSERT INTO axes
SELECT axis, ARRAY(SELECT cos(pi() * (place + half) * (axis + half) / 768) / sqrt(axis + 7)
                   FROM shuffled)
FROM generate_series(0, 767) axis, float8('0.5') half;

CREATE UNLOGGED TABLE pool (level int, id int, v vec(768));
CREATE UNLOGGED TABLE vectors (id int, v vec(768));
CREATE UNLOGGED TABLE queries (id int PRIMARY KEY, v vec(768));
ALTER TABLE pool ALTER v SET STORAGE plain;
ALTER TABLE vectors ALTER v SET STORAGE plain;
ALTER TABLE queries ALTER v SET STORAGE plain;

-- A pseudo-random number below `count`, which is a power of two.
CREATE FUNCTION draw(key int, stream int, count int) RETURNS int
RETURN (hashint4extended(key, stream + 1) & (count - 1))::int;

-- Each level has up to 512 vectors, which sessions make side by side.
CREATE PROCEDURE fill_pool(wanted int) BEGIN ATOMIC
  INSERT INTO pool
  SELECT level, id, sqrt(variance) * l2_normalize(
    (SELECT sum(v * (draw(id * 768 + axis, 100 + level, 65536) - 32767.5::float8)) FROM axes))
  FROM levels, generate_series(0, least(topics, 512) - 1) id WHERE level = wanted;
END;

-- The vector that a row takes from a level.
CREATE FUNCTION pick(key int, level int, topics int) RETURNS int
RETURN CASE WHEN topics IS NULL THEN draw(key, level, 512)
            WHEN topics <= 512 THEN draw(key, 0, 32768) / (32768 / topics)
            ELSE draw(draw(key, 0, 32768) / (32768 / topics), level, 512) END;

-- A join with each level. Rows have the ids from 0 up, and queries those from -1 down.
SELECT format('CREATE FUNCTION generate(first int, last int) RETURNS TABLE (id int, v vec) STABLE
               BEGIN ATOMIC SELECT key, l2_normalize(%s) FROM generate_series(first, last) key %s; END',
  string_agg(format('p%s.v', level), ' + ' ORDER BY level),
  string_agg(format('LEFT JOIN pool p%s ON p%1$s.level = %1$s AND p%1$s.id = pick(key, %1$s, %L)',
                    level, topics), ' ' ORDER BY level))
FROM levels \gexec
