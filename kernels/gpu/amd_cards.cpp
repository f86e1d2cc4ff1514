#include "kernels/gpu/amd_cards.h"

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

namespace akin::kernels::gpu {
namespace {

/// The driver writes gfx90a as 90010, and gfx1201 as 120001.
std::string architecture_of(uint64_t version) {
  std::ostringstream name;
  name << "gfx" << version / 10000 << std::hex << version / 100 % 100 << version % 100;
  return name.str();
}

void append(std::string& list, const std::string& item) {
  if (!list.empty()) list += ',';
  list += item;
}

}  // namespace

void hide_unlisted_amd_cards(std::string_view architectures, const std::filesystem::path& nodes) {
  for (const char* variable : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                               "CUDA_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"}) {
    if (std::getenv(variable) != nullptr) return;
  }
  const std::string built = std::string(architectures) + ',';
  std::string visible;
  std::string unlisted;
  for (int node = 0, card = 0; std::filesystem::exists(nodes / std::to_string(node)); ++node) {
    std::map<std::string, uint64_t> properties;
    std::ifstream file(nodes / std::to_string(node) / "properties");
    for (std::string name; file >> name;) file >> properties[name];
    // A CPU, or a card that this container may not use. ROCm numbers neither.
    if (properties["simd_count"] == 0) continue;
    if (properties["gfx_target_version"] == 0) return;  // an older kernel
    const std::string architecture = architecture_of(properties["gfx_target_version"]);
    if (built.find(architecture + ',') != std::string::npos) {
      append(visible, std::to_string(card));
    } else {
      append(unlisted, architecture);
    }
    ++card;
  }
  if (unlisted.empty()) return;
  if (visible.empty()) {
    throw std::runtime_error("the module was built for " + std::string(architectures) + ", not " +
                             unlisted);
  }
  setenv("ROCR_VISIBLE_DEVICES", visible.c_str(), 1);
}

}  // namespace akin::kernels::gpu
