#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "lock/layout.hpp"
#include "sql/parameters.hpp"

namespace hotrow::lock {
namespace {

using namespace std::chrono_literals;

rc::Gen<std::string> any_name() {
  return rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab{}.: "))));
}

RC_GTEST_PROP(LockRules, AHandleComesBackAsItWas, (bool shared)) {
  const Handle handle{.requester = {*any_name(), shared ? LockMode::shared : LockMode::exclusive, "0a:1b"},
                      .token = *rc::gen::positive<std::int64_t>()};
  RC_ASSERT(parse_handle(to_text(handle)).value() == handle);
}

RC_GTEST_PROP(LockRules, EveryNameKeepsItsKeysInOneSlot, ()) {
  RC_ASSERT(!Layout{.prefix = "hotrow:"}.check_slots(*any_name()));
}

RC_GTEST_PROP(LockRules, ALeaseIsRenewedWellBeforeItsHolderWouldBeTold, (std::uint32_t start)) {
  const Duration lease(*rc::gen::inRange<std::int64_t>(10, Duration(longest_lease).count()));
  const Clock::time_point since{std::chrono::microseconds(start)};
  const auto pause = renewal_time(since, lease) - since;
  RC_ASSERT(pause.count() > 0);
  RC_ASSERT((2 * pause < lease - safety_margin(lease)));
}

TEST(LockRules, StoredNamesNeverChange) {
  using Keys = std::vector<std::string>;
  EXPECT_EQ(Layout{.prefix = "p:"}.keys({.name = "a"}),
            (Keys{"p:lock:{7}:held:a", "p:lock:{7}:grants:a", "p:lock:{7}:readers:a", "p:lock:{7}:queue:a",
                  "p:lock:{7}:clients:a", "p:lock:{7}:token"}));
  EXPECT_EQ(
      (Layout{.prefix = "p:", .redisson = true}.keys({"a", LockMode::shared, "c:r"})),
      (Keys{"a", "p:lock:{a}:grants:a", "p:lock:{a}:readers:a", "p:lock:{a}:queue:a", "p:lock:{a}:clients:a",
            "redisson_lock_token:{a}", "p:lock:{a}:yielded:a", "{a}:c:r:rwlock_timeout:1"}));
}

TEST(LockRules, RedissonsBraceRuleSplitsSomeNames) {
  const Layout layout{.prefix = "p:", .redisson = true};
  for (const char* name : {"a", "{a}", "x{a}y", "a b"}) EXPECT_FALSE(layout.check_slots(name)) << name;
  for (const char* name : {"a{b", "a{}b", "a}b"}) EXPECT_TRUE(layout.check_slots(name)) << name;
}

std::string numbered(std::string_view statement) try {
  return sql::number_placeholders(statement, 1);
} catch (const Exception& refusal) {
  return refusal.what();
}

TEST(PostgresPlaceholders, OnlyABareQuestionMarkIsOne) {
  const std::string start =
      "'\\' E'\\'?' '?''?' \"?\" $$?$$ $x$ $$ ? $x$ /* /* ? */ ? */ -- ?\ra$b$ date'\\' a[";
  EXPECT_EQ(numbered(start + "?"), start + " $1 ");
  EXPECT_EQ(numbered("a ?? ?; -- end"), "a ?  $1 ");
}

TEST(PostgresPlaceholders, AMisfitIsNamed) {
  EXPECT_EQ(numbered("?, ?"), "the statement has 2 question marks for 1 parameters");
  EXPECT_EQ(numbered("SELECT ?; COMMIT"), "the statement must be only one");
  for (const char* open : {"SELECT '?", "SELECT E'\\'", "? /* /* */", "? $a$ $b$"})
    EXPECT_EQ(numbered(open), "the statement has a quote or a comment that does not end");
  EXPECT_EQ(numbered(" -- ?"), "the statement is empty");
}

}  // namespace
}  // namespace hotrow::lock
