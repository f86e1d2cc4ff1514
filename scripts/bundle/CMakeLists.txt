# Builds only the CUDA module, from the bundle's copy of the kernels. rebuild.sh runs it.
# It uses the GPU host's own tools, which nothing can be installed beside, so it asks for little.
cmake_minimum_required(VERSION 3.28)
project(akin-cuda LANGUAGES CXX)

set(CMAKE_SHARED_MODULE_PREFIX "")
include(cmake/Layers.cmake)
include(cmake/modules/cuda.cmake)
if(NOT TARGET akin-cuda)
  message(FATAL_ERROR "nvcc 12 or later was not found.")
endif()
