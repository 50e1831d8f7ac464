#include <map>

#include <gtest/gtest.h>

#include "base/metrics.hpp"

namespace hotrow {
namespace {

std::map<std::string, std::uint64_t> take_counts(HotKeys& keys) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [key, requests] : keys.take()) counts[key] = requests;
  return counts;
}

TEST(HotKeys, CountsAFewKeysExactlyAndStartsAfreshOnceTaken) {
  HotKeys keys;
  keys.note("a");
  keys.note("", 5);
  keys.note("a", 2);
  EXPECT_EQ(take_counts(keys), (std::map<std::string, std::uint64_t>{{"", 5}, {"a", 3}}));
  EXPECT_TRUE(keys.take().empty());
}

TEST(HotKeys, FindsOneHotKeyInTwentyAmongAHundredThousandColdOnes) {
  HotKeys keys;
  for (int i = 0; i < 100'000; ++i) keys.note(i % 20 == 0 ? "hot" : std::to_string(i));
  auto counts = take_counts(keys);
  EXPECT_LE(counts["hot"], 5000);
  EXPECT_GE(counts["hot"], 4500);
  counts.erase("hot");
  for (const auto& [key, requests] : counts) EXPECT_EQ(requests, 1) << key;
}

TEST(Histogram, EstimatesQuantilesWithinTheirBucket) {
  Histogram sizes = Histogram::of_sizes();
  EXPECT_EQ(sizes.quantile(0.5), 0);
  for (int size = 1; size <= 64; ++size) sizes.observe(size);
  EXPECT_EQ(sizes.counts().front(), 1);
  EXPECT_DOUBLE_EQ(sizes.quantile(0.5), 32);
  EXPECT_DOUBLE_EQ(sizes.quantile(0.75), 48);
  sizes.observe(1e6);
  EXPECT_EQ(sizes.count(), 65);
  EXPECT_EQ(sizes.quantile(1), sizes.bounds().back());
}

}  // namespace
}  // namespace hotrow
