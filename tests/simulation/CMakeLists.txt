# It links the scheduler alone, and so also shows that the scheduler needs no database.
add_executable(hotrow_simulation $<TARGET_OBJECTS:hotrow_src_commit_scheduler> $<TARGET_OBJECTS:hotrow_src_base>)
hotrow_add_parts(hotrow_simulation tests/simulation)
target_link_libraries(hotrow_simulation PRIVATE hotrow_internal)
set_target_properties(hotrow_simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
