// The parts of the API that a server in front of a client needs: its figures, and locks with handles.
#include "hotrow/client.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/products.hpp"

namespace hotrow {
namespace {

using namespace std::chrono_literals;

class ClientApi : public support::WithProducts {
 protected:
  ClientApi() {
    stock_up(10);
    db.execute("INSERT INTO product VALUES (8, 3), (9, 4)");
  }

  Client open_with_redis() {
    config.redis = support::scratch_redis();
    return Client::open(config).value();
  }
};
HOTROW_ON_EACH_DATABASE(ClientApi);

TEST_P(ClientApi, ActivityCountsBatchesAndGivesHotKeysOnce) {
  const Client client = Client::open(config).value();
  const Pool pool = client.pool("products").value();
  for (const char* id : {"a", "b"}) ASSERT_TRUE(pool.reserve(Order(id).item(7)).get());

  const Activity activity = client.activity().get().value();
  ASSERT_EQ(activity.sources.size(), 1U);
  const Activity::Source& source = activity.sources.at("stock/products");
  const Distribution& sizes = source.batches.value().sizes;
  EXPECT_EQ(std::reduce(sizes.counts.begin(), sizes.counts.end()), 2U);
  EXPECT_TRUE(source.hot_keys.empty());
  EXPECT_EQ(std::ranges::count(activity.tasks, "expiry", &Activity::Task::name), 1);

  const auto take = [&] {
    const Activity taken = client.activity({.take_hot_keys = true}).get().value();
    return taken.sources.at("stock/products").hot_keys;
  };
  const std::vector<HotKey> keys = take();
  ASSERT_EQ(keys.size(), 1U);
  EXPECT_EQ(keys[0].key, "7");
  EXPECT_EQ(keys[0].requests, 2U);
  EXPECT_TRUE(take().empty());
}

TEST_P(ClientApi, StatsListTheNamedRowsFirstAndSkipKeysThatAreNotValid) {
  const Client client = Client::open(config).value();
  ASSERT_TRUE(client.pool("products")->reserve(Order("a").item(9).hold(1h)).get());
  StatsQuery query;
  query.keys["stock/products"] = {"not a number", "9"};
  query.rows = 2;

  const Stats stats = client.stats(query).get().value();
  const Stats::PoolSummary& pool = stats.pools.at("products");
  EXPECT_EQ(pool.holds, 1);
  ASSERT_EQ(pool.rows.size(), 2U);
  EXPECT_EQ(pool.rows[0].key, "9");
  EXPECT_EQ(pool.rows[0].available, Units(3));
  EXPECT_EQ(pool.rows[1].key, "7");
  const auto holds = std::ranges::find(stats.metrics, "hotrow_stock_holds", &Metric::name);
  ASSERT_NE(holds, stats.metrics.end());
  EXPECT_EQ(holds->value, 1);

  query.database = false;
  EXPECT_TRUE(client.stats(query).get().value().pools.empty());
}

TEST_P(ClientApi, PingNamesOnlyTheConfiguredStores) {
  const StoreStatus status = Client::open(config).value().ping().get().value();
  EXPECT_EQ(status.database, true);
  EXPECT_EQ(status.redis, std::nullopt);
  EXPECT_EQ(open_with_redis().ping().get().value().redis, true);
}

TEST_P(ClientApi, FiguresAreUnavailableOnceItHasClosed) {
  const Client client = Client::open(config).value();
  Call<Stats> under_way = client.stats();
  client.close();
  EXPECT_TRUE(under_way.get().value().pools.contains("products"));
  EXPECT_EQ(code_of(client.stats().get()), Code::unavailable);
  EXPECT_EQ(code_of(client.activity().get()), Code::unavailable);
  EXPECT_EQ(code_of(client.ping().get()), Code::unavailable);
}

TEST_P(ClientApi, AnotherClientRenewsAndReleasesAGrantByItsHandle) {
  EXPECT_EQ(code_of(Client::open(config).value().lock_grants()), Code::not_found);
  const LockGrants here = open_with_redis().lock_grants().value();
  const LockGrants there = Client::open(config).value().lock_grants().value();

  const LockGrant grant = here.acquire("door", {.lease = 1min}).get().value();
  EXPECT_EQ(code_of(there.acquire("door").get()), Code::busy);
  EXPECT_EQ(there.renew(grant.handle).get().value().token, grant.token);
  EXPECT_EQ(code_of(there.release("no handle").get()), Code::invalid_request);
  EXPECT_TRUE(there.release(grant.handle).get());
  EXPECT_EQ(code_of(here.renew(grant.handle).get()), Code::not_held);

  const LockGrant undelivered = here.acquire("door").get().value();
  EXPECT_TRUE(here.withdraw(undelivered.handle).get());
  EXPECT_GT(there.acquire("door").get().value().token, undelivered.token);
}

}  // namespace
}  // namespace hotrow
