// Clustering and distance matrices on a GPU.

#include "kernels/gpu/device.h"

namespace akin::kernels::gpu {
namespace {

Kernel kernel_for(Summand summand) {
  switch (summand) {
    case Summand::kSquaredGap:
      return Kernel::kSumSquares;
    case Summand::kProduct:
      return Kernel::kSumProducts;
    case Summand::kGap:
      break;
  }
  return Kernel::kSumGaps;
}

/// `squares` has those of the rows, then those of the columns.
template <Metric kMetric>
void finish_cells(const DistanceJob& job, size_t first, size_t rows, const double* sums,
                  const double* squares) {
  const size_t columns = job.columns();
  for (size_t row = 0; row < rows; ++row) {
    float* cells = job.cells + (first + row) * job.stride;
    for (size_t column = 0; column < columns; ++column) {
      cells[column] = distance_cell<kMetric>(sums[row * columns + column], squares[row],
                                             squares[rows + column]);
    }
  }
}

}  // namespace

void GpuDevice::shortlist(const ShortlistJob& job) {
  const size_t blocks = blocks_for(job.panel.rows);
  const size_t most = std::min(piece_items(sizeof(Shortlist) + blocks * sizeof(RowMask)),
                               kMaxGridSide * kGroupPoints);
  in_pieces(job.picks.size(), most, [&](Transfer& transfer, size_t first, size_t last) {
    const size_t count = last - first;
    const auto picks = transfer.input(job.picks.subspan(first, count));
    const auto shortlists = transfer.input<Shortlist>(
        count, [count](Shortlist* to) { std::fill_n(to, count, Shortlist()); });
    const auto candidates = transfer.output<RowMask>(count * blocks);
    transfer.upload();
    const PointsArguments arguments{job.panel.blocks,
                                    job.points,
                                    transfer.on_device(picks),
                                    transfer.on_device(shortlists),
                                    transfer.on_device(candidates),
                                    nullptr,
                                    nullptr,
                                    nullptr,
                                    0,
                                    job.dims,
                                    job.panel.rows,
                                    static_cast<uint32_t>(count)};
    // Multiplying twice costs less than writing the bounds and reading them again.
    for (const Kernel pass : {Kernel::kShortlistBounds, Kernel::kShortlistMasks}) {
      transfer.launch(pass, {groups_for(count, kGroupPoints), blocks}, arguments);
    }
    transfer.download(shortlists);
    return [&, first, shortlists, candidates] {
      std::ranges::copy(transfer.on_host(shortlists), &job.shortlists[first]);
      std::ranges::copy(transfer.on_host(candidates), &job.candidates[first * blocks]);
    };
  });
}

void GpuDevice::find_contacts(const ContactJob& job) {
  const size_t count = job.point_count();
  const size_t most =
      std::min(piece_items(count * sizeof(Contacts) + kBlockRows * sizeof(float)), kMaxGridSide);
  in_pieces(job.blocks.size(), most, [&](Transfer& transfer, size_t first, size_t last) {
    const auto points = transfer.input(job.points);
    const auto blocks = transfer.input(job.blocks.subspan(first, last - first));
    const auto reaches =
        transfer.input(job.reaches.subspan(first * kBlockRows, blocks.count * kBlockRows));
    const auto contacts = transfer.output<Contacts>(blocks.count * count);
    transfer.upload();
    transfer.launch(
        Kernel::kContacts, {groups_for(count, kGroupPoints), blocks.count},
        PointsArguments{job.panel.blocks, transfer.on_device(points), nullptr, nullptr, nullptr,
                        transfer.on_device(blocks), transfer.on_device(reaches),
                        transfer.on_device(contacts), job.certain_reach, job.dims, job.panel.rows,
                        static_cast<uint32_t>(count)});
    transfer.download(contacts);
    return [&, first, contacts] {
      std::ranges::copy(transfer.on_host(contacts), &job.contacts[first * count]);
    };
  });
}

void GpuDevice::measure(const DistanceJob& job) {
  const uint32_t columns = job.columns();
  in_pieces(job.rows(), piece_items(columns * sizeof(double) + job.dims * sizeof(float)),
            [&](Transfer& transfer, size_t first, size_t last) {
              const auto rows = static_cast<uint32_t>(last - first);
              const auto vectors =
                  transfer.input<float>(size_t{rows} * job.dims + job.b.size(), [&](float* to) {
                    std::ranges::copy(
                        job.b, std::copy_n(&job.a[first * job.dims], size_t{rows} * job.dims, to));
                  });
              const auto sums = transfer.output<double>(size_t{rows} * columns);
              const auto squares = transfer.output<double>(rows + columns);
              transfer.upload();
              if (traits_of(job.metric).needs_norms) {
                transfer.launch(
                    Kernel::kNorms, {groups_for(squares.count, kGroupVectors)},
                    VectorArguments{transfer.on_device(vectors), transfer.on_device(squares),
                                    rows + columns, job.dims});
              }
              transfer.launch(kernel_for(traits_of(job.metric).summand),
                              {groups_for(columns, kGroupColumns), groups_for(rows, kGroupRows)},
                              SumArguments{transfer.on_device(vectors), transfer.on_device(sums),
                                           rows, columns, job.dims});
              transfer.download(sums);
              return [&, first, rows, sums, squares] {
                with_metric(job.metric, [&](auto metric) {
                  finish_cells<metric()>(job, first, rows, transfer.on_host(sums).data(),
                                         transfer.on_host(squares).data());
                });
              };
            });
}

void GpuDevice::normalise(uint32_t dims, std::span<float> vectors) {
  std::vector<double> factors(vectors.size() / dims);
  const size_t most = std::min(piece_items(dims * sizeof(float)), kMaxGridSide * kGroupVectors);
  for (const Kernel kernel : {Kernel::kNorms, Kernel::kScale}) {
    in_pieces(factors.size(), most, [&](Transfer& transfer, size_t first, size_t last) -> Finish {
      const std::span values = vectors.subspan(first * dims, (last - first) * dims);
      const auto placed = transfer.input<float>(values);
      const auto numbers = transfer.input<double>(std::span(factors).subspan(first, last - first));
      transfer.upload();
      transfer.launch(kernel, {groups_for(numbers.count, kGroupVectors)},
                      VectorArguments{transfer.on_device(placed), transfer.on_device(numbers),
                                      static_cast<uint32_t>(numbers.count), dims});
      if (kernel == Kernel::kNorms) {
        transfer.download(numbers);
        return [&, first, numbers] {
          std::ranges::transform(transfer.on_host(numbers), &factors[first],
                                 [](double square) { return unit_factor(square); });
        };
      }
      transfer.download(placed);
      return [&transfer, placed, values] {
        std::ranges::copy(transfer.on_host(placed), values.begin());
      };
    });
  }
}

}  // namespace akin::kernels::gpu
