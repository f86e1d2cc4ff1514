// The manifest's log, on a chain of pages. Each backend keeps the last manifest that it read of
// each index, and reads only what has been appended since.
#pragma once

#include "src/pg/index/manifest.h"
#include "src/pg/index/metapage.h"

namespace akin::pg {

/// A manifest, and the log that it came from. It never changes.
struct LoggedManifest {
  LogPlace place;
  std::vector<BlockNumber> blocks;
  Manifest manifest;
};

/// The manifest as the metapage had it at one moment.
struct IndexVersion {
  Meta meta;
  std::shared_ptr<const LoggedManifest> log;

  const Manifest& manifest() const { return log->manifest; }
};

IndexVersion read_version(Relation index);

/// The last that this backend read, if it has the same quantisers as the manifest at `place`.
std::shared_ptr<const LoggedManifest> manifest_with_quantisers_of(Relation index,
                                                                  const LogPlace& place);

/// Appends changes to the log, or writes a new one if the old has grown long. The result counts
/// once the metapage has it.
LogPlace write_changes(Relation index, FreeSpace& space, const LoggedManifest& before,
                       const ManifestChanges& changes);

/// For a segment that a read has missed. Throws if the index still has it.
void require_dropped(Relation index, const SegmentPages& segment);

}  // namespace akin::pg
