#include "src/pg/clustering/group.h"

#include "src/core/clustering/kmeans.h"
#include "src/pg/backend_context.h"
#include "src/pg/offload/engine_link.h"

namespace akin::pg {
namespace {

/// A job that costs less takes a few milliseconds here, which the engine's threads cannot shorten.
constexpr double kSmallCost = 2e9;
/// About one slice of a running job, so that the engine is not long idle once that ends.
constexpr long kQueuePollMs = 10;
/// The engine copies so many values of the centroids in a few milliseconds.
constexpr size_t kPieceValues = size_t{1} << 19;

/// Waits in the engine's queue, and then sends the centroids. Each reply shows that the engine is
/// alive, so the wait has no limit.
bool submit(EngineLink& link, protocol::AdmissionRequest& request, Floats centroids) {
  auto& reply = *make_owned<protocol::AdmissionReply>();
  while (link.ask(request, {}, 0, reply, [] { return true; })) {
    if (reply.admitted && centroids.empty()) return true;
    if (!reply.admitted) sleep_between_requests(kQueuePollMs);
    const Floats piece =
        centroids.first(reply.admitted ? std::min(kPieceValues, centroids.size()) : 0);
    request.centroids.assign(piece.begin(), piece.end());
    centroids = centroids.subspan(piece.size());
  }
  return false;
}

}  // namespace

bool Group::add(const Row& row) {
  if (row.shape == kNullShape) return false;
  const Floats values = row.floats();
  if (job.settings.dims == 0) job.settings.dims = values.size();
  check_same_dims(job.settings.dims, values.size());
  if (job.settings.metric == Metric::kCosine &&
      std::ranges::all_of(values, [](float value) { return value == 0; }))
    return false;
  if (size_ == kMaxPoints) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("cannot cluster more than %zu rows at once", kMaxPoints));
  }
  // Adding zero turns -0 into 0, so that equal vectors have equal bytes.
  std::ranges::transform(values, reinterpret_cast<float*>(spool_.extend(values.size_bytes())),
                         [](float value) { return value + 0.0F; });
  ++size_;
  return true;
}

void Group::clear() {
  spool_.clear();
  size_ = 0;
}

bool Group::run_on_engine(protocol::Attachment vectors, Clustering& result) const {
  struct Conversation {
    EngineLink link;
    protocol::AdmissionRequest admission;
    protocol::ClusterRequest request;
    protocol::ClusterReply reply;
    bool has_place = true;  // in the engine's queue or memory, which an error must give up

    ~Conversation() {
      if (has_place) disconnect_engine();
    }
  };
  auto& [link, admission, request, reply, has_place] = *make_owned<Conversation>();
  const auto is_sound = [&, &found = reply.result, &finished = reply.finished] {
    const ClusterJob::Settings& settings = job.settings;
    const size_t clusters = settings.method == Method::kDbscan ? size_ : settings.k;
    const auto is_label = [&](uint32 label) {
      return label < clusters || (label == kNoLabel && settings.method == Method::kDbscan);
    };
    return !finished ||
           (found.labels.size() == (settings.method == Method::kKMeans ? 0 : size_) &&
            std::ranges::all_of(found.labels, is_label) &&
            found.centroids.size() % settings.dims == 0 && all_finite(found.centroids));
  };
  admission = {{}, job.settings, static_cast<uint32>(size_), vectors.file >= 0};
  bool answered = submit(link, admission, job.centroids);
  admission = {};
  while (answered && !reply.finished)
    answered = link.ask(request, std::exchange(vectors, {}), 0, reply, is_sound);
  has_place = false;
  if (!answered) return false;
  result = std::move(reply.result);
  return true;
}

void Group::run(Clustering& result) {
  check_centroid_limits(std::min<size_t>(job.settings.k, size_), job.settings.dims);
  const protocol::Attachment contents = spool_.attachment();
  if ((EngineLink::is_optional() && job.cost(size_) < kSmallCost) ||
      !run_on_engine(contents, result)) {
    BackendContext here;
    result = cluster(here, job, Row{Shape::dense(job.settings.dims), contents.bytes}.floats());
  }
  spool_.put_away();
}

}  // namespace akin::pg
