// Damaged .npy and .fvecs files give finite vectors or an error.

#include "src/load/vector_file.h"

#include "src/core/dense/vector.h"
#include "src/core/error.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

size_t count_rows(bool npy, std::string_view file) {
  load::VectorReader reader(npy, [&file](void* to, size_t bytes) {
    bytes = file.copy(static_cast<char*>(to), bytes);
    file.remove_prefix(bytes);
    return bytes;
  });
  size_t rows = 0;
  for (Floats values; !(values = reader.next()).empty(); ++rows) EXPECT_TRUE(all_finite(values));
  return rows;
}

TEST(Fuzz, DamagedArraysGiveVectorsOrAnError) {
  using namespace std::string_literals;
  const std::string header = "{'descr': '<f2', 'fortran_order': True, 'shape': (3, 2), }";
  const std::string files[] = {
      "\2\0\0\0abcdefgh\1\0\0\0ijkl"s,
      "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + "abcdefghijkl"};
  ASSERT_EQ(count_rows(false, files[0]), 2);
  ASSERT_EQ(count_rows(true, files[1]), 3);
  std::mt19937 random(4);
  int refused = 0;
  for (int i = 0; i < 20000; ++i) {
    try {
      count_rows(i % 2 == 1, damaged(files[i % 2], "0189<>f, ", random));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 5000);
}

}  // namespace
}  // namespace akin::test
