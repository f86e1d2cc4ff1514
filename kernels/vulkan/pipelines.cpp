#include "kernels/vulkan/pipelines.h"

namespace akin::kernels::vulkan {
namespace {

using namespace gpu;

#include "types.inc"

constexpr uint32_t kArgumentBytes = 128;
constexpr VkFlags kFullSubgroups = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;

// clang-format off
constexpr uint32_t kFilter[] =
#include "filter.spirv.inc"
;
constexpr uint32_t kTrim[] =
#include "trim.spirv.inc"
;
constexpr uint32_t kPoints[] =
#include "points.spirv.inc"
;
constexpr uint32_t kVectors[] =
#include "vectors.spirv.inc"
;
constexpr uint32_t kSums[] =
#include "sums.spirv.inc"
;
constexpr uint32_t kAlign[] =
#include "align.spirv.inc"
;
constexpr uint32_t kSweep[] =
#include "sweep.spirv.inc"
;
// clang-format on

struct Shader {
  std::span<const uint32_t> code;
  uint32_t variant = 0;
  bool is_subgroup = false;  ///< its group is one subgroup
};

Shader shader_of(Kernel kernel) {
  switch (kernel) {
    case Kernel::kFilterOne:
      return {kFilter, 1};
    case Kernel::kFilterMany:
      return {kFilter, kManyQueries};
    case Kernel::kTrim:
      return {kTrim};
    case Kernel::kShortlistBounds:
      return {kPoints, 0};
    case Kernel::kShortlistMasks:
      return {kPoints, 1};
    case Kernel::kContacts:
      return {kPoints, 2};
    case Kernel::kNorms:
      return {kVectors, 0};
    case Kernel::kScale:
      return {kVectors, 1};
    case Kernel::kSumSquares:
      return {kSums, static_cast<uint32_t>(Summand::kSquaredGap)};
    case Kernel::kSumProducts:
      return {kSums, static_cast<uint32_t>(Summand::kProduct)};
    case Kernel::kSumGaps:
      return {kSums, static_cast<uint32_t>(Summand::kGap)};
    case Kernel::kAlignWide:
      return {kAlign, 0, true};
    case Kernel::kSweep:
      return {kSweep, 0, true};
    default:
      throw std::logic_error("there is no such shader");
  }
}

/// glslang keeps one entry for each execution mode, so a shader cannot ask for RoundingModeRTE at
/// two widths. One that asks for it in float64 is given it in float32 too, for its conversions.
std::vector<uint32_t> with_float_rounding(std::span<const uint32_t> code) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kExecutionMode = 4 << 16 | 16;  // of four words
  constexpr uint32_t kRoundingModeRte = 4462;
  std::vector<uint32_t> words(code.begin(), code.end());
  for (auto at = words.begin() + kHeaderWords; at != words.end(); at += *at >> 16) {
    if (at[0] != kExecutionMode || at[2] != kRoundingModeRte || at[3] != 64) continue;
    words.insert(at, {kExecutionMode, at[1], kRoundingModeRte, 32});
    break;
  }
  return words;
}

}  // namespace

Pipelines::Pipelines(VkDevice device, uint32_t subgroup_size)
    : device_(device), subgroup_size_(subgroup_size) {
  const VkPushConstantRange arguments{VK_SHADER_STAGE_COMPUTE_BIT, 0, kArgumentBytes};
  layout_ = create(device, vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &arguments});
}

VkPipeline Pipelines::of(Kernel kernel) {
  Owned<VkPipeline>& pipeline = pipelines_.at(static_cast<size_t>(kernel));
  if (pipeline) return pipeline.get();

  const Shader shader = shader_of(kernel);
  const std::vector<uint32_t> words = with_float_rounding(shader.code);
  const auto code = create(device_, vkCreateShaderModule, vkDestroyShaderModule,
                           {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                            .codeSize = std::span(words).size_bytes(),
                            .pCode = words.data()});
  const uint32_t constants[] = {shader.variant, subgroup_size_};
  const VkSpecializationMapEntry entries[] = {{0, 0, sizeof(uint32_t)},
                                              {1, sizeof(uint32_t), sizeof(uint32_t)}};
  const VkSpecializationInfo specialisation{2, entries, sizeof constants, constants};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = shader.is_subgroup ? kFullSubgroups : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = code.get(),
                .pName = "main",
                .pSpecializationInfo = &specialisation},
      .layout = layout()};
  VkPipeline made = nullptr;
  check(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &made));
  pipeline = {made,
              [device = device_](VkPipeline held) { vkDestroyPipeline(device, held, nullptr); }};
  return made;
}

}  // namespace akin::kernels::vulkan
