-- The sequence types, and alignments whose right answers are known.

CREATE FUNCTION aa(text) RETURNS aa_seq LANGUAGE sql IMMUTABLE RETURN $1;
CREATE FUNCTION nt(text) RETURNS nt_seq LANGUAGE sql IMMUTABLE RETURN $1;
CREATE FUNCTION value_of(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT (%s)::text', expression) INTO result;
  RETURN result;
END $$;

-- An alignment is (score, query_start, query_end, target_start, target_end, strand, cigar,
-- identity, length, mismatches, gaps).
SELECT is(value_of(expression), expected, expression) FROM (VALUES
  ($$sw_align(aa('MKWVTFISLLHEYCRDNQPWGA'), 'MKWVTFISLLGGGHEYCRDNQPWGA')$$, '(117,1,22,1,25,+,10=3D12=,0.88,25,0,3)'),
  ($$sw_score(aa('MKWVTFISLLHEYCRDNQPWGA'), 'MKWVTFISLLGGGHEYCRDNQPWGA', gap_open => 10)$$, '118'),
  ($$sw_score(aa('MKWVTFISLLHEYCRDNQPWGA'), 'MKWVTFISLLGGGHEYCRDNQPWGA', 'blosum50', 10, 2)$$, '154'),
  ($$sw_align(aa('WCHEYMKW'), 'PPPWCHDYMKWGG')$$, '(58,1,8,4,11,+,3=1X4=,0.875,8,1,0)'),
  ($$(nw_align(aa('WCHEYMKW'), 'PPPWCHDYMKWGG')).cigar$$, '3D3=1X4=2D'),
  ($$nw_score(aa('WCHEYMKW'), 'PPPWCHDYMKWGG')$$, '31'),
  ($$aa('WWWWWAAACCCCC') <#> 'WWWWWCCCCC'$$, '-86'),
  ($$sw_score(aa(repeat('W', 3000)), aa(repeat('W', 3000)))$$, '33000'),
  ($$nw_align(aa('GGGGWCHEYM'), 'WCHEYMPPPP', free_ends => 'both')$$, '(45,5,10,1,6,+,6=,1,6,0,0)'),
  ($$nw_score(aa('UOW'), 'CXW')$$, '19'),
  ($$(sw_align(nt('ACGTTGCAAGGCTTACCGAT'), 'ACGTTGCAAGTTGCTTACCGAT')).cigar$$, '10=2D10='),
  ($$sw_score(nt('acgttgcaaggcttaccgat'), 'ACGUUGCAAGUUGCUUACCGAU')$$, '31'),
  ($$left(sw_align(nt('ATCGGTAAGCCTTGCAACGTGGGGG'), 'ACGTTGCAAGTTGCTTACCGAT')::text, 24)$$, '(31,1,20,1,22,-,10=2D10='),
  ($$sw_score(nt('ATCGGTAAGCCTTGCAACGT'), 'ACGTTGCAAGTTGCTTACCGAT', strand => 'forward')$$, '12'),
  ($$(sw_align(nt('ACGT'), 'ACGT')).strand$$, '+'),
  ($$sw_align(nt('AAAA'), 'CCCC')$$, '(0,,,,,+,"",0,0,0,0)'),
  ($$nw_score(nt('AAAA'), 'CCCC')$$, '-12'),
  ($$nw_align(nt('GATTACAGGC'), 'CCCCGATTTCAGGCAAAA', free_ends => 'target')$$, '(15,1,10,5,14,+,4=1X5=,0.9,10,1,0)'),
  ($$nw_score(nt('ACGTACGT'), 'ACGTCGT', match => 5, mismatch => -4, gap_open => 12, gap_extend => 4)$$, '19'),
  ($$nw_align(nt(''), 'ACG')$$, '(-11,,,1,3,+,3D,0,3,0,3)'),
  ($$sw_score(nt(''), 'ACG')$$, '0'),
  ($$nw_align(nt('AN'), 'AN')$$, '(-1,1,2,1,2,+,1=1X,0.5,2,1,0)'),
  ($$nw_score(nt('ARU'), 'AAT', 'NUC44')$$, '11'),
  ($$nw_score(nt('AC'), 'CC', E'# rows are the query\r\n  A C\r\nA 1 7\r\nC -7 2\r\n')$$, '9'),

  ($$nt(E' ac GT\r\n\tn')$$, 'acGTn'),
  ($$aa('mk*') = 'MK*' AND nt('a') < 'C' AND nt('AC') > 'a' AND nt('T') <> 'U'$$, 'true'),
  ($$nt_seq_hash('acgt') = nt_seq_hash('ACGT')$$, 'true'),
  ($$(length(aa('MKW')), substring(aa('MKWV'), 2, 2), substring(nt('ACGT'), 3), nt('AC') || 'gt')$$, '(3,KW,GT,ACgt)'),
  ($$reverse_complement('AAcgRYSWKMBDHVNt')$$, 'aNBDHVKMWSRYcgTT'),
  ($$reverse_complement('AAGu')$$, 'aCUU'),
  ($$(gc_content('GcSaNN'), gc_content('N'))$$, '(0.75,)'),
  ($$translate_codons('ATGgccTAACTNANNug')$$, 'MA*LX'),
  ($$(translate_codons('CATGTGA', 2), translate_codons('CATGTGA', 2, 2), translate_codons('CATG', -2))$$, '(M*,MW,M)'),

  ($$round(bit_score(100, 'aa')::numeric, 1)$$, '43.1'),
  ($$round(bit_score(100, 'nt')::numeric, 1)$$, '91.5'),
  ($$round(bit_score(100, 'aa', 'BLOSUM50', gap_open => 13, gap_extend => 2)::numeric, 1)$$, '32.7'),
  ($$to_char(evalue(41, 1000, 5000000000, 'nt'), '9.9EEEE')$$, ' 2.8e+01'),
  ($$evalue(60, 300, 1e8::bigint, 'aa') BETWEEN 20 AND 130$$, 'true'),
  ($$(bit_score(9, 'aa', gap_open => 3), evalue(9, 9, 9, 'nt', 'NUC44'))$$, '(,)'),

  ($$format_alignment(aa('WCHEYMKW'), 'PPPWCHDYMKWGG', nw_align(aa('WCHEYMKW'), 'PPPWCHDYMKWGG'))$$,
   E'query   1 ---WCHEYMKW-- 8\n             |||.||||  \ntarget  1 PPPWCHDYMKWGG 13'),
  ($$format_alignment(nt('CGGGTT'), 'AACCC', sw_align(nt('CGGGTT'), 'AACCC'))$$,
   E'query  6 AACCC 2\n         |||||\ntarget 1 AACCC 5'),
  ($$split_part(format_alignment(aa(repeat('W', 62)), aa(repeat('W', 62)), sw_align(aa(repeat('W', 62)), aa(repeat('W', 62)))), E'\n\n', 2)$$,
   E'query  61 WW 62\n          ||\ntarget 61 WW 62'),
  ($$to_fasta('p1 kinase', aa(repeat('W', 61)))$$, E'>p1 kinase\n' || repeat('W', 60) || E'\nW\n'),
  ($$ARRAY(SELECT r FROM parse_fasta(E'\uFEFF>a "b"\tc\r\nAC\r\n\r\ngt\r\n>d') r)$$, E'{"(a,\\"\\"\\"b\\"\\"\tc\\",ACgt)","(d,,\\"\\")"}'),
  ($$(SELECT quality FROM parse_fastq(convert_to(E'@r\nACG\n+\n@\\I\n', 'UTF8')))$$, '@\I'),
  ($$(length('abc'), substring('abc', 2, 1), substring('abc' FROM 2), 'a' || 'b')$$, '(3,b,bc,ab)')
) cases (expression, expected)
-- The emulator takes seconds for the largest.
WHERE expression !~ '3000' OR NOT EXISTS (SELECT FROM akin_devices WHERE name = 'CUDA emulator');

SELECT throws_ok('SELECT ' || expression, code, message, expression) FROM (VALUES
  ($$nt(E'AC\u200BGT')$$, '22P02', 'invalid character at position 3 for type nt_seq'),
  ($$'AC GE'::nt_seq$$, '22P02', 'invalid character "E" at position 5 for type nt_seq'),
  ($$'MK-W'::aa_seq$$, '22P02', 'invalid character "-" at position 3 for type aa_seq'),
  ($$sw_score('ACGT', 'ACGT')$$, '42725', NULL),
  ($$sw_score(aa('W'), 'W', 'NUC44')$$, '22023', 'unknown matrix for type aa_seq'),
  ($$sw_score(aa('W'), 'W', E'A W\nA 1 2\nW 1')$$, '22023', 'invalid matrix at line 3: expected 2 scores'),
  ($$sw_score(aa('W'), 'W', gap_open => -11)$$, '22023', NULL),
  ($$sw_score(nt('A'), 'A', mismatch => 3)$$, '22023', NULL),
  ($$sw_score(nt('A'), 'A', strand => '+')$$, '22023', $$strand must be 'both', 'forward' or 'reverse'$$),
  ($$nw_score(nt('A'), 'A', free_ends => 'query')$$, '22023', NULL),
  ($$sw_score(s, s) FROM nt(repeat('A', 10000001)) s$$, '54000', 'the sequences are too long to align'),
  ($$nw_score(s, 'A', gap_extend => 127) FROM nt(repeat('A', 10000001)) s$$, '54000', NULL),
  ($$format_alignment(aa('W'), 'W', sw_align(aa('WW'), 'WW'))$$, '22023', 'the alignment does not fit these sequences'),
  ($$format_alignment(aa('W'), 'W', '(1,1,1,1,1,+,99999999999D,1,1,0,0)')$$, '22023', NULL),
  ($$translate_codons('ACG', 4)$$, '22023', NULL),
  ($$translate_codons('ACG', genetic_code => 7)$$, '22023', 'there is no genetic code 7'),
  ($$bit_score(1, 'dna')$$, '22023', NULL),
  ($$bit_score(1, 'aa', 'BLOSUM63')$$, '22023', NULL),
  ($$evalue(1, -1, 1, 'aa')$$, '22023', NULL),
  ($$parse_fasta(E'\nnotes\n>a')$$, '22P02', 'line 2: expected a FASTA header, which starts with ">"'),
  ($$parse_fasta('\x3e61ff0a41'::bytea)$$, '22021', 'line 1: the header is not valid UTF8'),
  ($$parse_fastq(E'@a\nACG\n+\nII\n')$$, '22P02', 'line 4: the quality has 2 characters, but the sequence has 3'),
  ($$to_fasta(E'a\nb', 'ACG')$$, '22023', NULL)
) cases (expression, code, message);

CREATE TABLE chromosomes (s nt_seq);
INSERT INTO chromosomes VALUES (repeat('ACGT', 2000000)), ('acgt'), ('ACGT'::varchar);
SELECT is(count(DISTINCT s), 2::bigint, 'equality ignores case') FROM chromosomes;
SELECT is(substring(s, 7000002, 5)::text, 'CGTAC', 'a slice') FROM chromosomes WHERE length(s) > 4;
SELECT cmp_ok((plan_of('SELECT substring(s, 7000002, 5), length(s) FROM chromosomes', 'ANALYZE, BUFFERS, FORMAT JSON')
  ::jsonb #>> '{0,Plan,Shared Hit Blocks}')::int, '<', 20, 'reads only its own pages');
SELECT ok(bool_and(amvalidate(oid)), 'the operator classes are valid') FROM pg_opclass WHERE opcname ~ '_seq_ops';
