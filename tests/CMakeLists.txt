find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_executable(hotrow_tests)
hotrow_add_parts(hotrow_tests tests/cpp GTest::gmock rapidcheck)
target_link_libraries(hotrow_tests PRIVATE hotrow_http hotrow_race hotrow_internal GTest::gmock_main rapidcheck)
set_target_properties(hotrow_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME hotrow_tests COMMAND hotrow_tests)
