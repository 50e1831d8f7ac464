#include <cmath>
#include <csignal>
#include <future>
#include <latch>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <sys/wait.h>

#include "client/engine.hpp"
#include "hotrow/hotrow.hpp"
#include "redis/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/each_database.hpp"
#include "tests/cpp/support/waiting.hpp"

namespace hotrow {
namespace {

using namespace std::chrono_literals;

class Fence : public support::EachDatabase {
 protected:
  Fence() {
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock BIGINT, name VARCHAR(99))");
    db.execute("INSERT INTO product VALUES (7, 100, NULL)");
  }

  Client open() const { return Client::open(config).value(); }
  std::int64_t stock() const { return db.integer("SELECT stock FROM product WHERE id = 7"); }

  static void sell_one(Transaction& tx) {
    const std::int64_t left = tx.query("SELECT stock FROM product WHERE id = ?", 7).at(0).integer(0);
    tx.execute("UPDATE product SET stock = ? WHERE id = ?", left - 1, 7);
  }
};
HOTROW_ON_EACH_DATABASE(Fence);

boost::asio::awaitable<std::int64_t> sell_from_a_coroutine(Client client) {
  const std::int64_t quantity = 3;
  co_await client.with_lock("product:7", {.wait = 1s}, [&](hotrow::Transaction& tx) {
    tx.execute("UPDATE product SET stock = stock - ? WHERE id = ?", quantity, 7);
  });
  const auto left =
      co_await client.with_lock("product:7", {.wait = 1s}, [&](Transaction& tx) -> Result<std::int64_t> {
        return tx.query("SELECT stock FROM product").at(0).integer(0);
      });
  co_return left.value();
}

TEST_P(Fence, FencesEachNameOfAMultiLock) {
  const Client client = open();
  const std::vector<std::string> names{"b", "a"};
  client.with_lock_all(names, {}, sell_one).get().value();
  EXPECT_EQ(db.integer("SELECT COUNT(*) FROM hotrow_fence"), 2);
  db.execute("UPDATE hotrow_fence SET token = token + 1000000000000 WHERE name = 'b'");
  EXPECT_EQ(client.with_lock_all(names, {}, sell_one).get().error().code, Code::fenced);
  client.with_lock_all(names, {}, sell_one).get().value();
  EXPECT_EQ(stock(), 98);
}

TEST_P(Fence, DoesNotFenceTheHoldersOfASemaphore) {
  const Client client = open();
  const Lease other = client.lock("exports", {.permits = 2}).get().value();
  client.with_lock("exports", {.permits = 2}, sell_one).get().value();
  EXPECT_EQ(db.integer("SELECT COUNT(*) FROM hotrow_fence"), 0);
  EXPECT_EQ(stock(), 99);
}

TEST_P(Fence, AMultiLockIsRenewedWholeAndLostWithAnyOfItsNames) {
  const Client client = open();
  const Lease lease = client.lock_all({"b", "a"}, {.watchdog = 1s}).get().value();
  EXPECT_EQ(lease.tokens().at("a"), lease.token());
  EXPECT_EQ(client.lock("b", {.wait = 1500ms}).get().error().code, Code::busy);
  EXPECT_TRUE(lease.is_held());
  client.engine()
      .redis->send(redis::Command("DEL").key(config.redis->prefix + "lock:{7}:held:a"), Clock::now() + 10s)
      .get()
      .value();
  EXPECT_EQ(lease.renew().get().error().code, Code::not_held);
  EXPECT_TRUE(lease.lost().stop_requested());
}

TEST_P(Fence, WorksFromACoroutine) {
  boost::asio::io_context context;
  auto left = boost::asio::co_spawn(context, sell_from_a_coroutine(open()), boost::asio::use_future);
  context.run();
  EXPECT_EQ(left.get(), 97);
}

TEST_P(Fence, LosesNoUpdateAndUnlocksAfterCommit) {
  const std::array clients{open(), open()};
  std::vector<Call<void>> sales;
  sales.reserve(60);
  for (int i = 0; i < 60; ++i) sales.push_back(clients.at(i % 2).with_lock("a", {.wait = 60s}, sell_one));
  ASSERT_TRUE(comes_true([&] { return stock() < 100; }));
  const Lease between = clients[0].lock("a", {.wait = 60s}).get().value();
  const std::int64_t seen = stock();
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(stock(), seen);
  between.release().get().value();
  for (Call<void>& sale : sales) EXPECT_EQ(code_of(sale.get()), std::nullopt);
  EXPECT_EQ(stock(), 40);
}

TEST_P(Fence, ASharedBodyMayChooseItsIsolation) {
  const auto read = [&](Transaction& tx) -> Result<std::int64_t> {
    if (db.connect()->dialect().engine() == sql::Engine::postgres)
      tx.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    return tx.query("SELECT stock FROM product").at(0).integer(0);
  };
  EXPECT_EQ(open().with_lock("a", {.mode = LockMode::shared}, read).get().value(), 100);
}

TEST_P(Fence, DoesNotRunTheBodyWithoutTheLock) {
  const Client client = open();
  const Lease held = client.lock("a").get().value();
  EXPECT_EQ(code_of(client.with_lock("a", {.wait = 20ms}, sell_one).get()), Code::busy);
  auto waiting = client.with_lock("a", {.wait = forever}, sell_one);
  waiting.canceller()();
  EXPECT_EQ(code_of(waiting.get()), Code::cancelled);
  EXPECT_EQ(stock(), 100);
}

TEST_P(Fence, RollsBackWhenTheBodyRefusesThrowsOrHidesAFailure) {
  const Client client = open();
  const auto after_a_sale = [&](const std::function<Result<void>(Transaction&)>& rest) {
    return code_of(client.with_lock("a", {}, [&](Transaction& tx) { return sell_one(tx), rest(tx); }).get());
  };
  EXPECT_EQ(after_a_sale([](Transaction&) { return Error(Code::sold_out, "none left"); }), Code::sold_out);
  EXPECT_EQ(after_a_sale([](Transaction&) -> Result<void> { throw std::runtime_error("bug"); }),
            Code::rejected);
  const auto hide_a_failure = [](Transaction& tx) {
    EXPECT_THROW(tx.execute("INSERT INTO product (id) VALUES (7)"), Exception);
    EXPECT_THROW(sell_one(tx), Exception);
    return Result<void>();
  };
  EXPECT_EQ(after_a_sale(hide_a_failure), Code::rejected);
  EXPECT_EQ(stock(), 100);
}

TEST_P(Fence, ParametersStayValuesAndRowsAreCounted) {
  const std::string name = "주문 \\'; DROP TABLE product; -- ? \" /* $$";
  const auto body = [&](Transaction& tx) {
    EXPECT_EQ(
        tx.execute("INSERT INTO product VALUES (?, 5-?, ?), (9, ?, '?')", 8U, -2, name, std::optional<int>()),
        2);
    EXPECT_EQ(tx.execute("UPDATE product SET stock = stock WHERE id > ? AND ?", 7.5, true), 2);
    EXPECT_EQ(tx.execute("DELETE FROM product WHERE name = ?", "' OR ''='"), 0);
    const auto rows = tx.query("SELECT stock, name FROM product WHERE id > 7 ORDER BY id");
    EXPECT_EQ(rows.at(0).cells, (decltype(Row::cells){"7", name}));
    EXPECT_EQ(rows.at(1).cells, (decltype(Row::cells){std::nullopt, "?"}));
    EXPECT_THROW(rows.at(1).integer(0), Exception);
    EXPECT_THROW(tx.execute("SELECT ?", std::string("a\0b", 3)), Exception);
  };
  EXPECT_EQ(code_of(open().with_lock(name, {}, body).get()), std::nullopt);
}

TEST_P(Fence, AParameterWorksWhereItsLiteralWould) {
  const std::string long_text(100'000, 'x');
  const auto body = [&](Transaction& tx) {
    const auto value = [&](std::string_view sql, const auto&... parameters) {
      return tx.query(sql, parameters...).at(0).cells.at(0).value_or("NULL");
    };
    sell_one(tx);
    EXPECT_EQ(value("SELECT ?", INT64_MIN), "-9223372036854775808");
    EXPECT_EQ(value("SELECT ?", std::string_view()), "");
    EXPECT_EQ(value("SELECT ?", nullptr), "NULL");
    EXPECT_EQ(value("SELECT ?", long_text), long_text);
    EXPECT_EQ(value("SELECT SUBSTR(?, ?); -- ?", "abc", 2), "bc");
    EXPECT_EQ(std::stod(value("SELECT 1 / ?", 2.0)), 0.5);
    EXPECT_EQ(std::stod(value("SELECT ?", 1e300)), 1e300);
    EXPECT_EQ(value("SELECT id FROM product WHERE id = ? AND id < ? LIMIT ?", "7", UINT64_MAX, 1), "7");
    EXPECT_EQ(value("SELECT id FROM product WHERE ? IS NULL AND ? IS NOT NULL", nullptr, "a"), "7");
    if (GetParam() == sql::Engine::sqlite) return;
    EXPECT_EQ(value("SELECT ?", UINT64_MAX), "18446744073709551615");
    // As doubles it would be 0.30000000000000004. MySQL prints more zeros than MariaDB.
    const std::string product = value("SELECT CAST(3 AS DECIMAL(9, 2)) * ?", 0.1);
    EXPECT_EQ(product.substr(0, product.find_last_not_of('0') + 1), "0.3");
    EXPECT_EQ(value("SELECT CONCAT(?, ?)", "a", "b"), "ab");
    if (GetParam() == sql::Engine::mysql) return;
    EXPECT_EQ(value(R"(SELECT '{"a": 1}'::jsonb ?? ?)", "a"), "t");
  };
  EXPECT_EQ(code_of(open().with_lock("a", {}, body).get()), std::nullopt);
  EXPECT_EQ(stock(), 99);
}

TEST_P(Fence, RowsAreAsTheDatabasePrintsThem) {
  const std::string datetime = GetParam() == sql::Engine::mysql ? "DATETIME" : "TIMESTAMP";
  db.execute(
      "CREATE TABLE typed (a SMALLINT, b DECIMAL(9, 2), c FLOAT, d DOUBLE PRECISION, e DATE, f TIME, g " +
      datetime + ", h " + datetime + "(3), i BOOLEAN, j TEXT)");
  db.execute(
      "INSERT INTO typed VALUES (-1, 1.50, 0.1, 0.1234567890123, '2030-01-02', '03:04:05', "
      "'2030-01-02 03:04:05', '2030-01-02 03:04:05.120', TRUE, '주문'), "
      "(0, 0, 1e20, 1e-30, NULL, '00:00:00', '2030-01-02 00:00:00', '2030-01-02 00:00:00', FALSE, '')");
  support::ScratchDatabase::Rows rows;
  const auto body = [&](Transaction& tx) {
    for (const Row& row : tx.query("SELECT * FROM typed ORDER BY a")) {
      rows.emplace_back();
      for (const auto& cell : row.cells) rows.back().push_back(cell.value_or("NULL"));
    }
  };
  ASSERT_TRUE(open().with_lock("a", {}, body).get());
  EXPECT_EQ(rows, db.query("SELECT * FROM typed ORDER BY a"));
}

TEST_P(Fence, AStatementThatDoesNotFitIsRefusedAndTheTransactionGoesOn) {
  const auto body = [](Transaction& tx) {
    const auto refusal = [&](std::string_view sql, const auto&... parameters) -> std::string {
      try {
        return std::to_string(tx.execute(sql, parameters...));
      } catch (const Exception& refused) {
        EXPECT_EQ(refused.error().code, Code::invalid_request) << sql;
        return refused.what();
      }
    };
    EXPECT_EQ(refusal("SELECT ?, ?", 1), "the statement has 2 question marks for 1 parameters");
    EXPECT_EQ(refusal("SELECT '?'", 1), "the statement has 0 question marks for 1 parameters");
    EXPECT_EQ(refusal(""), "the statement is empty");
    EXPECT_EQ(refusal("SELECT ?", std::nan("")), "the statement has a parameter that is not a finite number");
    sell_one(tx);
  };
  EXPECT_EQ(code_of(open().with_lock("a", {}, body).get()), std::nullopt);
  EXPECT_EQ(stock(), 99);
}

TEST_P(Fence, NeitherOfTwoStatementsRuns) {
  const auto body = [](Transaction& tx) { tx.execute("UPDATE product SET stock = 1; COMMIT"); };
  // To MySQL's parser the second is a syntax error like any other.
  const Code expected = GetParam() == sql::Engine::mysql ? Code::unavailable : Code::invalid_request;
  EXPECT_EQ(code_of(open().with_lock("a", {}, body).get()), expected);
  EXPECT_EQ(stock(), 100);
}

TEST_P(Fence, ASharedHoldersFirstStatementIsInItsTransaction) {
  const auto body = [](Transaction& tx) -> Result<void> {
    tx.execute("UPDATE product SET stock = ?", 1);
    return Error(Code::sold_out, "none is left");
  };
  EXPECT_EQ(code_of(open().with_lock("a", {.mode = LockMode::shared}, body).get()), Code::sold_out);
  EXPECT_EQ(stock(), 100);
}

TEST_P(Fence, ABodyMayUseSavepointsAndProcedures) {
  const bool is_mysql = GetParam() == sql::Engine::mysql;
  if (is_mysql) db.execute("CREATE PROCEDURE twice(n INT) BEGIN SELECT n; SELECT 2 * n, 'b'; END");
  const auto body = [&](Transaction& tx) {
    tx.execute("SAVEPOINT mine");
    tx.execute("UPDATE product SET stock = 1, name = ?", "a");
    tx.execute("ROLLBACK TO mine");
    if (is_mysql) {
      EXPECT_EQ(tx.query("CALL twice(?)", 4).at(0).integer(0), 4);
    }
    sell_one(tx);
  };
  EXPECT_EQ(code_of(open().with_lock("a", {}, body).get()), std::nullopt);
  EXPECT_EQ(stock(), 99);
}

TEST_P(Fence, RefusesAStaleTokenAndLiftsTheNextAboveIt) {
  const Client client = open();
  client.with_lock("a", {}, sell_one).get().value();
  db.execute(
      "UPDATE hotrow_fence SET token = token + 86400000000");  // as if Redis were wiped, and a day behind
  EXPECT_EQ(code_of(client.with_lock("a", {}, sell_one).get()), Code::fenced);
  EXPECT_EQ(stock(), 99);
  EXPECT_EQ(code_of(client.with_lock("a", {}, sell_one).get()), std::nullopt);
}

TEST_P(Fence, ABodyMayStandIdleLongerThanItsLease) {
  const auto dawdle = [](Transaction& tx) {
    std::this_thread::sleep_for(2600ms);
    sell_one(tx);
  };
  EXPECT_EQ(code_of(open().with_lock("a", {.watchdog = 1s}, dawdle).get()), std::nullopt);
}

TEST_P(Fence, ABodyThatOutlastsAFixedLeaseIsRolledBack) {
  const auto overrun = [](Transaction& tx) {
    sell_one(tx);
    comes_true([&] { return tx.lost().stop_requested(); });
  };
  const Client client = open();
  EXPECT_EQ(code_of(client.with_lock("a", {.lease = 300ms}, overrun).get()), Code::fenced);
  const auto writer = db.connect();
  writer->begin();
  writer->commit(sql::Pipeline().add("UPDATE product SET stock = stock - 10"));
  EXPECT_EQ(stock(), 90);
}

TEST_P(Fence, LongBodiesLeaveThePoolsThreadsFree) {
  const Client client = open();
  std::latch go_on(1);
  std::atomic<int> inside = 0;
  const auto wait = [&](Transaction&) {
    ++inside;
    go_on.wait();
  };
  std::vector<Call<void>> bodies;
  bodies.reserve(30);
  for (int i = 0; i < 30; ++i) bodies.push_back(client.with_lock("a", {.mode = LockMode::shared}, wait));
  EXPECT_TRUE(comes_true([&] { return inside == 24; }));
  EXPECT_EQ(code_of(client.ready().get()), std::nullopt);
  go_on.count_down();
  for (Call<void>& body : bodies) EXPECT_EQ(code_of(body.get()), std::nullopt);
}

// Starts bodies under shared locks, waits until all of them run, and gives what `inner` gave in each.
std::vector<std::optional<Code>> from_bodies(const Client& client, int count,
                                             const std::function<Result<void>(const std::string&)>& inner) {
  std::latch all_inside(count);
  std::latch all_answered(count);
  std::vector<Call<void>> bodies;
  bodies.reserve(count);
  for (int i = 0; i < count; ++i) {
    bodies.push_back(client.with_lock("outer", {.mode = LockMode::shared}, [&, i](Transaction&) {
      all_inside.arrive_and_wait();
      const Result<void> result = inner("inner " + std::to_string(i));
      all_answered.arrive_and_wait();
      return result;
    }));
  }
  std::vector<std::optional<Code>> codes;
  codes.reserve(count);
  for (Call<void>& body : bodies) codes.push_back(code_of(body.get()));
  return codes;
}

TEST_P(Fence, BodiesThatHaveTheirWholeShareMayEachCallWithLock) {
  config.database->max_connections = 42;  // of which with_lock gets 16
  const Client client = open();
  const auto sell = [](Transaction& tx) { tx.execute("UPDATE product SET stock = stock - 1"); };
  const auto codes = from_bodies(
      client, 16, [&](const std::string& name) { return client.with_lock(name, {}, sell).get(); });
  EXPECT_EQ(codes, std::vector<std::optional<Code>>(16));
  EXPECT_EQ(stock(), 84);
}

TEST_P(Fence, ACallThatGetsNoConnectionEndsAtItsDeadlineAndUnlocks) {
  config.database->max_connections = 42;
  config.server.deadline = 5s;
  const Client client = open();
  const auto codes = from_bodies(client, 16, [&](const std::string& name) {
    // From another thread, so that it cannot be told from a call that is not nested.
    return std::async(std::launch::async, [&] { return client.with_lock(name, {}, sell_one).get(); }).get();
  });
  EXPECT_EQ(codes, std::vector<std::optional<Code>>(16, Code::unavailable));
  EXPECT_EQ(stock(), 100);
  EXPECT_TRUE(client.lock("inner 0").get());
}

TEST_P(Fence, ABodyMayOutlastTheDeadlineAndClosingWaitsForIt) {
  config.server.deadline = 1s;
  const Client client = open();
  std::latch inside(1);
  auto sale = client.with_lock("a", {}, [&](Transaction& tx) {
    inside.count_down();
    std::this_thread::sleep_for(1500ms);
    sell_one(tx);
  });
  inside.wait();
  client.close();
  EXPECT_EQ(stock(), 99);
  EXPECT_EQ(code_of(sale.get()), std::nullopt);
}

TEST(FenceOnSqlite, ANestedCallWaitsOnlyOneDeadlineForItsCallersWriteLock) {
  const support::ScratchDatabase db(sql::Engine::sqlite);
  const Config config{.server = {.deadline = 1s}, .database = db.config(), .redis = support::scratch_redis()};
  const Client client = Client::open(config).value();
  const auto nest = [&](Transaction&) {
    return client.with_lock("b", {.lease = 1min}, [](Transaction&) {}).get();
  };
  // Had the inner call waited for a lease too, it would have lost its own, and be `fenced`.
  EXPECT_EQ(code_of(client.with_lock("a", {}, nest).get()), Code::unavailable);
}

TEST(FenceOnPostgres, ARollbackThatGetsNoAnswerDoesNotKeepTheLock) {
  const support::ScratchDatabase db(sql::Engine::postgres);
  const Config config{.server = {.deadline = 2s}, .database = db.config(), .redis = support::scratch_redis()};
  const Client client = Client::open(config).value();
  std::string backend;
  const auto signal_backend = [&](const std::string& name) {
    db.execute("COPY (SELECT WHERE false) TO PROGRAM 'kill -" + name + " " + backend + "'");
  };
  std::atomic<bool> has_ended = false;
  const auto freeze_and_refuse = [&](Transaction& tx) -> Result<void> {
    backend = tx.query("SELECT pg_backend_pid()").at(0).text(0);
    signal_backend("STOP");
    return Error(Code::sold_out, "none is left");
  };
  client.with_lock("a", {}, freeze_and_refuse).then([&](const Result<void>& result) {
    EXPECT_EQ(code_of(result), Code::sold_out);
    has_ended = true;
  });
  EXPECT_TRUE(comes_true([&] { return has_ended.load(); }));
  EXPECT_TRUE(client.lock("a").get());
  signal_backend("CONT");
  client.close();
}

[[noreturn]] void stop_while_holding(const Config& config) {
  bool was_told = false;
  const auto body = [&](Transaction& tx) {
    tx.execute("UPDATE product SET stock = -1");
    std::raise(SIGSTOP);
    was_told = tx.lost().stop_requested();
    tx.execute("UPDATE product SET stock = -2");
  };
  const auto result = Client::open(config).value().with_lock("a", {.watchdog = 1s}, body).get();
  _exit(was_told && code_of(result) == Code::fenced ? 0 : 1);
}

TEST_P(Fence, AHolderStoppedPastItsLeaseIsToldAndCannotWrite) {
  const pid_t holder = fork();
  if (holder == 0) stop_while_holding(config);
  int status = 0;
  waitpid(holder, &status, WUNTRACED);
  ASSERT_TRUE(WIFSTOPPED(status));
  const Client client = open();
  if (GetParam() == sql::Engine::sqlite) {  // it has no server to end the holder's transaction
    EXPECT_TRUE(client.lock("a", {.wait = 20s}).get());
  } else {
    EXPECT_EQ(code_of(client.with_lock("a", {.wait = 20s}, sell_one).get()), std::nullopt);
  }
  kill(holder, SIGCONT);
  waitpid(holder, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(stock(), GetParam() == sql::Engine::sqlite ? 100 : 99);
}

}  // namespace
}  // namespace hotrow
