\echo Use "CREATE EXTENSION akin" to load this file. \quit

-- The vec type

CREATE TYPE vec;

CREATE FUNCTION vec_in(cstring, oid, integer) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_in'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION vec_out(vec) RETURNS cstring
  AS 'MODULE_PATHNAME', 'akin_vec_out'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION vec_recv(internal, oid, integer) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_recv'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_send(vec) RETURNS bytea
  AS 'MODULE_PATHNAME', 'akin_vec_send'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_typmod_in(cstring[]) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_vec_typmod_in'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE vec (
  INPUT = vec_in, OUTPUT = vec_out, RECEIVE = vec_recv, SEND = vec_send,
  TYPMOD_IN = vec_typmod_in, STORAGE = external
);
COMMENT ON TYPE vec IS '1 to 16,000 finite float32 values';

-- Casts

CREATE FUNCTION vec(vec, integer, boolean) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_with_dims'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_from_array(integer[], integer, boolean) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_from_array'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_from_array(real[], integer, boolean) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_from_array'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_from_array(double precision[], integer, boolean) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_from_array'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_from_array(numeric[], integer, boolean) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_from_array'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION vec_to_array(vec) RETURNS real[]
  AS 'MODULE_PATHNAME', 'akin_vec_to_array'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE CAST (vec AS vec) WITH FUNCTION vec(vec, integer, boolean) AS IMPLICIT;
CREATE CAST (integer[] AS vec)
  WITH FUNCTION vec_from_array(integer[], integer, boolean) AS ASSIGNMENT;
CREATE CAST (real[] AS vec)
  WITH FUNCTION vec_from_array(real[], integer, boolean) AS ASSIGNMENT;
CREATE CAST (double precision[] AS vec)
  WITH FUNCTION vec_from_array(double precision[], integer, boolean) AS ASSIGNMENT;
CREATE CAST (numeric[] AS vec)
  WITH FUNCTION vec_from_array(numeric[], integer, boolean) AS ASSIGNMENT;
CREATE CAST (vec AS real[]) WITH FUNCTION vec_to_array(vec) AS ASSIGNMENT;

-- Distances. The support function prices each call by its dimensions.

CREATE FUNCTION akin_distance_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'akin_distance_support'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION l2_distance(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_l2_distance'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE FUNCTION cosine_distance(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_cosine_distance'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE FUNCTION cosine_similarity(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_cosine_similarity'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE FUNCTION inner_product(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_inner_product'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE FUNCTION vec_negative_inner_product(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_negative_inner_product'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE FUNCTION l1_distance(vec, vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_l1_distance'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5 SUPPORT akin_distance_support;

CREATE OPERATOR <-> (LEFTARG = vec, RIGHTARG = vec, FUNCTION = l2_distance, COMMUTATOR = <->);
CREATE OPERATOR <=> (LEFTARG = vec, RIGHTARG = vec, FUNCTION = cosine_distance, COMMUTATOR = <=>);
CREATE OPERATOR <#> (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_negative_inner_product, COMMUTATOR = <#>
);
CREATE OPERATOR <+> (LEFTARG = vec, RIGHTARG = vec, FUNCTION = l1_distance, COMMUTATOR = <+>);

-- Arithmetic

CREATE FUNCTION vector_dims(vec) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_vec_dims'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION l2_norm(vec) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_vec_l2_norm'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION l2_normalize(vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_l2_normalize'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION subvector(vec, integer, integer) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_subvector'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_add(vec, vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_add'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_subtract(vec, vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_subtract'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_multiply(vec, vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_multiply'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_concat(vec, vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_concat'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_scale(vec, double precision) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_times_scalar'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_scale(double precision, vec) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_scalar_times_vec'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE OPERATOR + (LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_add, COMMUTATOR = +);
CREATE OPERATOR - (LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_subtract);
CREATE OPERATOR * (LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_multiply, COMMUTATOR = *);
CREATE OPERATOR * (LEFTARG = vec, RIGHTARG = float8, FUNCTION = vec_scale, COMMUTATOR = *);
CREATE OPERATOR * (LEFTARG = float8, RIGHTARG = vec, FUNCTION = vec_scale, COMMUTATOR = *);
CREATE OPERATOR || (LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_concat);

-- Aggregates

CREATE FUNCTION vec_accumulate(internal, vec) RETURNS internal
  AS 'MODULE_PATHNAME', 'akin_vec_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;

CREATE FUNCTION vec_totals_combine(internal, internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'akin_vec_totals_combine'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;

CREATE FUNCTION vec_totals_serialize(internal) RETURNS bytea
  AS 'MODULE_PATHNAME', 'akin_vec_totals_copy'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_totals_deserialize(bytea, internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'akin_vec_totals_copy'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_sum_final(internal) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_sum_final'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION vec_avg_final(internal) RETURNS vec
  AS 'MODULE_PATHNAME', 'akin_vec_avg_final'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE AGGREGATE sum(vec) (
  SFUNC = vec_accumulate, STYPE = internal, SSPACE = 8192, FINALFUNC = vec_sum_final,
  COMBINEFUNC = vec_totals_combine, SERIALFUNC = vec_totals_serialize,
  DESERIALFUNC = vec_totals_deserialize, PARALLEL = SAFE
);

CREATE AGGREGATE avg(vec) (
  SFUNC = vec_accumulate, STYPE = internal, SSPACE = 8192, FINALFUNC = vec_avg_final,
  COMBINEFUNC = vec_totals_combine, SERIALFUNC = vec_totals_serialize,
  DESERIALFUNC = vec_totals_deserialize, PARALLEL = SAFE
);

-- Ordering and hashing

CREATE FUNCTION vec_lt(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_lt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_le(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_le'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_eq(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_eq'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_ne(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_ne'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_ge(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_ge'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_gt(vec, vec) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_vec_gt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_cmp(vec, vec) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_vec_cmp'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION vec_hash(vec) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_vec_hash'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;

CREATE FUNCTION vec_hash_extended(vec, bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'akin_vec_hash_extended'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;

CREATE OPERATOR < (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_lt, COMMUTATOR = >, NEGATOR = >=,
  RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE OPERATOR <= (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_le, COMMUTATOR = >=, NEGATOR = >,
  RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE OPERATOR = (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_eq, COMMUTATOR = =, NEGATOR = <>,
  RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

CREATE OPERATOR <> (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_ne, COMMUTATOR = <>, NEGATOR = =,
  RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR >= (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_ge, COMMUTATOR = <=, NEGATOR = <,
  RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR > (
  LEFTARG = vec, RIGHTARG = vec, FUNCTION = vec_gt, COMMUTATOR = <, NEGATOR = <=,
  RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE OPERATOR CLASS vec_ops DEFAULT FOR TYPE vec USING btree AS
  OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
  FUNCTION 1 vec_cmp(vec, vec);

CREATE OPERATOR CLASS vec_ops DEFAULT FOR TYPE vec USING hash AS
  OPERATOR 1 =, FUNCTION 1 vec_hash(vec), FUNCTION 2 vec_hash_extended(vec, bigint);

-- Alignment

CREATE TYPE seq_alignment AS (
  score integer, query_start integer, query_end integer, target_start integer, target_end integer,
  strand text, cigar text, identity double precision, length integer, mismatches integer, gaps integer
);

-- The nt_seq type. It is stored as uncompressed text, so some of the server's own functions serve.

CREATE TYPE nt_seq;

CREATE FUNCTION nt_seq_in(cstring) RETURNS nt_seq
  AS 'MODULE_PATHNAME', 'akin_nt_seq_in'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nt_seq_out(nt_seq) RETURNS cstring
  AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_recv(internal) RETURNS nt_seq
  AS 'MODULE_PATHNAME', 'akin_nt_seq_recv'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nt_seq_send(nt_seq) RETURNS bytea
  AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE nt_seq (
  INPUT = nt_seq_in, OUTPUT = nt_seq_out, RECEIVE = nt_seq_recv, SEND = nt_seq_send, STORAGE = external
);
COMMENT ON TYPE nt_seq IS 'DNA or RNA, in IUPAC codes';

CREATE FUNCTION nt_seq_from_text(text) RETURNS nt_seq
  AS 'MODULE_PATHNAME', 'akin_nt_seq_from_text'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE CAST (text AS nt_seq) WITH FUNCTION nt_seq_from_text(text) AS ASSIGNMENT;
CREATE CAST (varchar AS nt_seq) WITH FUNCTION nt_seq_from_text(text) AS ASSIGNMENT;
CREATE CAST (nt_seq AS text) WITHOUT FUNCTION AS ASSIGNMENT;

CREATE FUNCTION length(nt_seq) RETURNS integer
  AS 'textoctetlen' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION "substring"(nt_seq, integer, integer) RETURNS nt_seq
  AS 'bytea_substr' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION "substring"(nt_seq, integer) RETURNS nt_seq
  AS 'bytea_substr_no_len' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_concat(nt_seq, nt_seq) RETURNS nt_seq
  AS 'byteacat' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR || (LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_concat);

CREATE FUNCTION nt_seq_lt(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_lt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_le(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_le'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_eq(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_eq'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_ne(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_ne'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_ge(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_ge'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_gt(nt_seq, nt_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_gt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_cmp(nt_seq, nt_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_seq_cmp'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION nt_seq_hash(nt_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_seq_hash'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION nt_seq_hash_extended(nt_seq, bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'akin_seq_hash_extended'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE OPERATOR < (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_lt, COMMUTATOR = >, NEGATOR = >=,
  RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE OPERATOR <= (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_le, COMMUTATOR = >=, NEGATOR = >,
  RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE OPERATOR = (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_eq, COMMUTATOR = =, NEGATOR = <>,
  RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

CREATE OPERATOR <> (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_ne, COMMUTATOR = <>, NEGATOR = =,
  RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR >= (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_ge, COMMUTATOR = <=, NEGATOR = <,
  RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR > (
  LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_gt, COMMUTATOR = <, NEGATOR = <=,
  RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE OPERATOR CLASS nt_seq_ops DEFAULT FOR TYPE nt_seq USING btree AS
  OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
  FUNCTION 1 nt_seq_cmp(nt_seq, nt_seq);

CREATE OPERATOR CLASS nt_seq_ops DEFAULT FOR TYPE nt_seq USING hash AS
  OPERATOR 1 =, FUNCTION 1 nt_seq_hash(nt_seq), FUNCTION 2 nt_seq_hash_extended(nt_seq, bigint);

CREATE FUNCTION sw_score(
  query nt_seq, target nt_seq, matrix text DEFAULT 'none',
  match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT 5, gap_extend integer DEFAULT 2,
  strand text DEFAULT 'both'
) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_nt_sw_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE FUNCTION sw_align(
  query nt_seq, target nt_seq, matrix text DEFAULT 'none',
  match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT 5, gap_extend integer DEFAULT 2,
  strand text DEFAULT 'both'
) RETURNS seq_alignment
  AS 'MODULE_PATHNAME', 'akin_nt_sw_align'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1500;

CREATE FUNCTION nw_score(
  query nt_seq, target nt_seq, matrix text DEFAULT 'none',
  match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT 5, gap_extend integer DEFAULT 2,
  strand text DEFAULT 'forward', free_ends text DEFAULT 'none'
) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_nt_nw_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE FUNCTION nw_align(
  query nt_seq, target nt_seq, matrix text DEFAULT 'none',
  match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT 5, gap_extend integer DEFAULT 2,
  strand text DEFAULT 'forward', free_ends text DEFAULT 'none'
) RETURNS seq_alignment
  AS 'MODULE_PATHNAME', 'akin_nt_nw_align'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1500;

CREATE FUNCTION nt_seq_negative_score(nt_seq, nt_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_nt_negative_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE OPERATOR <#> (LEFTARG = nt_seq, RIGHTARG = nt_seq, FUNCTION = nt_seq_negative_score);

CREATE FUNCTION format_alignment(query nt_seq, target nt_seq, alignment seq_alignment) RETURNS text
  AS 'MODULE_PATHNAME', 'akin_nt_format_alignment'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 200;

CREATE FUNCTION to_fasta(id text, sequence nt_seq) RETURNS text
  AS 'MODULE_PATHNAME', 'akin_to_fasta'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;

-- The aa_seq type. It is stored as uncompressed text, so some of the server's own functions serve.

CREATE TYPE aa_seq;

CREATE FUNCTION aa_seq_in(cstring) RETURNS aa_seq
  AS 'MODULE_PATHNAME', 'akin_aa_seq_in'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION aa_seq_out(aa_seq) RETURNS cstring
  AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_recv(internal) RETURNS aa_seq
  AS 'MODULE_PATHNAME', 'akin_aa_seq_recv'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION aa_seq_send(aa_seq) RETURNS bytea
  AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE aa_seq (
  INPUT = aa_seq_in, OUTPUT = aa_seq_out, RECEIVE = aa_seq_recv, SEND = aa_seq_send, STORAGE = external
);
COMMENT ON TYPE aa_seq IS 'a protein';

CREATE FUNCTION aa_seq_from_text(text) RETURNS aa_seq
  AS 'MODULE_PATHNAME', 'akin_aa_seq_from_text'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE CAST (text AS aa_seq) WITH FUNCTION aa_seq_from_text(text) AS ASSIGNMENT;
CREATE CAST (varchar AS aa_seq) WITH FUNCTION aa_seq_from_text(text) AS ASSIGNMENT;
CREATE CAST (aa_seq AS text) WITHOUT FUNCTION AS ASSIGNMENT;

CREATE FUNCTION length(aa_seq) RETURNS integer
  AS 'textoctetlen' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION "substring"(aa_seq, integer, integer) RETURNS aa_seq
  AS 'bytea_substr' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION "substring"(aa_seq, integer) RETURNS aa_seq
  AS 'bytea_substr_no_len' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_concat(aa_seq, aa_seq) RETURNS aa_seq
  AS 'byteacat' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR || (LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_concat);

CREATE FUNCTION aa_seq_lt(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_lt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_le(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_le'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_eq(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_eq'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_ne(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_ne'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_ge(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_ge'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_gt(aa_seq, aa_seq) RETURNS boolean
  AS 'MODULE_PATHNAME', 'akin_seq_gt'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_cmp(aa_seq, aa_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_seq_cmp'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION aa_seq_hash(aa_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_seq_hash'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION aa_seq_hash_extended(aa_seq, bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'akin_seq_hash_extended'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE OPERATOR < (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_lt, COMMUTATOR = >, NEGATOR = >=,
  RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE OPERATOR <= (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_le, COMMUTATOR = >=, NEGATOR = >,
  RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE OPERATOR = (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_eq, COMMUTATOR = =, NEGATOR = <>,
  RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

CREATE OPERATOR <> (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_ne, COMMUTATOR = <>, NEGATOR = =,
  RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR >= (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_ge, COMMUTATOR = <=, NEGATOR = <,
  RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR > (
  LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_gt, COMMUTATOR = <, NEGATOR = <=,
  RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE OPERATOR CLASS aa_seq_ops DEFAULT FOR TYPE aa_seq USING btree AS
  OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
  FUNCTION 1 aa_seq_cmp(aa_seq, aa_seq);

CREATE OPERATOR CLASS aa_seq_ops DEFAULT FOR TYPE aa_seq USING hash AS
  OPERATOR 1 =, FUNCTION 1 aa_seq_hash(aa_seq), FUNCTION 2 aa_seq_hash_extended(aa_seq, bigint);

CREATE FUNCTION sw_score(
  query aa_seq, target aa_seq, matrix text DEFAULT 'BLOSUM62',
  gap_open integer DEFAULT 11, gap_extend integer DEFAULT 1
) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_aa_sw_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE FUNCTION sw_align(
  query aa_seq, target aa_seq, matrix text DEFAULT 'BLOSUM62',
  gap_open integer DEFAULT 11, gap_extend integer DEFAULT 1
) RETURNS seq_alignment
  AS 'MODULE_PATHNAME', 'akin_aa_sw_align'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1500;

CREATE FUNCTION nw_score(
  query aa_seq, target aa_seq, matrix text DEFAULT 'BLOSUM62',
  gap_open integer DEFAULT 11, gap_extend integer DEFAULT 1, free_ends text DEFAULT 'none'
) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_aa_nw_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE FUNCTION nw_align(
  query aa_seq, target aa_seq, matrix text DEFAULT 'BLOSUM62',
  gap_open integer DEFAULT 11, gap_extend integer DEFAULT 1, free_ends text DEFAULT 'none'
) RETURNS seq_alignment
  AS 'MODULE_PATHNAME', 'akin_aa_nw_align'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1500;

CREATE FUNCTION aa_seq_negative_score(aa_seq, aa_seq) RETURNS integer
  AS 'MODULE_PATHNAME', 'akin_aa_negative_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 SUPPORT akin_distance_support;

CREATE OPERATOR <#> (LEFTARG = aa_seq, RIGHTARG = aa_seq, FUNCTION = aa_seq_negative_score);

CREATE FUNCTION format_alignment(query aa_seq, target aa_seq, alignment seq_alignment) RETURNS text
  AS 'MODULE_PATHNAME', 'akin_aa_format_alignment'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 200;

CREATE FUNCTION to_fasta(id text, sequence aa_seq) RETURNS text
  AS 'MODULE_PATHNAME', 'akin_to_fasta'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;

-- Nucleotides

CREATE FUNCTION reverse_complement(nt_seq) RETURNS nt_seq
  AS 'MODULE_PATHNAME', 'akin_reverse_complement'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION gc_content(nt_seq) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_gc_content'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

CREATE FUNCTION translate_codons(
  seq nt_seq, frame integer DEFAULT 1, genetic_code integer DEFAULT 1
) RETURNS aa_seq
  AS 'MODULE_PATHNAME', 'akin_translate_codons'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;

-- Statistics. 'default' and -1 stand for the alphabet's own defaults.

CREATE FUNCTION bit_score(
  score integer, alphabet text,
  matrix text DEFAULT 'default', match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT -1, gap_extend integer DEFAULT -1
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_bit_score'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;

CREATE FUNCTION evalue(
  score integer, query_length bigint, database_length bigint, alphabet text,
  matrix text DEFAULT 'default', match integer DEFAULT 2, mismatch integer DEFAULT -3,
  gap_open integer DEFAULT -1, gap_extend integer DEFAULT -1, target_length bigint DEFAULT 0
) RETURNS double precision
  AS 'MODULE_PATHNAME', 'akin_evalue'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;

-- Files

CREATE FUNCTION parse_fasta(text) RETURNS TABLE (id text, description text, sequence text)
  AS 'MODULE_PATHNAME', 'akin_parse_fasta'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION parse_fastq(text) RETURNS TABLE (id text, description text, sequence text, quality text)
  AS 'MODULE_PATHNAME', 'akin_parse_fastq'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION parse_fasta(bytea) RETURNS TABLE (id text, description text, sequence text)
  AS 'MODULE_PATHNAME', 'akin_parse_fasta'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION parse_fastq(bytea) RETURNS TABLE (id text, description text, sequence text, quality text)
  AS 'MODULE_PATHNAME', 'akin_parse_fastq'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;

CREATE FUNCTION to_fasta(id text, sequence text) RETURNS text
  AS 'MODULE_PATHNAME', 'akin_to_fasta'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;

-- Clustering. The functions are polymorphic, so that they take pgvector's types as they are.

CREATE FUNCTION kmeans_accumulate(internal, anyelement, bigint)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_final(internal, anyelement, bigint)
  RETURNS anyarray AS 'MODULE_PATHNAME', 'akin_kmeans_final'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE AGGREGATE kmeans(v anyelement, k bigint) (
  SFUNC = kmeans_accumulate, STYPE = internal, SSPACE = 16384, FINALFUNC = kmeans_final,
  FINALFUNC_EXTRA, PARALLEL = SAFE
);

CREATE FUNCTION kmeans_accumulate(internal, anyelement, bigint, jsonb)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_final(internal, anyelement, bigint, jsonb)
  RETURNS anyarray AS 'MODULE_PATHNAME', 'akin_kmeans_final'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE AGGREGATE kmeans(v anyelement, k bigint, options jsonb) (
  SFUNC = kmeans_accumulate, STYPE = internal, SSPACE = 16384, FINALFUNC = kmeans_final,
  FINALFUNC_EXTRA, PARALLEL = SAFE
);

CREATE FUNCTION kmeans_label(v anyelement, k bigint, options jsonb DEFAULT '{}')
  RETURNS integer AS 'MODULE_PATHNAME', 'akin_kmeans_label'
  LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION dbscan(v anyelement, eps float8, min_points bigint, metric text DEFAULT 'l2')
  RETURNS integer AS 'MODULE_PATHNAME', 'akin_dbscan'
  LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION nearest_centroid(v anyelement, centroids anyarray, metric text DEFAULT 'l2')
  RETURNS integer AS 'MODULE_PATHNAME', 'akin_nearest_centroid'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE FUNCTION kmeans_partial_combine(internal, internal)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_partial_combine'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_partial_serialize(internal)
  RETURNS bytea AS 'MODULE_PATHNAME', 'akin_kmeans_partial_serialize'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_partial_deserialize(bytea, internal)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_partial_deserialize'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_partial_final(internal)
  RETURNS float8[] AS 'MODULE_PATHNAME', 'akin_kmeans_partial_final'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_partial_accumulate(internal, anyelement, anyarray)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_partial_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;

CREATE AGGREGATE kmeans_partial(v anyelement, centroids anyarray) (
  SFUNC = kmeans_partial_accumulate, STYPE = internal, SSPACE = 1048576,
  FINALFUNC = kmeans_partial_final, COMBINEFUNC = kmeans_partial_combine,
  SERIALFUNC = kmeans_partial_serialize, DESERIALFUNC = kmeans_partial_deserialize, PARALLEL = SAFE
);

CREATE FUNCTION kmeans_partial_accumulate(internal, anyelement, anyarray, text)
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_partial_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;

CREATE AGGREGATE kmeans_partial(v anyelement, centroids anyarray, metric text) (
  SFUNC = kmeans_partial_accumulate, STYPE = internal, SSPACE = 1048576,
  FINALFUNC = kmeans_partial_final, COMBINEFUNC = kmeans_partial_combine,
  SERIALFUNC = kmeans_partial_serialize, DESERIALFUNC = kmeans_partial_deserialize, PARALLEL = SAFE
);

CREATE FUNCTION kmeans_combine_accumulate(internal, float8[])
  RETURNS internal AS 'MODULE_PATHNAME', 'akin_kmeans_combine_accumulate'
  LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;

CREATE FUNCTION kmeans_combine_final(internal)
  RETURNS vec[] AS 'MODULE_PATHNAME', 'akin_kmeans_combine_final'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

CREATE AGGREGATE kmeans_combine(partial float8[]) (
  SFUNC = kmeans_combine_accumulate, STYPE = internal, SSPACE = 1048576,
  FINALFUNC = kmeans_combine_final, PARALLEL = SAFE
);

CREATE FUNCTION distance_matrix(a anyarray)
  RETURNS real[] AS 'MODULE_PATHNAME', 'akin_distance_matrix'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000;

CREATE FUNCTION distance_matrix(a anyarray, b anyarray, metric text DEFAULT 'l2')
  RETURNS real[] AS 'MODULE_PATHNAME', 'akin_distance_matrix'
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000;

-- The index

CREATE FUNCTION akin_handler(internal) RETURNS index_am_handler
  AS 'MODULE_PATHNAME', 'akin_index_handler' LANGUAGE c STRICT;

CREATE ACCESS METHOD akin TYPE INDEX HANDLER akin_handler;
COMMENT ON ACCESS METHOD akin IS 'exact similarity search';

-- Polymorphic, so that it takes pgvector's types without depending on them. The build checks the type.
CREATE OPERATOR CLASS akin_ops DEFAULT FOR TYPE anyelement USING akin AS STORAGE anyelement;

CREATE FUNCTION akin_check(index regclass) RETURNS bigint
  AS 'MODULE_PATHNAME', 'akin_check' LANGUAGE c STRICT COST 100000;
COMMENT ON FUNCTION akin_check IS 'verifies an index against its table, and returns the rows matched';

-- The engine

CREATE FUNCTION akin_prewarm(index regclass) RETURNS bigint
  AS 'MODULE_PATHNAME', 'akin_prewarm' LANGUAGE c STRICT PARALLEL RESTRICTED COST 100000;
COMMENT ON FUNCTION akin_prewarm IS 'loads an index onto the device, and returns the bytes held';

CREATE FUNCTION akin_device_status() RETURNS TABLE (
  device text, backend text, name text, capability text, state text,
  memory_total bigint, memory_limit bigint, memory_used bigint,
  jobs bigint, batches bigint, engine_pid integer, reason text
) AS 'MODULE_PATHNAME', 'akin_device_status' LANGUAGE c PARALLEL RESTRICTED COST 1000 ROWS 4;

CREATE VIEW akin_devices AS SELECT * FROM akin_device_status();
COMMENT ON VIEW akin_devices IS 'the devices that Akin can score on';
GRANT SELECT ON akin_devices TO PUBLIC;
