#include "kernels/gpu/tuning.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace akin::kernels::gpu {

Tuning Tuning::from_environment() {
  Tuning tuning;
  const char* text = std::getenv(kTuningVariable);
  std::istringstream settings(text != nullptr ? text : "");
  for (std::string name, digits; std::getline(settings, name, '='); digits.clear()) {
    std::getline(settings, digits, ',');
    const auto* parameter = std::ranges::find(kTuningParameters, name, &TuningParameter::name);
    uint32_t value = 0;
    const char* end = digits.data() + digits.size();
    if (parameter == std::end(kTuningParameters) ||
        std::from_chars(digits.data(), end, value).ptr != end || value == 0) {
      throw std::runtime_error(std::string(kTuningVariable) + " has a bad setting for \"" + name +
                               "\"");
    }
    tuning.*parameter->member = value;
  }
  return tuning;
}

}  // namespace akin::kernels::gpu
