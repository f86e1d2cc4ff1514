#include "src/load/options.h"

#include <getopt.h>

#include <filesystem>
#include <iostream>
#include <sstream>

#include "src/core/sequence/matrix.h"

namespace akin::load {
namespace {

constexpr const char* kHelp =
    R"(akin-load loads sequences or vectors into a PostgreSQL table, all or nothing.

Usage:
  akin-load [OPTION]... --table=TABLE FILE...

A FILE is FASTA, FASTQ, .npy or .fvecs, and may be gzipped. "-" is standard input.

Options:
  -t, --table=TABLE        the table, as written in SQL
  -c, --create             create the table if it does not exist
  -a, --alphabet=aa|nt     for --create: protein or nucleotide; FASTQ, .faa and .fna imply it
  -f, --format=FORMAT      fasta, fastq, npy or fvecs, if the file's name does not say
      --columns=LIST       the columns for the fields, with "-" to leave one out. The defaults are
                           id,description,sequence[,quality] and embedding; a table's only column
                           of a sequence or vector type serves under any name
  -q, --quiet              print nothing but errors
  -V, --version            print the version
  -?, --help               print this help

Connection options, which default to the PG* variables:
  -d, --dbname=DBNAME      a database, or a connection string or URI, which overrides the rest
  -h, --host=HOST
  -p, --port=PORT
  -U, --username=USER
  -w, --no-password        never prompt for a password
  -W, --password           always prompt for one

Example:
  akin-load -d lab --create --alphabet=aa --table=proteins uniprot.fasta.gz
)";

enum : int { kColumns = 256, kHelpOption };

constexpr option kOptions[] = {{"table", required_argument, nullptr, 't'},
                               {"create", no_argument, nullptr, 'c'},
                               {"alphabet", required_argument, nullptr, 'a'},
                               {"format", required_argument, nullptr, 'f'},
                               {"columns", required_argument, nullptr, kColumns},
                               {"quiet", no_argument, nullptr, 'q'},
                               {"version", no_argument, nullptr, 'V'},
                               {"help", no_argument, nullptr, kHelpOption},
                               {"dbname", required_argument, nullptr, 'd'},
                               {"host", required_argument, nullptr, 'h'},
                               {"port", required_argument, nullptr, 'p'},
                               {"username", required_argument, nullptr, 'U'},
                               {"no-password", no_argument, nullptr, 'w'},
                               {"password", no_argument, nullptr, 'W'},
                               {}};

struct Kind {
  std::string_view name;
  Format format;
  std::optional<Alphabet> alphabet = {};
};

constexpr Kind kKinds[] = {{"fasta", Format::kFasta},
                           {"fa", Format::kFasta},
                           {"fas", Format::kFasta},
                           {"fsa", Format::kFasta},
                           {"faa", Format::kFasta, Alphabet::kProtein},
                           {"pep", Format::kFasta, Alphabet::kProtein},
                           {"fna", Format::kFasta, Alphabet::kNucleotide},
                           {"ffn", Format::kFasta, Alphabet::kNucleotide},
                           {"fastq", Format::kFastq, Alphabet::kNucleotide},
                           {"fq", Format::kFastq, Alphabet::kNucleotide},
                           {"npy", Format::kNpy},
                           {"fvecs", Format::kFvecs}};

const Kind* find_kind(std::string_view name) {
  for (const Kind& kind : kKinds) {
    if (equal_ignoring_case(kind.name, name)) return &kind;
  }
  return nullptr;
}

const Kind& kind_of_file(const std::string& file) {
  std::filesystem::path path = file;
  if (path.extension() == ".gz" || path.extension() == ".bgz") path.replace_extension();
  const Kind* kind =
      path.has_extension() ? find_kind(path.extension().string().substr(1)) : nullptr;
  if (kind == nullptr)
    throw UsageError("the name \"" + file + "\" does not tell its format: give --format");
  return *kind;
}

void settle_format(Options& options, const Kind* given) {
  const Kind& kind = given != nullptr ? *given : kind_of_file(options.files.front());
  for (const std::string& file : options.files) {
    if (given == nullptr && kind_of_file(file).format != kind.format) {
      throw UsageError("all the files must have one format");
    }
  }
  options.format = kind.format;
  if (!options.alphabet) options.alphabet = kind.alphabet;
}

std::vector<std::string> split(const std::string& list) {
  std::istringstream stream(list);
  std::vector<std::string> items;
  for (std::string item; std::getline(stream >> std::ws, item, ',');) items.push_back(item);
  return items;
}

}  // namespace

std::optional<Options> parse_options(int count, char** arguments) {
  Options options;
  const Kind* format = nullptr;
  opterr = 0;
  for (int found;
       (found = getopt_long(count, arguments, ":t:ca:f:qVd:h:p:U:wW", kOptions, nullptr)) != -1;) {
    const std::string value = optarg != nullptr ? optarg : "";
    switch (found) {
      case 't':
        options.table = value;
        break;
      case 'c':
        options.create = true;
        break;
      case 'q':
        options.quiet = true;
        break;
      case 'd':
        options.database = value;
        break;
      case 'h':
        options.connection["host"] = value;
        break;
      case 'p':
        options.connection["port"] = value;
        break;
      case 'U':
        options.connection["user"] = value;
        break;
      case 'w':
        options.password = Options::kNever;
        break;
      case 'W':
        options.password = Options::kAlways;
        break;
      case kColumns:
        options.columns = split(value);
        break;
      case 'a':
        if (value != "aa" && value != "nt") throw UsageError("--alphabet must be aa or nt");
        options.alphabet = value == "aa" ? Alphabet::kProtein : Alphabet::kNucleotide;
        break;
      case 'f':
        format = find_kind(value);
        if (format == nullptr) throw UsageError("--format must be fasta, fastq, npy or fvecs");
        break;
      case 'V':
        std::cout << "akin-load " AKIN_VERSION "\n";
        return std::nullopt;
      case ':':
        throw UsageError(std::string("option ") + arguments[optind - 1] + " needs a value");
      default:
        if (found != kHelpOption && optopt != '?')
          throw UsageError(std::string("unknown option ") + arguments[optind - 1]);
        std::cout << kHelp;
        return std::nullopt;
    }
  }
  options.files.assign(arguments + optind, arguments + count);
  if (options.table.empty()) throw UsageError("give the table with --table");
  if (options.files.empty()) throw UsageError("give at least one file");
  settle_format(options, format);
  return options;
}

}  // namespace akin::load
