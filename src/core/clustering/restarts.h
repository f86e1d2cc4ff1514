// The best of several seedings, each after a few Lloyd steps on the sample. With few clusters,
// luck in the seeds moves the final inertia by several percent, and trying again is cheap.
#pragma once

#include "src/core/clustering/seeding.h"

namespace akin {

/// How many seedings are worth their cost beside the job. It does not depend on the context.
size_t affordable_starts(size_t points, size_t sample, size_t k, size_t dims);

/// The centroids to start from: of `starts` seedings, or with one, just its seeds.
Seeds choose_start(ExecutionContext& work, const Points& points, Seeder& seeder,
                   std::span<const Drawn> sample, size_t k, uint64_t seed, size_t starts);

}  // namespace akin
