// Loading a GPU module. A module stays loaded for the life of the process.
#pragma once

#include <filesystem>

#include "kernels/gpu/gpu.h"

namespace akin::kernels {

/// Throws with the reason if the file is no module of this interface version.
Backend load_module(const std::filesystem::path& path);

}  // namespace akin::kernels
