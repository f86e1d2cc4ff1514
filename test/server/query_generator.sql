-- The tables that query_generator.py writes statements for.

SELECT setseed(0);
CREATE EXTENSION akin;
CREATE EXTENSION pgrowlocks;
CREATE SEQUENCE calls;
CREATE FUNCTION noise(dims int) RETURNS vec LANGUAGE sql
  RETURN ARRAY(SELECT random() - 0.5 FROM generate_series(1, dims))::vec;
CREATE FUNCTION protein(id int) RETURNS aa_seq LANGUAGE sql RETURN translate(
  left(md5((id % 23)::text), 6 + id % 17) || left(md5(id::text), 9), '0123456789b', 'GHIKLMNPQWY');
CREATE FUNCTION rows_from(first int, last int) RETURNS TABLE (id int, tenant int, kind text,
  good int, payload text, meta jsonb, v vec, s aa_seq) LANGUAGE sql AS $$
  SELECT id, id % 5, CASE good WHEN 1 THEN 'good' ELSE 'bad' END, good,
    CASE good WHEN 1 THEN noise(4)::text ELSE 'n/a' END, jsonb_build_object('n', id % 3),
    CASE id % 59 WHEN 17 THEN NULL WHEN 31 THEN '[0,0,0,0]' ELSE noise(4) END,
    CASE WHEN id % 59 <> 17 THEN protein(id) END
  FROM generate_series(first, last) id, LATERAL (SELECT (id % 11 <> 7)::int AS good) g $$;

CREATE TABLE kinds AS SELECT 'good' AS kind, 'wanted' AS name UNION SELECT 'bad', 'unwanted';
CREATE TABLE probes AS SELECT id, tenant, kind, good, payload, v::vec(4), s, noise(4)::vec(4) AS w,
  noise(5 - good) AS u, id % 4 AS k, nullif(id % 7, 0) * 0.04::float8 AS radius
  FROM rows_from(1, 40);
CREATE TABLE split_probes (LIKE probes) PARTITION BY RANGE (id);
CREATE TABLE probes0 PARTITION OF split_probes FOR VALUES FROM (0) TO (20);
CREATE TABLE probes1 PARTITION OF split_probes DEFAULT;
INSERT INTO split_probes TABLE probes;

CREATE TABLE bare AS
  SELECT id, tenant, kind, good, payload, meta, v::vec(4), s FROM rows_from(1, 400);
CREATE TABLE indexed AS TABLE bare;
CREATE TABLE secured AS TABLE bare;
CREATE TABLE secured_bare AS TABLE bare;
CREATE TABLE secured_one AS TABLE bare;
CREATE TABLE large (LIKE bare);
INSERT INTO large SELECT * FROM rows_from(1, 4400);
CREATE TABLE parted (LIKE bare) PARTITION BY HASH (tenant);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE bare;
CREATE TABLE mixed AS
  SELECT id, tenant, kind, good, payload, meta, noise(5 - good) AS v, s FROM bare;
CREATE TABLE mixed_bare AS TABLE mixed;
CREATE TABLE mixed_parted (LIKE mixed) PARTITION BY LIST (kind);
CREATE TABLE good_part PARTITION OF mixed_parted FOR VALUES IN ('good');
CREATE TABLE bad_part PARTITION OF mixed_parted DEFAULT;
INSERT INTO mixed_parted TABLE mixed;
CREATE VIEW united AS TABLE indexed UNION ALL SELECT * FROM large WHERE id BETWEEN 1000 AND 1100;
CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM indexed WHERE tenant <> 2;

CREATE INDEX ON indexed USING akin (v);
CREATE INDEX ON indexed USING akin (s);
CREATE INDEX ON indexed USING akin ((v * 2));
CREATE INDEX ON indexed USING akin ((payload::vec)) WHERE kind = 'good';
CREATE INDEX ON secured USING akin (v);
CREATE INDEX ON secured USING akin (s);
CREATE INDEX ON secured_one USING akin (v);
CREATE UNIQUE INDEX ON probes (id);
CREATE INDEX ON large USING akin (v);
CREATE INDEX ON part0 USING akin (v);
CREATE INDEX ON mixed USING akin (v);
CREATE INDEX ON mixed_parted USING akin (v);
CREATE INDEX ON mixed (kind);
INSERT INTO indexed SELECT * FROM rows_from(401, 440);
DELETE FROM indexed WHERE id % 13 = 0;
CREATE TABLE results (id serial, a int, b text);
ANALYZE;

CREATE ROLE application;
GRANT ALL ON ALL TABLES IN SCHEMA public TO application;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO application;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON secured USING (tenant IN (1, 3));
ALTER TABLE secured_one ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON secured_one USING (tenant = (SELECT length(current_user) - 10));
ALTER TABLE secured_bare ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON secured_bare USING (tenant <> (SELECT 2));
