// parse_fasta, parse_fastq and to_fasta.

#include "src/core/formats/records.h"

#include "src/pg/types/sequence.h"

extern "C" {
#include <access/htup_details.h>
#include <funcapi.h>
#include <mb/pg_wchar.h>
}

namespace akin::pg {
namespace {

Charset database_charset() {
  return charset_named(GetDatabaseEncodingName());
}

struct Parse {
  Parse(RecordFormat format, std::string_view data)
      : reader(format, [data]() mutable { return std::exchange(data, {}); }, database_charset()) {}

  RecordReader reader;
  Record record;
};

Datum next_record(FunctionCallInfo fcinfo, RecordFormat format) {
  if (SRF_IS_FIRSTCALL()) {
    FuncCallContext* first = SRF_FIRSTCALL_INIT();
    MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);
    get_call_result_type(fcinfo, nullptr, &first->tuple_desc);
    BlessTupleDesc(first->tuple_desc);
    first->user_fctx = make_owned<Parse>(format, text_of(PG_GETARG_DATUM(0)));
    MemoryContextSwitchTo(caller);
  }
  FuncCallContext* calls = SRF_PERCALL_SETUP();
  auto& [reader, record] = *static_cast<Parse*>(calls->user_fctx);
  if (!reader.next(record)) SRF_RETURN_DONE(calls);

  for (const std::string* part : {&record.id, &record.description}) {
    if (!pg_verifymbstr(part->data(), static_cast<int>(part->size()), true)) {
      ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
              errmsg("line " UINT64_FORMAT ": the header is not valid %s", record.line,
                     GetDatabaseEncodingName()),
              errhint("Decode the data first, with convert_from()."));
    }
  }
  Datum values[] = {make_text(record.id), make_text(record.description), make_text(record.sequence),
                    make_text(record.quality)};
  bool nulls[] = {false, record.description.empty(), false, false};
  SRF_RETURN_NEXT(calls, HeapTupleGetDatum(heap_form_tuple(calls->tuple_desc, values, nulls)));
}

}  // namespace

AKIN_FUNCTION(parse_fasta) {
  return next_record(fcinfo, RecordFormat::kFasta);
}

AKIN_FUNCTION(parse_fastq) {
  return next_record(fcinfo, RecordFormat::kFastq);
}

AKIN_FUNCTION(to_fasta) {
  auto& record = *make_owned<std::string>();
  record = to_fasta(text_of(PG_GETARG_DATUM(0)), text_of(PG_GETARG_DATUM(1)), database_charset());
  return make_text(record);
}

}  // namespace akin::pg
