CREATE INDEX ON proteins USING akin (sequence);
VACUUM ANALYZE proteins;
SELECT sum(length(sequence)) AS residues FROM proteins \gset
SELECT id AS name, sequence AS query FROM probes
WHERE length(sequence) BETWEEN 140 AND 180 ORDER BY id LIMIT 1 \gset
SELECT akin_prewarm('proteins_sequence_idx') \g /dev/null

\echo The best Smith-Waterman hits of :name among :residues residues
\timing on
CREATE TEMPORARY TABLE hits AS
SELECT id, sequence, sw_align(:'query', sequence) AS hit
FROM proteins ORDER BY sequence <#> :'query' LIMIT 5;
\timing off

SELECT id, (hit).score, round((hit).identity::numeric, 2) AS identity,
  to_char(sw_evalue(:'query', sequence, :residues), '9.9EEEE') AS evalue
FROM hits ORDER BY score DESC;

\pset format unaligned
\pset tuples_only
SELECT format_alignment(:'query', sequence, hit) FROM hits ORDER BY (hit).score DESC OFFSET 1 LIMIT 1;
