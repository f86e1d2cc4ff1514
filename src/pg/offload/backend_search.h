// Searches in this backend, on one thread, through the shared cache. It never waits for the engine.
#pragma once

#include "src/pg/offload/engine_link.h"
#include "src/pg/offload/run.h"

namespace akin::pg {

class BackendSearch {
 public:
  BackendSearch(EngineLink& link, Run& run) : link_(link), run_(run) {}

  /// Offers the rows that the run's searches find in these segments.
  void search(SegmentChoice segments);

 private:
  void score(SegmentChoice segments);

  EngineLink& link_;
  Run& run_;
  std::vector<std::vector<Candidate>> found_;  // for each search
};

}  // namespace akin::pg
