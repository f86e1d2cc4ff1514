#include "src/protocol/device_choice.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace akin::protocol {
namespace {
constexpr std::array kNames = {"auto", "cpu", "cuda", "hip", "vulkan"};
}

const char* api_name(Api api) {
  return kNames.at(static_cast<size_t>(api));
}

std::optional<DeviceChoice> DeviceChoice::parse(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto* known = std::ranges::find_if(kNames, [name](const char* candidate) {
    return name.size() == std::strlen(candidate) &&
           strncasecmp(name.data(), candidate, name.size()) == 0;
  });
  if (known == kNames.end()) return std::nullopt;
  DeviceChoice choice{static_cast<Api>(known - kNames.begin())};
  if (name.size() == text.size()) return choice;

  const char* end = text.data() + text.size();
  const auto [rest, status] = std::from_chars(text.data() + name.size() + 1, end, choice.ordinal);
  if (!choice.is_gpu() || status != std::errc() || rest != end || choice.ordinal < 0) {
    return std::nullopt;
  }
  return choice;
}

std::string DeviceChoice::text() const {
  const std::string name = api_name(api);
  return ordinal == kAny ? name : name + ':' + std::to_string(ordinal);
}

}  // namespace akin::protocol
