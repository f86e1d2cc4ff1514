#include "src/pg/executor/tile_sweeper.h"

#include "kernels/cpu/striped.h"
#include "src/pg/boundary.h"
#include "src/pg/executor/engine_link.h"

namespace akin::pg {
namespace {

/// With a shorter side, two threads would have no wavefront to share.
constexpr size_t kSmallestSharedSide = 512;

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
  call_server([&] { answered = link.ask(request, {}, 0, reply, is_sound); });
  if (!answered) return std::nullopt;
  std::ranges::copy(reply.bottom, tile.top.begin());
  std::ranges::copy(reply.right, tile.left.begin());
  return reply.peak;
}

}  // namespace

kernels::Peak sweep_tile(const Scoring& scoring, const kernels::Tile& tile) {
  const bool large = tile.query.size() * tile.target.size() > kSmallCells &&
                     std::min(tile.query.size(), tile.target.size()) >= kSmallestSharedSide;
  if (large || !EngineLink::is_optional()) {
    if (const auto peak = sweep_on_engine(scoring, tile)) return *peak;
  }
  return kernels::cpu::sweep_blocks(scoring, tile, check_for_interrupts);
}

}  // namespace akin::pg
