cmake_minimum_required(VERSION 3.25)
project(hotrow VERSION 0.1.0 DESCRIPTION "Correct and fast changes to contended database rows" LANGUAGES CXX)

option(HOTROW_TESTS "Build the tests" OFF)
option(HOTROW_BENCH "Build the benchmarks" OFF)
option(HOTROW_KAFKA "Use librdkafka, if it is installed" ON)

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

add_library(hotrow_http STATIC)
hotrow_add_parts(hotrow_http app/http)
target_link_libraries(hotrow_http PUBLIC hotrow)

find_package(CLI11 REQUIRED)
add_executable(hotrow_program)
hotrow_add_parts(hotrow_program app/cli CLI11::CLI11)
target_link_libraries(hotrow_program PRIVATE hotrow_http)
set_target_properties(hotrow_program PROPERTIES OUTPUT_NAME hotrow)

if(HOTROW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(HOTROW_BENCH)
  add_subdirectory(bench)
endif()
