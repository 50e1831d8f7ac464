add_executable(hotrow_benchmarks ${PROJECT_SOURCE_DIR}/tests/cpp/support/scratch.cpp)
hotrow_add_parts(hotrow_benchmarks bench CLI11::CLI11)
target_compile_definitions(hotrow_bench PRIVATE HOTROW_REDISSON_WORKER="${CMAKE_CURRENT_SOURCE_DIR}/redisson-worker"
                           HOTROW_DB_SCHEDULER_WORKER="${CMAKE_CURRENT_SOURCE_DIR}/db-scheduler-worker"
                           HOTROW_FAILOVER_PROBE="${CMAKE_CURRENT_SOURCE_DIR}/failover-probe")
target_link_libraries(hotrow_benchmarks PRIVATE ${HOTROW_ALLOCATOR} hotrow hotrow_internal)
set_target_properties(hotrow_benchmarks PROPERTIES OUTPUT_NAME hotrow_bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
