// Older releases of ROCm abort in the first HIP call if they see a card for which the module has no
// code, even an integrated one beside a card that it has code for. So the cards are first read from
// the kernel's driver, and such ones are hidden.
#pragma once

#include <filesystem>
#include <string_view>

/// Makes a string of a macro's value. Quotes would not survive hipcc's command line.
#define AKIN_QUOTE(...) AKIN_QUOTE_AS_IS(__VA_ARGS__)
#define AKIN_QUOTE_AS_IS(...) #__VA_ARGS__

namespace akin::kernels::gpu {

/// Call it before any HIP function. `architectures` are those that were built, as "gfx90a,gfx1030".
/// It sets ROCR_VISIBLE_DEVICES, or throws if no card would be left. It does nothing if the
/// environment already chooses cards or overrides their architecture, or if the driver does not
/// tell.
void hide_unlisted_amd_cards(
    std::string_view architectures,
    const std::filesystem::path& nodes = "/sys/class/kfd/kfd/topology/nodes");

}  // namespace akin::kernels::gpu
