# Builds only the CUDA module, from the bundle's copy of the kernels. rebuild.sh runs it.
cmake_minimum_required(VERSION 3.22)
project(akin-cuda LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_SHARED_MODULE_PREFIX "")
include(cmake/Layers.cmake)
include(cmake/modules/cuda.cmake)
if(NOT TARGET akin-cuda)
  message(FATAL_ERROR "nvcc 12 or later was not found.")
endif()
