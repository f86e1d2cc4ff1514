#include "src/pg/settings.h"

#include "src/pg/server.h"

extern "C" {
#include <utils/guc.h>
#include <utils/plancache.h>
}

namespace akin::pg {
namespace {

using protocol::DeviceChoice;
using protocol::Limits;

constexpr int kMaxThreads = 1024;

char* device_text = nullptr;
DeviceChoice device;
bool enable_search = true;
double recall = 1;
int threads = Limits::kAutomatic;
int memory_limit_mb = Limits::kAutomatic;
int gpu_memory_limit_mb = Limits::kAutomatic;

bool check_device(char** value, void** /*extra*/, GucSource /*source*/) {
  if (DeviceChoice::parse(*value)) return true;
  GUC_check_errhint("Use auto, cpu, cuda, hip, vulkan, or one card, such as cuda:1.");
  return false;
}

void assign_device(const char* value, void* /*extra*/) {
  const DeviceChoice next = DeviceChoice::parse(value).value_or(DeviceChoice());
  // Whether a device is named changes which plans are allowed.
  if ((next.api == protocol::Api::kAuto) != (device.api == protocol::Api::kAuto)) ResetPlanCache();
  device = next;
}

bool check_threads(int* value, void** /*extra*/, GucSource /*source*/) {
  if (*value != 0) return true;
  GUC_check_errhint("Use -1 for all cores.");
  return false;
}

int64_t bytes_of(int megabytes) {
  return megabytes == Limits::kAutomatic ? Limits::kAutomatic : int64_t{megabytes} << 20;
}

}  // namespace

void define_settings() {
  DefineCustomStringVariable("akin.device", "Sets the device that scores Akin's searches.",
                             "Naming a device forces the offload.", &device_text, "auto",
                             PGC_USERSET, GUC_EXPLAIN, check_device, assign_device, nullptr);
  DefineCustomBoolVariable("akin.enable_search", "Enables the planner's use of Akin's search.",
                           nullptr, &enable_search, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                           nullptr, nullptr);
  DefineCustomRealVariable("akin.recall", "Sets the least average recall of a vector search.",
                           "1 demands exact results.", &recall, 1, 0.01, 1, PGC_USERSET,
                           GUC_EXPLAIN, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("akin.threads", "Sets how many threads the engine scores on.",
                          "-1 uses all cores.", &threads, Limits::kAutomatic, Limits::kAutomatic,
                          kMaxThreads, PGC_SIGHUP, 0, check_threads, nullptr, nullptr);
  DefineCustomIntVariable("akin.memory_limit", "Sets how much memory the engine may use.",
                          "-1 allows a quarter of the machine's memory.", &memory_limit_mb,
                          Limits::kAutomatic, Limits::kAutomatic, INT_MAX, PGC_SIGHUP, GUC_UNIT_MB,
                          nullptr, nullptr, nullptr);
  DefineCustomIntVariable(
      "akin.gpu_memory_limit", "Sets how much of each GPU's memory the engine may use.",
      "-1 allows three quarters of the card's memory.", &gpu_memory_limit_mb, Limits::kAutomatic,
      Limits::kAutomatic, INT_MAX, PGC_SIGHUP, GUC_UNIT_MB, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("akin");
}

DeviceChoice chosen_device() {
  return device;
}

Limits engine_limits() {
  return {threads, bytes_of(memory_limit_mb), bytes_of(gpu_memory_limit_mb)};
}

double wanted_recall() {
  return recall;
}

bool search_enabled() {
  return enable_search;
}

}  // namespace akin::pg
