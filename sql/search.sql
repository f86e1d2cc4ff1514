CREATE TABLE items AS
SELECT id, ARRAY[id % 100, id / 100, 1]::vec(3) AS v FROM generate_series(0, 19999) id;
ANALYZE items;

-- A connection's first statement is already a search.
\connect
EXPLAIN (COSTS OFF) SELECT id FROM items ORDER BY v <-> '[40.1,50.2,1]' LIMIT 3;
SELECT id FROM items ORDER BY v <-> '[40.1,50.2,1]' LIMIT 3;

CREATE INDEX ON items USING akin (v);
\connect
EXPLAIN (COSTS OFF) SELECT id FROM items ORDER BY v <-> '[40.1,50.2,1]' LIMIT 3;
SELECT id FROM items ORDER BY v <-> '[40.1,50.2,1]' LIMIT 3;
SELECT id, v <#> '[1,-1,0]' AS d FROM items WHERE id % 2 = 0 ORDER BY d, id LIMIT 3;
SELECT id FROM items ORDER BY cosine_similarity(v, '[6,8,2]') DESC LIMIT 1;
SELECT id FROM items WHERE v <-> '[10,10,1]' <= 1 ORDER BY id;

DELETE FROM items WHERE id = 5040;
INSERT INTO items VALUES (-1, '[40,50.5,1]');
VACUUM items;
SELECT id FROM items ORDER BY v <-> '[40.1,50.2,1]' LIMIT 3;

SELECT akin_prewarm('items_v_idx') > 0 AS loaded;
SELECT state, engine_pid > 0 AS running FROM akin_devices WHERE backend = 'cpu';
DROP TABLE items;
