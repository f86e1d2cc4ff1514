// What backends, the worker and the engine say to each other. See kVersion in channel.cpp.
#pragma once

#include "src/core/clustering/job.h"
#include "src/core/search.h"
#include "src/protocol/codec.h"
#include "src/protocol/device_choice.h"

namespace akin::protocol {

/// The descriptors that the engine finds open when it starts.
inline constexpr int kControlFd = 3;
inline constexpr int kListenerFd = 4;
inline constexpr int kArenaFd = 5;

enum MessageType : uint32_t {
  kSearchRequest,
  kSearchReply,
  kUploadRequest,
  kUploadReply,
  kPairsRequest,
  kPairsReply,
  kSweepRequest,
  kSweepReply,
  kAdmissionRequest,
  kAdmissionReply,
  kClusterRequest,
  kClusterReply,
  kDistanceRequest,
  kDistanceReply,
  kStatusRequest,
  kStatusReply,
  kLimits,
  kReport,
};

/// How a job went.
struct Outcome {
  std::string failure;  ///< if not empty, why there is no result
  std::string device;
  double kernel_ms = 0;
  bool contended =
      false;  ///< there have been lone vector searches lately, so steps should be short

  static void fields(auto& self, auto& visit) {
    visit(self.failure, self.device, self.kernel_ms, self.contended);
  }
};

struct SegmentName {
  SegmentId id;
  uint64_t number = 0;  ///< in its index, by which segments are spread over devices
  uint64_t end = 0;     ///< the memory that the index takes up to and including it

  bool operator==(const SegmentName&) const = default;
};

/// Searches those of the segments that the devices hold. The CPU holds those that are wholly in the
/// shared cache. An attachment is the bytes of a single segment, for this search alone.
struct SearchRequest {
  static constexpr uint32_t kType = kSearchRequest;

  DeviceChoice device;
  uint64_t index_bytes = 0;  ///< of all that the query will search, for the choice of a device
  std::vector<SegmentName> segments;
  bool may_load = false;         ///< the search is put off if a segment is missing that has a home
  bool needs_all = false;        ///< it is put off if any is missing
  std::vector<Search> searches;  ///< of one shape; none to only look for segments

  Shape shape() const { return searches.empty() ? kNullShape : searches.front().shape(); }

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.index_bytes, self.segments, self.may_load, self.needs_all,
          self.searches);
  }
};

struct MissingSegment {
  uint32_t position = 0;
  DeviceChoice home;  ///< the device that would keep it, or `auto` if none has room

  bool has_home() const { return home.api != Api::kAuto; }
};

/// Segments are numbered by their position in the request.
struct SearchReply {
  static constexpr uint32_t kType = kSearchReply;

  Outcome outcome;
  bool put_off = false;  ///< nothing was searched
  Share share = {};      ///< with the width that suits the fastest device
  uint64_t rows_scored = 0;
  std::vector<MissingSegment> missing;
  std::vector<std::vector<Candidate>> candidates;  ///< for each search

  static void fields(auto& self, auto& visit) {
    visit(self.outcome, self.put_off, self.share, self.rows_scored, self.missing, self.candidates);
  }
};

/// Puts a segment on a GPU, from the attachment or else from the shared cache. Only the next search
/// tells whether that worked.
struct UploadRequest {
  static constexpr uint32_t kType = kUploadRequest;

  DeviceChoice device;
  DeviceChoice home;
  SegmentId id = {};
  bool is_private = false;  ///< it goes when the backend disconnects

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.home, self.id, self.is_private);
  }
};

struct UploadReply {
  static constexpr uint32_t kType = kUploadReply;

  Outcome outcome;

  static void fields(auto& self, auto& visit) { visit(self.outcome); }
};

struct PairsRequest {
  static constexpr uint32_t kType = kPairsRequest;

  DeviceChoice device;
  Scoring scoring = {};
  std::vector<uint8_t> residues;
  std::vector<kernels::Pair> pairs;

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.scoring, self.residues, self.pairs);
  }
};

struct PairsReply {
  static constexpr uint32_t kType = kPairsReply;

  Outcome outcome;
  std::vector<int32_t> scores;

  static void fields(auto& self, auto& visit) { visit(self.outcome, self.scores); }
};

/// One tile of a long pair.
struct SweepRequest {
  static constexpr uint32_t kType = kSweepRequest;

  DeviceChoice device;
  Scoring scoring = {};
  std::vector<uint8_t> query;
  std::vector<uint8_t> target;
  int32_t corner = 0;
  std::vector<kernels::Edge> top;
  std::vector<kernels::Edge> left;

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.scoring, self.query, self.target, self.corner, self.top, self.left);
  }
};

struct SweepReply {
  static constexpr uint32_t kType = kSweepReply;

  Outcome outcome;
  kernels::Peak peak;
  std::vector<kernels::Edge> bottom;
  std::vector<kernels::Edge> right;

  static void fields(auto& self, auto& visit) {
    visit(self.outcome, self.peak, self.bottom, self.right);
  }
};

/// Asks for the memory that a clustering job needs. The first request takes a place in the queue,
/// which the connection keeps while it asks again. Once the job is admitted, further requests bring
/// its centroids, a piece at a time.
struct AdmissionRequest {
  static constexpr uint32_t kType = kAdmissionRequest;

  DeviceChoice device;
  ClusterJob::Settings settings;
  uint32_t vectors = 0;
  bool in_a_file = false;  ///< the vectors are, and so take only the kernel's page cache
  std::vector<float> centroids = {};

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.settings, self.vectors, self.in_a_file, self.centroids);
  }
};

struct AdmissionReply {
  static constexpr uint32_t kType = kAdmissionReply;

  Outcome outcome;
  bool admitted = false;

  static void fields(auto& self, auto& visit) { visit(self.outcome, self.admitted); }
};

/// With vectors attached, it starts the job that has been admitted; with none, it runs another
/// slice.
struct ClusterRequest {
  static constexpr uint32_t kType = kClusterRequest;

  DeviceChoice device;

  static void fields(auto& self, auto& visit) { visit(self.device); }
};

struct ClusterReply {
  static constexpr uint32_t kType = kClusterReply;

  Outcome outcome;
  bool finished = false;
  Clustering result;

  static void fields(auto& self, auto& visit) { visit(self.outcome, self.finished, self.result); }
};

/// One tile of a distance matrix. The vectors of its columns are attached.
struct DistanceRequest {
  static constexpr uint32_t kType = kDistanceRequest;

  DeviceChoice device;
  Metric metric = Metric::kL2;
  uint32_t dims = 0;
  std::vector<float> a;

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.metric, self.dims, self.a);
  }
};

struct DistanceReply {
  static constexpr uint32_t kType = kDistanceReply;

  Outcome outcome;
  std::vector<float> cells;

  static void fields(auto& self, auto& visit) { visit(self.outcome, self.cells); }
};

struct StatusRequest {
  static constexpr uint32_t kType = kStatusRequest;

  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct DeviceStatus {
  DeviceChoice device;
  kernels::DeviceInfo info;
  std::string problem;      ///< if not empty, why the device is unusable
  bool on_standby = false;  ///< it is opened when it is first named
  uint64_t memory_limit = 0;
  uint64_t memory_used = 0;
  uint64_t jobs = 0;
  uint64_t batches = 0;

  static void fields(auto& self, auto& visit) {
    visit(self.device, self.info.name, self.info.capability, self.info.memory_total, self.problem,
          self.on_standby, self.memory_limit, self.memory_used, self.jobs, self.batches);
  }
};

struct StatusReply {
  static constexpr uint32_t kType = kStatusReply;

  int32_t engine_pid = 0;
  std::vector<DeviceStatus> devices;

  static void fields(auto& self, auto& visit) { visit(self.engine_pid, self.devices); }
};

/// From the worker: before anything else, and again on each reload.
struct Limits {
  static constexpr uint32_t kType = kLimits;
  static constexpr int64_t kAutomatic = -1;

  int64_t threads = kAutomatic;
  int64_t memory = kAutomatic;
  int64_t gpu_memory = kAutomatic;
  ApiSet shunned = 0;  ///< modules that a starting engine leaves out, since they crashed others

  static void fields(auto& self, auto& visit) {
    visit(self.threads, self.memory, self.gpu_memory, self.shunned);
  }
};

/// To the worker: a sign of life at least once in kReportIntervalMs, with any line for the log.
struct Report {
  static constexpr uint32_t kType = kReport;

  std::string line;
  bool ready = false;          ///< the engine has opened its devices, and serves requests
  ApiSet suspects = kAllApis;  ///< the modules to blame if the engine fails now
  bool lost_device = false;    ///< one that had worked, and that only a new process can open again
  bool idle = false;           ///< it has had no work since the last sign of life

  static void fields(auto& self, auto& visit) {
    visit(self.line, self.ready, self.suspects, self.lost_device, self.idle);
  }
};

inline constexpr int kReportIntervalMs = 1000;

}  // namespace akin::protocol
