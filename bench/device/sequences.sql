-- About 90 million residues: 200,000 stretches of one random protein, of lengths like real ones.
CREATE TABLE source AS
SELECT string_agg(substr('AAACDDEEFGGHIIKKLLLMNPQRRSSTTVVWY', 1 + floor(random() * 33)::int, 1), '')::aa_seq AS s
FROM generate_series(1, 2000000);

CREATE UNLOGGED TABLE proteins AS
SELECT substring(s, 20000 + (random() * 1900000)::int, (50 - 400 * ln(1 - random()))::int) AS s
FROM source, generate_series(1, 200000);
CREATE INDEX ON proteins USING akin (s);

CREATE TABLE pair AS SELECT substring(s, 1, 5000) AS a, substring(s, 10000, 5000) AS b FROM source;
VACUUM ANALYZE proteins, pair;
