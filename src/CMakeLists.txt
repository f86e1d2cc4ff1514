# Builds a layer from all the sources in its folder.
function(akin_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  target_sources(${target} PRIVATE ${sources})
  akin_layer(${target} ${folder})
  akin_precompile(${target})
endfunction()

add_library(akin_core STATIC)
akin_sources(akin_core src/core)
find_path(EIGEN_HEADERS Eigen/QR PATH_SUFFIXES eigen3 REQUIRED)
target_include_directories(akin_core SYSTEM PRIVATE ${EIGEN_HEADERS})
target_link_libraries(akin_core PUBLIC akin_kernels)

add_library(akin_protocol STATIC)
akin_sources(akin_protocol src/protocol)
target_link_libraries(akin_protocol PUBLIC akin_core)

add_library(akin_engine STATIC)
akin_sources(akin_engine src/engine)
target_link_libraries(akin_engine PUBLIC akin_protocol)

add_executable(akin-engine engine/main.cpp)
target_link_libraries(akin-engine PRIVATE akin_engine)

add_library(akin MODULE)
akin_sources(akin src/pg)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)
target_include_directories(akin SYSTEM PRIVATE ${XXHASH_HEADERS})
target_link_libraries(akin PRIVATE akin_protocol postgresql)
target_link_options(akin PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/pg/exports.map)

install(TARGETS akin akin-engine DESTINATION ${PG_PKGLIBDIR})

if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(ZLIB REQUIRED)
add_library(akin_load STATIC)
akin_sources(akin_load src/load)
target_link_libraries(akin_load PUBLIC akin_core libpq ZLIB::ZLIB)
target_compile_definitions(akin_load PRIVATE AKIN_VERSION="${PROJECT_VERSION}")

add_executable(akin-load load/main.cpp)
target_link_libraries(akin-load PRIVATE akin_load)
set_target_properties(akin-load PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS akin-load DESTINATION ${PG_BINDIR} COMPONENT load)
