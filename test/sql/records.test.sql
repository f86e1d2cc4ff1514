-- parse_fasta, parse_fastq and to_fasta read and write what was meant, or raise an error.

CREATE FUNCTION records(data text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN CASE WHEN data ~ '^@'
    THEN (SELECT string_agg(format('%s|%s|%s|%s', id, description, sequence, quality), ', ') FROM parse_fastq(data))
    ELSE (SELECT string_agg(format('%s|%s|%s', id, description, sequence), ', ') FROM parse_fasta(data)) END;
EXCEPTION WHEN invalid_text_representation THEN
  RETURN SQLERRM;
END $$;

SELECT is(records(data), expected, description) FROM (VALUES
  (E'>a\n;note\nAC', 'a||AC', 'a comment'),
  (E';one\n ;two > three\n>a x;y\nAC ;note\nGT\n;last', 'a|x;y|ACGT', 'comments anywhere'),
  (E'>a\n        1 acgtacgtac gt\n       13 ac\n       15\n//\n>b\nA', 'a||acgtacgtacgtac, b||A', 'GenBank''s positions'),
  (E'>a\n     acgtacgtac gt        12\n     ac   14\n//', 'a||acgtacgtacgtac', 'EMBL''s'),
  (E'>a\nT0123\n0123\n>b\nA-C.*', 'a||T01230123, b||A-C.*', 'colour space and gaps stay'),
  (E'>a\n40 40 38', 'line 2: a line of a sequence has only numbers', 'a QUAL file'),
  (E'>a\nAC\n# note', 'line 3: invalid character in a sequence at position 1', 'another kind of comment'),
  (E'>a\n\u00A0 1 A\u2003é', 'line 2: invalid character in a sequence at position 7', 'a position counts characters'),
  (E'>à b\nAC', 'à|b|AC', 'a letter that ends in the byte of a no-break space'),
  (E'>a\nAC\n\uFEFF>b\nG', 'a||AC, b||G', 'joined files'),
  (E'>a\nAC>b\nG', 'line 2: invalid character in a sequence at position 3', 'with no line break between'),
  (E'>a\uFEFF>b\nG', 'line 1: a header has a byte-order mark', 'or after a header'),
  (E'@r\nACGTACGT\n+\nIIII\nIIII', 'r||ACGTACGT|IIIIIIII', 'a wrapped quality'),
  (E'@r\nACGTACG\n+\n;I\n@III\nI', 'r||ACGTACG|;I@IIII', 'of uneven width'),
  (E'@r x\nA\n+r x\nI\n@s y\nC\n+s\nJ', 'r|x|A|I, s|y|C|J', 'a + line that repeats the header or the id'),
  (E'@r\nA\n+r2\nI', 'line 3: the "+" line names another read', 'one that does not'),
  (E'@r\nACGTACGT\n+\nIII\n@s\nA\n+\nI', 'line 4: the quality has 3 characters, but the sequence has 8',
   'a short quality that the next record would fill'),
  (E'@r\nAC\nGTA\n+\n\n@s\nA\n+\nI', 'line 9: expected a quality before the next record', 'a missing one'),
  (E'@r\nAC\n+\nII@s\nA\n+\nI', 'line 4: the quality has 4 characters, but the sequence has 2', 'joined reads')
) cases (data, expected, description);

SELECT is(records(replace(E'_>_a_b_c_\n_\nA_C_', '_', chr(code))), format('a|b%sc|AC', chr(code)), 'U+' || to_hex(code))
FROM unnest('{133,160,5760,8192,8199,8202,8232,8233,8239,8287,12288}'::int[]) code;
SELECT throws_ok($$SELECT parse_fasta('>a\012;\000\000\012AC'::bytea)$$, '22P02', 'line 2: a comment has a zero byte');

SELECT throws_ok(format('SELECT to_fasta(%L, %L::text)', id, sequence), '22023', NULL, description) FROM (VALUES
  ('x', repeat('A', 59) || 'é', 'a character that wrapping would split'),
  ('x', 'A@', 'the start of a header'), ('x', ';A', 'a comment'), ('x', E'A\x01', 'a control character'),
  (' note', 'A', 'a description that would become the id'), (E'a\uFEFF', 'A', 'a byte-order mark')
) cases (id, sequence, description);
SELECT is(records(to_fasta('é1 ü;', repeat('A', 60) || E'12 \n3')), 'é1|ü;|' || repeat('A', 60) || '123', 'a round trip');
