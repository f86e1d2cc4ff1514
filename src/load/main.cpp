// akin-load: FASTA, FASTQ, .npy and .fvecs files into a table, in one transaction.

#include <arpa/inet.h>

#include <algorithm>
#include <bit>
#include <iostream>

#include "src/core/error.h"
#include "src/core/formats/records.h"
#include "src/load/progress.h"
#include "src/load/spool.h"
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
    const uint64_t rows = holds_vectors(options_.format) ? load_vectors() : load_records();
    connection_.run("COMMIT");
    return rows;
  }

 private:
  uint64_t load_records() {
    uint64_t rows = 0;
    for (const std::string& file : options_.files) {
      naming(file, [&] {
        Input input(file);
        rereadable_ = input.is_file();
        rows += copy_records(input);
      });
    }
    return rows;
  }

  /// A vector's id is its only link to its place in the file, and a sequence does not roll back. So
  /// no row is sent until every file has been checked.
  uint64_t load_vectors() {
    // To the server, the check is idle time.
    connection_.run("SET LOCAL idle_in_transaction_session_timeout = 0");
    const std::vector<std::string>& files = options_.files;
    std::vector<std::optional<Spool>> spools(files.size());
    for (size_t i = 0; i < files.size(); ++i)
      naming(files[i], [&] { spools[i] = check_vectors(files[i]); });
    uint64_t rows = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      naming(files[i], [&] {
        std::optional<Spool>& spool = spools[i];
        Input input = spool ? spool->read_back() : Input(files[i]);
        rows += copy_vectors(input, spool ? Format::kFvecs : options_.format);
      });
    }
    return rows;
  }

  /// Puts the file's name before the errors of `work`.
  void naming(const std::string& file, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw std::runtime_error(file + ": " + error.what() + (error.detail().empty() ? "" : "\n") +
                               error.detail());
    } catch (const ServerError& error) {
      if (error.copy_row == 0) throw;
      throw std::runtime_error(file + ": " + place_of(error.copy_row, file) + ": " + error.what());
    }
  }

  /// The server counts rows, so a record's line takes a second reading.
  std::string place_of(uint64_t copy_row, const std::string& file) const {
    if (holds_vectors(options_.format)) return "row " + std::to_string(copy_row - 1);
    if (!rereadable_) return "record " + std::to_string(copy_row);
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

  static VectorReader vectors_of(Input& input, Format format) {
    return {format == Format::kNpy,
            [&input](void* to, size_t bytes) { return input.read(to, bytes); }};
  }

  void find_destination(size_t dims) {
    if (destination_.fields.empty()) destination_ = prepare_table(connection_, options_, dims);
  }

  uint64_t copy_records(Input& input) {
    Progress progress(input, options_.quiet);
    find_destination(0);
    connection_.begin_copy(destination_.table_and_columns);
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
    connection_.end_copy();
    return progress.rows();
  }

  /// Returns a copy of the vectors, if the file cannot be read again.
  std::optional<Spool> check_vectors(const std::string& file) {
    Input input(file);
    Progress progress(input, options_.quiet);
    VectorReader reader = vectors_of(input, options_.format);
    std::span<const float> values = reader.next();
    find_destination(values.size());
    std::optional<Spool> spool;
    if (!input.is_file()) spool.emplace();
    for (; !values.empty(); values = reader.next(), progress.count_row()) {
      if (destination_.dims != 0 && values.size() != destination_.dims) {
        throw Error(Error::kBadData, "row " + std::to_string(progress.rows()) + ": expected " +
                                         std::to_string(destination_.dims) + " dimensions, not " +
                                         std::to_string(values.size()));
      }
      if (spool) spool->add(values);
    }
    return spool;
  }

  uint64_t copy_vectors(Input& input, Format format) {
    Progress progress(input, options_.quiet);
    VectorReader reader = vectors_of(input, format);
    connection_.begin_copy(destination_.table_and_columns);
    std::vector<uint32_t> words;
    for (auto values = reader.next(); !values.empty();
         values = reader.next(), progress.count_row()) {
      words.resize(1 + values.size());
      words[0] = htonl(values.size() << 16);
      std::ranges::transform(values, &words[1],
                             [](float value) { return htonl(std::bit_cast<uint32_t>(value)); });
      const std::string_view field(reinterpret_cast<const char*>(words.data()),
                                   words.size() * sizeof(uint32_t));
      connection_.copy_row({&field, 1});
    }
    connection_.end_copy();
    return progress.rows();
  }

  const Options& options_;
  Connection connection_;
  Destination destination_;
  bool rereadable_ = false;  // the file of records that is being loaded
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
