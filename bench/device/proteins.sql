-- Synthetic proteins: stretches of one long random sequence, with lengths and letters about as
-- frequent as real ones. The queries are stretches of it too, so each has some homologs.
SELECT setseed(0) \g /dev/null

CREATE UNLOGGED TABLE source AS
SELECT string_agg(substr('AAACDDEEFGGHIIKKLLLMNPQRRSSTTVVWY', 1 + floor(random() * 33)::int, 1), '')::aa_seq AS s
FROM generate_series(1, 2000000);
CREATE TABLE protein_queries AS
SELECT length, substring(s, 100 * length, length) AS s FROM source, unnest('{300, 1000}'::int[]) length;
CREATE UNLOGGED TABLE proteins (s aa_seq);

-- A protein has 360 residues on average.
CREATE PROCEDURE fill_proteins(first int, last int) BEGIN ATOMIC
  SELECT setseed(first / 2e9);
  INSERT INTO proteins
  SELECT substring(s, 1 + (random() * 1990000)::int, (50 - 310 * ln(1 - random()))::int)
  FROM source, generate_series(first, last);
END;
