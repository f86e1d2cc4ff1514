// The host's side of the kernels for clustering and for distance matrices.
#pragma once

#include "kernels/gpu/distances.cuh"
#include "kernels/gpu/points.cuh"
#include "kernels/gpu/transfer.cuh"

namespace akin::kernels::gpu {

inline void shortlist(Bench& bench, const ShortlistJob& job) {
  const auto count = static_cast<uint32_t>(job.picks.size());
  std::ranges::fill(job.shortlists, Shortlist());
  Transfer transfer(bench);
  const auto picks = transfer.input(job.picks);
  const auto shortlists = transfer.input<Shortlist>(job.shortlists);
  const auto candidates = transfer.output<RowMask>(job.candidates.size());
  transfer.upload();
  const PointsArguments points{job.dims, job.panel, job.points, transfer.on_device(picks), count};
  for (const auto pass : {shortlist_points<true>, shortlist_points<false>}) {
    bench.stream.launch(pass, dim3(groups_for(count, kGroupPoints), blocks_for(job.panel.rows)),
                        kPointsThreads, points, transfer.on_device(shortlists),
                        transfer.on_device(candidates));
  }
  transfer.download(shortlists);
  std::ranges::copy(transfer.on_host(shortlists), job.shortlists.begin());
  std::ranges::copy(transfer.on_host(candidates), job.candidates.begin());
}

inline void find_contacts(Bench& bench, const ContactJob& job) {
  const auto count = static_cast<uint32_t>(job.point_count());
  Transfer transfer(bench);
  const auto points = transfer.input(job.points);
  const auto blocks = transfer.input(job.blocks);
  const auto reaches = transfer.input(job.reaches);
  const auto contacts = transfer.output<Contacts>(job.contacts.size());
  transfer.upload();
  bench.stream.launch(
      contact_points, dim3(groups_for(count, kGroupPoints), job.blocks.size()), kPointsThreads,
      PointsArguments{job.dims, job.panel, transfer.on_device(points), nullptr, count},
      ContactArguments{transfer.on_device(blocks), transfer.on_device(reaches), job.certain_reach,
                       transfer.on_device(contacts)});
  transfer.download(contacts);
  std::ranges::copy(transfer.on_host(contacts), job.contacts.begin());
}

inline void measure(Bench& bench, const DistanceJob& job) {
  const uint32_t count = job.rows() + job.columns();
  Transfer transfer(bench);
  const auto vectors = transfer.input<float>(job.a.size() + job.b.size(), [&job](float* to) {
    std::ranges::copy(job.b, std::ranges::copy(job.a, to).out);
  });
  const auto cells = transfer.output<float>(size_t{job.rows()} * job.columns());
  const auto squares = transfer.scratch<double>(count);
  transfer.upload();
  if (job.metric == Metric::kCosine) {
    bench.stream.launch(take_norms, dim3(groups_for(count, kGroupVectors)), kDistanceThreads,
                        transfer.on_device(vectors), count, job.dims, transfer.on_device(squares));
  }
  bench.stream.launch(
      with_metric(job.metric, [](auto metric) { return &measure_cells<decltype(metric)::value>; }),
      dim3(groups_for(job.columns(), kCellSide), groups_for(job.rows(), kThreadCells * kCellSide)),
      kDistanceThreads,
      DistanceArguments{transfer.on_device(vectors), transfer.on_device(squares), job.rows(),
                        job.columns(), job.dims, transfer.on_device(cells)});
  transfer.download(cells);
  for (size_t row = 0; row < job.rows(); ++row) {
    std::copy_n(&transfer.on_host(cells)[row * job.columns()], job.columns(),
                job.cells + row * job.stride);
  }
}

inline void normalise(Bench& bench, uint32_t dims, std::span<float> values) {
  const auto count = static_cast<uint32_t>(values.size() / dims);
  Transfer transfer(bench);
  const auto vectors = transfer.input<float>(values);
  transfer.upload();
  bench.stream.launch(take_norms, dim3(groups_for(count, kGroupVectors)), kDistanceThreads,
                      transfer.on_device(vectors), count, dims, static_cast<double*>(nullptr));
  transfer.download(vectors);
  std::ranges::copy(transfer.on_host(vectors), values.begin());
}

}  // namespace akin::kernels::gpu
