cmake_minimum_required(VERSION 3.25)
project(hotrow VERSION 0.1.0 DESCRIPTION "Correct and fast changes to contended database rows" LANGUAGES CXX)

option(HOTROW_PROGRAM "Build the program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(HOTROW_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(HOTROW_TESTS "Build the tests and the examples" OFF)
option(HOTROW_SIMULATION "Build the simulation of the commit path, even without the tests" OFF)
option(HOTROW_BENCH "Build the benchmarks" OFF)
option(HOTROW_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(HOTROW_KAFKA "Use librdkafka, if it is installed" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)

add_library(hotrow STATIC)
add_library(hotrow::hotrow ALIAS hotrow)
target_compile_features(hotrow PUBLIC cxx_std_20)
target_include_directories(hotrow PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(hotrow PUBLIC Boost::headers Threads::Threads PRIVATE ${HOTROW_DEPENDENCIES})
hotrow_add_parts(hotrow src)
if(TARGET PkgConfig::rdkafka)
  target_link_libraries(hotrow PRIVATE PkgConfig::rdkafka)
  target_link_libraries(hotrow_src_kafka PRIVATE PkgConfig::rdkafka)
endif()

if(HOTROW_PROGRAM)
  include(cmake/program.cmake)
endif()

if(HOTROW_INSTALL)
  include(cmake/install.cmake)
endif()

if(HOTROW_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(HOTROW_TESTS OR HOTROW_SIMULATION)
  add_subdirectory(tests/simulation)
endif()

if(HOTROW_BENCH)
  add_subdirectory(bench)
endif()

if(HOTROW_FUZZ)
  include(cmake/fuzz.cmake)
endif()
