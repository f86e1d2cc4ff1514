// The blocks of kernels/codes.h, their int8 products, and the bounds that follow from those.

// Float32 rounds to nearest, and keeps infinities and NaNs, as on the CPU.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);

/// OpSDot, of two words of four signed bytes.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(int a, int b, spirv_literal int format);

POINTER(Quads, ivec4, 16);

const uint kHeaderBytes = sizeof(BlockHeader);
const uint kStepQuads = kBlockRows / 4;
#define INFINITY uintBitsToFloat(0x7F800000)

#include "rounding.glsl"
#include "formulas.glsl"

RowTerms terms_of(Address block, uint row) {
  const Address at = block + 4 * row;
  RowTerms terms;
  terms.scale = Floats(at + offsetof(BlockHeader, scale)).at[0];
  terms.code_norm = Floats(at + offsetof(BlockHeader, code_norm)).at[0];
  terms.error = Floats(at + offsetof(BlockHeader, error)).at[0];
  terms.norm = Floats(at + offsetof(BlockHeader, norm)).at[0];
  terms.along = Floats(at + offsetof(BlockHeader, along)).at[0];
  return terms;
}

uint steps_for(uint dims) {
  return groups_for(dims, 4);
}

uint64_t real_rows(uint rows, uint block) {
  return ~uint64_t(0) >> kBlockRows - min(rows - block * kBlockRows, kBlockRows);
}

Address block_at(Address blocks, uint number, uint dims) {
  return blocks + Address(number) * (kHeaderBytes + steps_for(dims) * 4 * kBlockRows);
}

ivec4 dots(ivec4 rows, int code) {
  return ivec4(packed_dot(rows.x, code, 0), packed_dot(rows.y, code, 0),
               packed_dot(rows.z, code, 0), packed_dot(rows.w, code, 0));
}

/// The products of one query, which is interleaved with so many, with a quarter of a block's rows. Neighbouring threads read the same
/// rows, so one load serves them all.
const uint kQuarterRows = 16;

void multiply(Address block, uint first_row, Address codes, uint queries, uint dims, out ivec4 sums[4]) {
  Quads rows = Quads(block + kHeaderBytes + 4 * first_row);
  [[unroll]] for (uint i = 0; i < 4; ++i) sums[i] = ivec4(0);
  for (uint step = 0; step < steps_for(dims); ++step) {
    const int code = Ints(codes).at[query_word(0, step, queries)];
    [[unroll]] for (uint i = 0; i < 4; ++i) sums[i] += dots(rows.at[step * kStepQuads + i], code);
  }
}
