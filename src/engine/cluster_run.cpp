#include "src/engine/cluster_run.h"

namespace akin::engine {
namespace {

/// Of a device's limit. Codes only save time, so they leave room for other jobs to be admitted.
constexpr double kCodesShare = 0.5;

}  // namespace

ClusterRun::ClusterRun(DeviceState& state, std::shared_ptr<kernels::cpu::CpuDevice> host,
                       ClusterJob job, protocol::Message message)
    : state_(state),
      device_(state.device()),
      host_(std::move(host)),
      job_(std::move(job)),
      message_(std::move(message)),
      slices_([this] {
        result_ = cluster(*this, job_,
                          Row{Shape::dense(job_.settings.dims), message_.attachment}.floats());
      }) {}

ClusterRun::~ClusterRun() {
  state_.memory().release(claimed_);
}

bool ClusterRun::claim(size_t bytes) {
  if (!state_.memory().can_reserve(bytes, kCodesShare)) return false;
  state_.memory().reserve(bytes);
  claimed_ += bytes;
  return true;
}

protocol::ClusterReply ClusterRun::resume() {
  protocol::ClusterReply reply;
  reply.outcome.failure =
      state_.attempt([&](kernels::Device& /*device*/) { reply.finished = slices_.resume(); });
  reply.outcome.device = state_.description();
  if (!reply.finished) return reply;
  state_.count(1, Work::kCodes, 0, 0);
  reply.result = std::move(result_);
  return reply;
}

}  // namespace akin::engine
