#include "src/pg/offload/tile_sweeper.h"

#include "kernels/cpu/align/striped.h"
#include "src/pg/boundary.h"
#include "src/pg/offload/engine_link.h"
#include "src/pg/offload/step_size.h"

namespace akin::pg {
namespace {

/// With a shorter side, two threads would have no wavefront to share.
constexpr size_t kSmallestSharedSide = 512;

StepSize step(kFirstPairStepCells);

std::optional<kernels::Peak> sweep_on_engine(const Scoring& scoring, const kernels::Tile& tile) {
  protocol::SweepRequest request{{},
                                 scoring,
                                 {tile.query.begin(), tile.query.end()},
                                 {tile.target.begin(), tile.target.end()},
                                 tile.corner,
                                 {tile.top.begin(), tile.top.end()},
                                 {tile.left.begin(), tile.left.end()}};
  protocol::SweepReply reply;
  const auto is_sound = [&] {
    return reply.bottom.size() == tile.top.size() && reply.right.size() == tile.left.size() &&
           reply.peak.column < tile.target.size();
  };
  EngineLink link;
  bool answered = false;
  const kernels::Stopwatch round_trip;
  call_server([&] { answered = link.ask(request, {}, 0, reply, is_sound); });
  if (!answered) return std::nullopt;
  step.record(tile.query.size() * tile.target.size(), round_trip.ms());
  std::ranges::copy(reply.bottom, tile.top.begin());
  std::ranges::copy(reply.right, tile.left.begin());
  return reply.peak;
}

kernels::Peak sweep_step(const Scoring& scoring, const kernels::Tile& tile) {
  const bool large = tile.query.size() * tile.target.size() > kSmallCells &&
                     std::min(tile.query.size(), tile.target.size()) >= kSmallestSharedSide;
  if (large || !EngineLink::is_optional()) {
    if (const auto peak = sweep_on_engine(scoring, tile)) return *peak;
  }
  return kernels::cpu::sweep_blocks(scoring, tile, check_for_interrupts);
}

}  // namespace

kernels::Peak sweep_tile(const Scoring& scoring, const kernels::Tile& tile) {
  const size_t columns = std::max(kSmallestSharedSide, step.cells() / tile.query.size());
  return kernels::sweep_in_pieces(
      tile, tile.query.size(), kernels::cpu::even_part(tile.target.size(), columns),
      [&scoring](const kernels::Tile& piece) { return sweep_step(scoring, piece); });
}

}  // namespace akin::pg
