add_executable(hotrow_benchmarks ${PROJECT_SOURCE_DIR}/tests/cpp/support/scratch.cpp)
hotrow_add_parts(hotrow_benchmarks bench CLI11::CLI11)
target_link_libraries(hotrow_benchmarks PRIVATE hotrow hotrow_internal)
set_target_properties(hotrow_benchmarks PROPERTIES OUTPUT_NAME hotrow_bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
