// The functions of kernels/key.h, and a pointer to the states of a scan's queries.

POINTER(QueryStates, QueryState, 8);

uint64_t make_key(float bound, uint row) {
  const uint bits = floatBitsToUint(bound);
  return packUint2x32(uvec2(row, (bits & kSignBit) != 0 ? ~bits : bits | kSignBit));
}

float key_bound(uint64_t key) {
  const uint ordered = unpackUint2x32(key).y;
  return uintBitsToFloat((ordered & kSignBit) != 0 ? ordered & ~kSignBit : ~ordered);
}
