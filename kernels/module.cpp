#include "kernels/module.h"

#include <dlfcn.h>

#include <stdexcept>

namespace akin::kernels {

Backend load_module(const std::filesystem::path& path) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* symbol = module != nullptr ? dlsym(module, kBackendSymbol) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  const auto& backend = *static_cast<const Backend*>(symbol);
  if (backend.interface_version != kInterfaceVersion) {
    throw std::runtime_error(path.string() + " is from another version of Akin");
  }
  return backend;
}

}  // namespace akin::kernels
