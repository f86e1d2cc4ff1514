#include "src/pg/boundary.h"

#include "src/core/error.h"
#include "src/pg/valid_text.h"

namespace akin::pg {
namespace {

constexpr int kRaisedByServer = ERRCODE_SUCCESSFUL_COMPLETION;

// Fixed buffers: copying into them cannot fail while an exception is in flight.
struct {
  int sqlstate;
  char message[512];
  char detail[512];
} remembered;

int sqlstate_of(Error::Kind kind) {
  switch (kind) {
    case Error::kSyntax:
      return ERRCODE_INVALID_TEXT_REPRESENTATION;
    case Error::kOutOfRange:
      return ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE;
    case Error::kBadData:
      return ERRCODE_DATA_EXCEPTION;
    case Error::kBadParameter:
      return ERRCODE_INVALID_PARAMETER_VALUE;
    case Error::kPastLimit:
      return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
    case Error::kCorrupt:
      return ERRCODE_INDEX_CORRUPTED;
  }
  return ERRCODE_INTERNAL_ERROR;
}

void remember(int sqlstate, const char* message, const char* detail = "") {
  remembered.sqlstate = sqlstate;
  strlcpy(remembered.message, message, sizeof remembered.message);
  strlcpy(remembered.detail, detail, sizeof remembered.detail);
}

}  // namespace

void call_server(const std::function<void()>& call) {
  // No exception may leave PG_TRY, and no jump may cross the caller's frames.
  volatile bool failed = false;
  PG_TRY();
  {
    guarded(std::cref(call));
  }
  PG_CATCH();
  {
    failed = true;
  }
  PG_END_TRY();
  if (failed) throw ServerError();
}

void remember_exception() noexcept {
  try {
    throw;
  } catch (const ServerError&) {
    remember(kRaisedByServer, "");
  } catch (const Error& error) {
    remember(sqlstate_of(error.kind()), error.what(), error.detail().c_str());
  } catch (const std::bad_alloc&) {
    remember(ERRCODE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    remember(ERRCODE_INTERNAL_ERROR, error.what());
  } catch (...) {
    remember(ERRCODE_INTERNAL_ERROR, "unknown exception");
  }
}

void report_exception([[maybe_unused]] Node* context) {
  const int sqlstate = remembered.sqlstate;
  if (sqlstate == kRaisedByServer) PG_RE_THROW();
  errsave(is_bad_data(sqlstate) ? context : nullptr, errcode(sqlstate),
          errmsg("%s", valid_text(remembered.message)),
          remembered.detail[0] != '\0' ? errdetail("%s", valid_text(remembered.detail)) : 0,
          sqlstate == ERRCODE_INDEX_CORRUPTED ? errhint("REINDEX the index.") : 0);
}

}  // namespace akin::pg
