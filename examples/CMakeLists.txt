# Builds the C++ examples for the tests. Each folder is also a project of its own, which finds an installed hotrow.
add_compile_options($<TARGET_PROPERTY:hotrow_internal,INTERFACE_COMPILE_OPTIONS>)
add_subdirectory(cpp)

# As -DHOTROW_KAFKA=OFF would build it: the linker takes src/kafka from the archive only for what its stand-in
# lacks, and then fails on the duplicates.
add_executable(minimal_without_kafka minimal/main.cpp ${PROJECT_SOURCE_DIR}/src/kafka/absent/absent.cpp)
target_link_libraries(minimal_without_kafka PRIVATE hotrow hotrow_internal)
set_target_properties(minimal_without_kafka PROPERTIES UNITY_BUILD ON)
