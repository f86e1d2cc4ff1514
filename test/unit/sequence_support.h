// Random sequences, and relatives of them.
#pragma once

#include <random>
#include <string>

namespace akin::test {

inline std::string random_sequence(std::string_view letters, size_t length, std::mt19937& random) {
  std::string sequence(length, ' ');
  for (char& letter : sequence) letter = letters[random() % letters.size()];
  return sequence;
}

inline std::string mutated(std::string sequence, std::string_view letters, std::mt19937& random) {
  for (size_t edits = sequence.size() / 12; edits > 0; --edits) {
    const size_t size = random() % 200 == 0 ? 700 : random() % 10 == 0 ? 12 : 2;
    sequence.replace(random() % (sequence.size() + 1), random() % size,
                     random_sequence(letters, random() % size, random));
  }
  return sequence;
}

}  // namespace akin::test
