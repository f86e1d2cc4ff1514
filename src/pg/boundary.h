// Where C++ meets PostgreSQL: exceptions become errors, and memory contexts own objects.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Whether an error says only that a function refuses its input.
inline bool is_bad_data(int sqlstate) {
  return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
         sqlstate == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

/// Call inside a catch block.
void remember_exception() noexcept;
/// Call after the catch block. Returns only if `context` asks for soft errors and the data was bad.
void report_exception(Node* context);

/// Stands for an error that the server raised, while C++ frames unwind.
struct ServerError {};

/// Calls the server from code that has destructors to run. guarded() raises any error again.
void call_server(const std::function<void()>& call);

/// CHECK_FOR_INTERRUPTS for such code.
inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call_server(ProcessInterrupts);
}

/// Every entry from the server into Akin runs through here.
template <class Body>
auto guarded(Body body, Node* error_context = nullptr) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    remember_exception();
  }
  report_exception(error_context);
  return decltype(body())();
}

/// Turns a function into a callback for the server: `callback<function>`.
template <auto kFunction>
struct Callback;

template <class Result, class... Arguments, Result (*kFunction)(Arguments...)>
struct Callback<kFunction> {
  static Result call(Arguments... arguments) {
    return guarded([&] { return kFunction(arguments...); });
  }
};

template <auto kFunction>
inline constexpr auto callback = &Callback<kFunction>::call;

/// Makes an object that is destroyed with the current memory context. Its constructor and its
/// destructor must not raise errors.
template <class T, class... Arguments>
T* make_owned(Arguments&&... arguments) {
  static_assert(alignof(T) <= MAXIMUM_ALIGNOF);
  auto* cleanup = static_cast<MemoryContextCallback*>(palloc(sizeof(MemoryContextCallback)));
  T* object = new (palloc(sizeof(T))) T(std::forward<Arguments>(arguments)...);
  cleanup->func = [](void* owned) { static_cast<T*>(owned)->~T(); };
  cleanup->arg = object;
  MemoryContextRegisterResetCallback(CurrentMemoryContext, cleanup);
  return object;
}

}  // namespace akin::pg

#define AKIN_DEFINE_FUNCTION(name, error_context)                                 \
  static Datum name##_body(FunctionCallInfo fcinfo);                              \
  extern "C" {                                                                    \
  PG_FUNCTION_INFO_V1(akin_##name);                                               \
  Datum akin_##name(PG_FUNCTION_ARGS) {                                           \
    return akin::pg::guarded([=] { return name##_body(fcinfo); }, error_context); \
  }                                                                               \
  }                                                                               \
  static Datum name##_body([[maybe_unused]] FunctionCallInfo fcinfo)

/// Defines the SQL-callable function akin_<name>; its body follows.
#define AKIN_FUNCTION(name) AKIN_DEFINE_FUNCTION(name, nullptr)
/// The same for a type's input function, whose errors may be soft.
#define AKIN_INPUT_FUNCTION(name) AKIN_DEFINE_FUNCTION(name, fcinfo->context)
