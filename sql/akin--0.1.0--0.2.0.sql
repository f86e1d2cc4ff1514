\echo Use "ALTER EXTENSION akin UPDATE" to load this file. \quit

-- The index's format has changed.
CREATE FUNCTION akin_rebuild_outdated_indexes() RETURNS void
  AS 'MODULE_PATHNAME', 'akin_rebuild_outdated_indexes' LANGUAGE c;
SELECT akin_rebuild_outdated_indexes();
DROP FUNCTION akin_rebuild_outdated_indexes();

-- Statistics

CREATE FUNCTION sw_evalue(
  query nt_seq, target nt_seq, database_length double precision, matrix text DEFAULT 'none',
  match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT 5, gap_extend integer DEFAULT 2,
  strand text DEFAULT 'both'
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_nt_sw_evalue'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 600 SUPPORT akin_distance_support;

CREATE FUNCTION sw_evalue(
  query aa_seq, target aa_seq, database_length double precision, matrix text DEFAULT 'BLOSUM62',
  gap_open integer DEFAULT 11, gap_extend integer DEFAULT 1
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_aa_sw_evalue'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 600 SUPPORT akin_distance_support;

-- For numeric and floating-point lengths. A call that also fits the function with bigint lengths must
-- go to that one, or it would no longer match an index on the same expression. In overload resolution
-- a domain is never an exact match or a preferred type, so these lengths win nothing over bigint, and
-- this alphabet loses to text. Neither has a constraint, so the planner drops the casts to them.
CREATE DOMAIN akin_length AS double precision;
CREATE DOMAIN akin_alphabet AS text;

CREATE FUNCTION evalue(
  score integer, query_length akin_length, database_length akin_length, alphabet akin_alphabet,
  matrix text DEFAULT 'default', match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT -1, gap_extend integer DEFAULT -1, target_length akin_length DEFAULT 0
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_evalue_float8'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
