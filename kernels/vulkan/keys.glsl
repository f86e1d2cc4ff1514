// kernels/key.h, and the state of a query in a scan.

struct QueryState {
  uint64_t threshold;
  float limit;
  uint count;
  uint found;
  uint overflowed;
};

POINTER(QueryStates, QueryState, 8);

const uint kSignBit = 0x80000000;

uint64_t make_key(float bound, uint row) {
  const uint bits = floatBitsToUint(bound);
  return packUint2x32(uvec2(row, (bits & kSignBit) != 0 ? ~bits : bits | kSignBit));
}

float key_bound(uint64_t key) {
  const uint ordered = unpackUint2x32(key).y;
  return uintBitsToFloat((ordered & kSignBit) != 0 ? ordered & ~kSignBit : ~ordered);
}
