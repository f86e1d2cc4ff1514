-- Slice number :slice of the data: 10,000 vectors, and about a million residues in proteins whose
-- lengths are like real ones.
SELECT setseed(:slice / 1000.0) \g /dev/null

INSERT INTO vectors
SELECT :slice * 10000 + a.id * 100 + b.id - 100, a.v + b.v + c.v
FROM pool a, pool b, pool c WHERE a.id < 100 AND b.id BETWEEN 100 AND 199 AND c.id = 300 + :slice;

INSERT INTO proteins
SELECT substring(s, 20000 + (random() * 1900000)::int, (50 - 400 * ln(1 - random()))::int)
FROM source, generate_series(1, 2222);
