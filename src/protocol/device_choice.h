// The value of akin.device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace akin::protocol {

enum class Api : uint32_t { kAuto, kCpu, kCuda, kHip, kVulkan };

inline constexpr Api kGpuApis[] = {Api::kCuda, Api::kHip, Api::kVulkan};

using ApiSet = uint32_t;  ///< a bit for each
inline constexpr ApiSet kAllApis = ~ApiSet{0};

constexpr ApiSet set_of(Api api) {
  return ApiSet{1} << static_cast<uint32_t>(api);
}

const char* api_name(Api api);

struct DeviceChoice {
  static constexpr int32_t kAny = -1;

  Api api = Api::kAuto;
  int32_t ordinal = kAny;

  /// Reads "auto", "cpu", "cuda" or "cuda:1" and their like, in either case.
  static std::optional<DeviceChoice> parse(std::string_view text);
  std::string text() const;

  bool operator==(const DeviceChoice&) const = default;
  bool is_gpu() const { return api != Api::kAuto && api != Api::kCpu; }
  bool admits(const DeviceChoice& device) const {
    return api == Api::kAuto ||
           (api == device.api && (ordinal == kAny || ordinal == device.ordinal));
  }
};

}  // namespace akin::protocol
