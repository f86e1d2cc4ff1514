// akin-load: FASTA, FASTQ, .npy and .fvecs files into a table, in one transaction.

#include <arpa/inet.h>

#include <algorithm>
#include <bit>
#include <iostream>

#include "src/core/error.h"
#include "src/core/records.h"
#include "src/load/progress.h"
#include "src/load/table.h"
#include "src/load/vector_file.h"

namespace akin::load {
namespace {

class Loader {
 public:
  explicit Loader(const Options& options) : options_(options), connection_(options) {}

  /// Without the COMMIT, closing the connection undoes everything.
  uint64_t run() {
    connection_.run("BEGIN");
    uint64_t rows = 0;
    for (const std::string& file : options_.files) rows += load(file);
    connection_.run("COMMIT");
    return rows;
  }

 private:
  uint64_t load(const std::string& file) {
    bool rereadable = false;
    try {
      Input input(file);
      rereadable = input.is_file();
      Progress progress(input, options_.quiet);
      holds_vectors(options_.format) ? copy_vectors(input, progress)
                                     : copy_records(input, progress);
      connection_.end_copy();
      return progress.rows();
    } catch (const Error& error) {
      throw std::runtime_error(file + ": " + error.what() + (error.detail().empty() ? "" : "\n") +
                               error.detail());
    } catch (const ServerError& error) {
      if (error.copy_row == 0) throw;
      throw std::runtime_error(file + ": " + place_of(error.copy_row, file, rereadable) + ": " +
                               error.what());
    }
  }

  /// The server counts rows, so a record's line takes a second reading.
  std::string place_of(uint64_t copy_row, const std::string& file, bool rereadable) const {
    if (holds_vectors(options_.format)) return "row " + std::to_string(copy_row - 1);
    if (!rereadable) return "record " + std::to_string(copy_row);
    Input input(file);
    RecordReader reader = records_of(input);
    Record record;
    while (copy_row-- > 0) reader.next(record);
    return "line " + std::to_string(record.line);
  }

  RecordReader records_of(Input& input) const {
    return {options_.format == Format::kFastq ? RecordFormat::kFastq : RecordFormat::kFasta,
            [&input] { return input.chunk(); }, connection_.charset(), destination_.alphabet};
  }

  void begin_copy(size_t dims) {
    if (destination_.fields.empty()) destination_ = prepare_table(connection_, options_, dims);
    connection_.begin_copy(destination_.table_and_columns);
  }

  void copy_records(Input& input, Progress& progress) {
    begin_copy(0);
    RecordReader reader = records_of(input);
    std::vector<std::string_view> row;
    for (Record record; reader.next(record); progress.count_row()) {
      const std::string_view fields[] = {
          record.id, record.description.empty() ? std::string_view() : record.description,
          record.sequence, record.quality};
      row.clear();
      for (const size_t field : destination_.fields) row.push_back(fields[field]);
      connection_.copy_row(row);
    }
  }

  void copy_vectors(Input& input, Progress& progress) {
    VectorReader reader(options_.format == Format::kNpy,
                        [&input](void* to, size_t bytes) { return input.read(to, bytes); });
    std::span<const float> values = reader.next();
    begin_copy(values.size());
    for (std::vector<uint32_t> words; !values.empty();
         values = reader.next(), progress.count_row()) {
      words.resize(1 + values.size());
      words[0] = htonl(values.size() << 16);
      std::ranges::transform(values, &words[1],
                             [](float value) { return htonl(std::bit_cast<uint32_t>(value)); });
      const std::string_view field(reinterpret_cast<const char*>(words.data()),
                                   words.size() * sizeof(uint32_t));
      connection_.copy_row({&field, 1});
    }
  }

  const Options& options_;
  Connection connection_;
  Destination destination_;
};

}  // namespace
}  // namespace akin::load

int main(int count, char** arguments) {
  try {
    const auto options = akin::load::parse_options(count, arguments);
    if (!options) return 0;
    const uint64_t rows = akin::load::Loader(*options).run();
    if (!options->quiet)
      std::cout << "Loaded " << rows << (rows == 1 ? " row" : " rows") << " into " << options->table
                << ".\n";
    return 0;
  } catch (const akin::load::UsageError& error) {
    std::cerr << "akin-load: " << error.what() << "\nTry \"akin-load --help\".\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "akin-load: " << error.what() << "\nNothing was loaded.\n";
    return 1;
  }
}
