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

-- For numeric and floating-point lengths. double precision is the preferred numeric type, so a call
-- that fits both this and the function with bigint lengths is not ambiguous.
CREATE FUNCTION evalue(
  score integer, query_length double precision, database_length double precision, alphabet text,
  matrix text DEFAULT 'default', match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT -1, gap_extend integer DEFAULT -1,
  target_length double precision DEFAULT 0
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_evalue_float8'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
