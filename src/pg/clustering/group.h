// The vectors of one group or partition, and the job that clusters them. The job runs on the engine
// a slice at a time, or in this backend if it is small or the engine fails.
#pragma once

#include "src/pg/clustering/arguments.h"
#include "src/pg/spool.h"

namespace akin::pg {

class Group {
 public:
  /// Returns false for a row that is skipped: a NULL, or under the cosine a zero vector.
  bool add(const Row& row);

  size_t size() const { return size_; }
  /// They last until the next call.
  Floats vectors() { return Row{Shape::dense(job.settings.dims), spool_.contents()}.floats(); }
  void clear();

  /// There is at least one vector.
  void run(Clustering& result);

  /// Its dimensions come from the first vector, unless they are set.
  ClusterJob job;

 private:
  bool run_on_engine(protocol::Attachment vectors, Clustering& result) const;

  Spool spool_;
  size_t size_ = 0;
};

}  // namespace akin::pg
