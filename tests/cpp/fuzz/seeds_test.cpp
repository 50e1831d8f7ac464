#include <gtest/gtest.h>

#include "tests/cpp/fuzz/targets.hpp"

namespace hotrow::fuzz {
namespace {

TEST(Fuzz, EverySeedIsValidAndSafeToCutShort) {
  for (const auto& [name, target] : targets()) {
    for (const std::string& seed : target.seeds) {
      EXPECT_TRUE(target.accepts(seed)) << name << ": " << seed;
      const std::size_t step = 1 + seed.size() / 100;
      for (std::size_t size = 0; size < seed.size(); size += step) {
        EXPECT_NO_THROW(target.accepts(seed.substr(0, size))) << name << ": " << seed.substr(0, size);
      }
    }
  }
}

TEST(Fuzz, AMemberOfWhatIsNoObjectIsRefused) {
  const std::string request =
      "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20\r\n\r\n"
      R"({"id":1,"items":[0]})";
  EXPECT_FALSE(targets().at("request").accepts(request));
}

}  // namespace
}  // namespace hotrow::fuzz
