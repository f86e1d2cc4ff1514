#include "src/engine/cluster_run.h"

namespace akin::engine {

ClusterRun::ClusterRun(Station& station, std::shared_ptr<kernels::cpu::CpuDevice> host,
                       ClusterJob job, protocol::Message message)
    : station_(station),
      device_(station.share_device()),
      host_(std::move(host)),
      job_(std::move(job)),
      message_(std::move(message)),
      slices_([this] {
        result_ = cluster(*this, job_, Row{job_.settings.dims, message_.attachment}.floats());
      }) {}

ClusterRun::~ClusterRun() {
  station_.cache().release(claimed_);
}

bool ClusterRun::claim(size_t bytes) {
  if (!station_.cache().reserve(bytes)) return false;
  claimed_ += bytes;
  return true;
}

protocol::ClusterReply ClusterRun::resume() {
  protocol::ClusterReply reply;
  reply.outcome = station_.run_job(
      [&](kernels::Device& /*device*/) { return reply.finished = slices_.resume(); });
  if (reply.finished) reply.result = std::move(result_);
  return reply;
}

}  // namespace akin::engine
