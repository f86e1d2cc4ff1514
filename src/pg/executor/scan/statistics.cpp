#include "src/pg/executor/scan/statistics.h"

#include "kernels/cpu/dispatch.h"
#include "src/pg/valid_text.h"

namespace akin::pg {

void SearchStatistics::add(const SearchStatistics& other) {
  if (*device == '\0') strlcpy(device, other.device, sizeof device);
  if (*fallback == '\0') fall_back(other.fallback);
  scored += other.scored;
  reranked += other.reranked;
  recall = std::min(recall, other.recall);
  batches += other.batches;
  timing += other.timing;
}

void SearchStatistics::explain(ExplainState* output, bool hides_rows) const {
  ExplainPropertyText("Device",
                      *device != '\0'
                          ? valid_text(device)
                          : psprintf("cpu (backend, %s)", name_of(kernels::cpu::instruction_set)),
                      output);
  if (*fallback != '\0') ExplainPropertyText("Fallback", valid_text(fallback), output);
  if (recall < 1) ExplainPropertyFloat("Recall", nullptr, recall, 3, output);
  if (batches > 0) ExplainPropertyUInteger("Batches", nullptr, batches, output);
  // The rows that it could not skip include hidden ones near the query.
  if (!hides_rows) ExplainPropertyUInteger("Rows Scored", nullptr, scored, output);
  ExplainPropertyUInteger("Rows Reranked", nullptr, reranked, output);
  if (output->timing) {
    ExplainPropertyFloat("Transfer Time", "ms", timing.transfer_ms, 3, output);
    ExplainPropertyFloat("Kernel Time", "ms", timing.kernel_ms, 3, output);
  }
}

}  // namespace akin::pg
