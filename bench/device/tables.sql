-- Each vector will be the sum of three from a pool, and each protein a stretch of one long one: SQL
-- makes those quickly.
CREATE EXTENSION akin;
SELECT setseed(0) \g /dev/null

CREATE TABLE pool (id int PRIMARY KEY, v vec(768));
ALTER TABLE pool ALTER v SET STORAGE plain;
INSERT INTO pool
SELECT id, ARRAY(SELECT random() - random() + 0 * id FROM generate_series(1, 768))
FROM generate_series(0, 1299) id;
CREATE UNLOGGED TABLE vectors (id int, v vec(768));

CREATE TABLE source AS
SELECT string_agg(substr('AAACDDEEFGGHIIKKLLLMNPQRRSSTTVVWY', 1 + floor(random() * 33)::int, 1), '')::aa_seq AS s
FROM generate_series(1, 2000000);
CREATE TABLE pair AS SELECT substring(s, 1, 5000) AS a, substring(s, 10000, 5000) AS b FROM source;
CREATE UNLOGGED TABLE proteins (s aa_seq);
ANALYZE;
