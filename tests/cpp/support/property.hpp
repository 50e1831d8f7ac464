// Seeded property tests, which draw what they need as they go.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/Configuration.h>

namespace hotrow::support {

inline int pick(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }
inline bool one_in(int n) { return pick(1, n) == n; }

// That of RC_PARAMS=seed=N, so that a run can be repeated. Without one it is always the same.
inline std::uint64_t seed() {
  return std::getenv("RC_PARAMS") ? rc::detail::configuration().testParams.seed : 1;
}

// A failure is not shrunk: with hundreds of draws, that takes many minutes.
template <class Property>
testing::AssertionResult holds(int runs, const Property& property) {
  const auto result = rc::detail::checkTestable(
      property, rc::detail::TestMetadata(),
      rc::detail::TestParams{.seed = seed(), .maxSuccess = runs, .disableShrinking = true});
  if (result.template is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  return testing::AssertionFailure() << "with RC_PARAMS=seed=" << seed() << ": " << report.str();
}

}  // namespace hotrow::support
