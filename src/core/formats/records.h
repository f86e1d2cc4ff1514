// The one parser of FASTA and FASTQ, for SQL and for akin-load.
//
// It takes any line ending, a byte-order mark, blank lines, wrapped lines and a missing final
// newline. White space within a sequence is dropped, as are FASTA's comments and the positions that
// GenBank and EMBL print beside each line. Everything else is kept byte for byte.
#pragma once

#include <functional>
#include <string>

#include "src/core/formats/charset.h"
#include "src/core/sequence/sequence.h"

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
  RecordReader(RecordFormat format, Source source, Charset charset,
               std::optional<Alphabet> alphabet = {})
      : format_(format), source_(std::move(source)), charset_(charset), alphabet_(alphabet) {}

  /// False at the end. An Error, the source's too, gets "line N: " before its message.
  bool next(Record& record);

 private:
  bool read_record(Record& record);
  bool next_line();
  bool next_filled_line();
  void check_text(std::string_view text, const char* what) const;
  void read_header(Record& record);
  void read_fasta_line(std::string& sequence);
  void add_numbered_residues(std::string_view words, std::string& sequence);
  void add_residues(std::string_view residues, std::string& sequence) const;
  [[noreturn]] void refuse_character(size_t offset) const;
  void read_quality(Record& record);

  RecordFormat format_;
  Source source_;
  Charset charset_;
  std::optional<Alphabet> alphabet_;
  std::string_view unread_;
  std::string joined_;  // a line that spans the source's chunks
  std::string_view line_;
  std::string_view content_;  // line_ without the white space at its ends
  uint64_t line_number_ = 0;
  bool after_return_ = false;
  bool holding_header_ = false;
  bool numbered_ = false;  // whether a line of this record had a position
};

/// One record, wrapped at 60 residues, with a final newline. Throws for what RecordReader would
/// not read back.
std::string to_fasta(std::string_view header, std::string_view sequence, Charset charset);

}  // namespace akin
