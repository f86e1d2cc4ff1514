-- A million rows, each the sum of three from a pool: SQL makes those quickly.
CREATE EXTENSION akin;
SELECT setseed(0) \g /dev/null

CREATE TABLE pool (id int, v vec(768));
ALTER TABLE pool ALTER v SET STORAGE plain;
INSERT INTO pool
SELECT id, ARRAY(SELECT random() - random() + 0 * id FROM generate_series(1, 768))
FROM generate_series(0, 399) id;

CREATE UNLOGGED TABLE vectors AS
SELECT (a.id * 10000 + b.id % 100 * 100 + c.id % 100) AS id, (a.v + b.v + c.v)::vec(768) AS v
FROM pool a, pool b, pool c WHERE a.id / 100 = 0 AND b.id / 100 = 1 AND c.id / 100 = 2;
CREATE INDEX vectors_v ON vectors USING akin (v);

CREATE UNLOGGED TABLE some_vectors AS SELECT * FROM vectors WHERE id < 100000;
CREATE TABLE queries AS SELECT id - 300 AS id, v FROM pool WHERE id >= 300;
CREATE INDEX ON queries (id);
VACUUM ANALYZE;
