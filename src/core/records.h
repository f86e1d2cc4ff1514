// The one parser of FASTA and FASTQ, for SQL and for akin-load.
//
// It takes any line ending, a byte-order mark, blank lines, wrapped lines and a missing final
// newline. White space within a sequence is dropped. Everything else is kept byte for byte.
#pragma once

#include <functional>
#include <string>

#include "src/core/sequence.h"

namespace akin {

enum class RecordFormat { kFasta, kFastq };

struct Record {
  std::string id;           ///< the header, up to its first white space
  std::string description;  ///< the rest of it
  std::string sequence;
  std::string quality;
  uint64_t line = 0;  ///< of the header, from 1
};

class RecordReader {
 public:
  /// Returns the next bytes, which last until its next call; none at the end.
  using Source = std::function<std::string_view()>;

  /// With an alphabet, it also checks the residues.
  RecordReader(RecordFormat format, Source source, std::optional<Alphabet> alphabet = {})
      : format_(format), source_(std::move(source)), alphabet_(alphabet) {}

  /// False at the end. An Error, the source's too, gets "line N: " before its message.
  bool next(Record& record);

 private:
  bool read_record(Record& record);
  bool next_line();
  bool next_filled_line();
  void add_residues(std::string& sequence) const;
  void read_quality(Record& record, bool wrapped);

  RecordFormat format_;
  Source source_;
  std::optional<Alphabet> alphabet_;
  std::string_view unread_;
  std::string joined_;  // a line that spans the source's chunks
  std::string_view line_;
  uint64_t line_number_ = 0;
  bool after_return_ = false;
  bool holding_header_ = false;
};

/// One record, wrapped at 60 residues, with a final newline.
std::string to_fasta(std::string_view header, std::string_view sequence);

}  // namespace akin
