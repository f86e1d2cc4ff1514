#include "kernels/cpu/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

namespace akin::kernels::cpu {
namespace {

/// The rest of the first line of `path` that starts with `prefix`.
std::string line_after(const char* path, std::string_view prefix) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return {};
}

/// The tightest setting of a control file in this process's cgroup and its ancestors. The file
/// holds "max" or an amount, and for CPU time also the period that the amount is for.
double cgroup_limit(const char* control) {
  const std::filesystem::path root = "/sys/fs/cgroup";
  double limit = INFINITY;
  for (std::filesystem::path group = line_after("/proc/self/cgroup", "0::/");;
       group = group.parent_path()) {
    std::ifstream file(root / group / control);
    double amount = 0;
    double period = 0;
    if (file >> amount) limit = std::min(limit, file >> period ? amount / period : amount);
    if (!group.has_relative_path()) return limit;
  }
}

}  // namespace

std::string processor_name() {
  const std::string name = line_after("/proc/cpuinfo", "model name\t: ");
  return name.empty() ? "CPU" : name;
}

size_t usable_cores() {
  cpu_set_t allowed;
  const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  return static_cast<size_t>(std::min(cores, std::ceil(cgroup_limit("cpu.max"))));
}

uint64_t usable_memory() {
  const auto physical = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return static_cast<uint64_t>(std::min(physical, cgroup_limit("memory.max")));
}

}  // namespace akin::kernels::cpu
