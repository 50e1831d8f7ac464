# Only the parsers, since instrumenting the whole library takes several times as long.
file(GLOB parsers CONFIGURE_DEPENDS src/base/*.cpp src/config/*.cpp src/job/cron*.cpp)
add_executable(hotrow_fuzz ${parsers} src/net/endpoint.cpp src/redis/url.cpp src/sql/driver/address.cpp
               src/sql/driver/tls.cpp app/http/fields.cpp app/http/message.cpp app/http/query.cpp
               app/http/server/wire.cpp tests/cpp/fuzz/targets.cpp tests/cpp/fuzz/libfuzzer.cpp)
set(instruments -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(hotrow_fuzz PRIVATE ${instruments})
target_link_options(hotrow_fuzz PRIVATE ${instruments})
target_link_libraries(hotrow_fuzz PRIVATE hotrow_internal)
