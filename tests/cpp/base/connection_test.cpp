#include "sql/connection.hpp"

#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "sql/database.hpp"
#include "tests/cpp/support/each_database.hpp"
#include "tests/cpp/support/waiting.hpp"

namespace hotrow {
namespace {

class CutConnection : public support::EachDatabase {
 protected:
  CutConnection() {
    db.execute("CREATE TABLE sale (id INT)");
    connection->begin();
    connection->run("INSERT INTO sale VALUES (1)");
    connection->interrupt();
  }

  const std::unique_ptr<sql::Connection> connection = db.connect();
};
HOTROW_ON_EACH_DATABASE(CutConnection);

TEST_P(CutConnection, DoesNotPassForAnEmptyAnswer) {
  EXPECT_THROW(connection->run("SELECT id FROM sale"), sql::Failure);
}

TEST_P(CutConnection, DoesNotPassForACommit) {
  EXPECT_THROW(connection->commit(), sql::Failure);
  EXPECT_EQ(db.integer("SELECT COUNT(*) FROM sale"), 0);
}

TEST(ConnectionPool, ClosesACutConnectionAndSoFreesItsLocks) {
  const support::ScratchDatabase db(sql::Engine::sqlite);
  db.execute("CREATE TABLE sale (id INT)");
  const Client client = Client::open({.database = db.config()}).value();
  const auto cut_short = [](sql::Connection& connection) {
    connection.begin();
    connection.run("INSERT INTO sale VALUES (1)");
    connection.interrupt();
    connection.commit();
    return done;
  };
  ASSERT_FALSE(client.engine().database->run(Deadline::max(), cut_short).get());

  const auto writer = db.connect();
  writer->begin({.lock_wait = std::chrono::seconds(3)});  // less than an idle connection is kept
  EXPECT_NO_THROW(writer->commit());
}

TEST(ConnectionPool, KeepsWhatLongWorkLeavesInASessionFromOtherWork) {
  const support::ScratchDatabase db(sql::Engine::sqlite);
  const Client client = Client::open({.database = db.config()}).value();
  const auto succeeds = [&](const std::string& statement, const sql::Workload& workload) {
    const auto work = [&](sql::Connection& connection) { return connection.run(statement), done; };
    return client.engine().database->run(Deadline::max(), work, workload).get().has_value();
  };
  ASSERT_TRUE(succeeds("CREATE TEMPORARY TABLE mine (id INT)", {sql::WorkKind::long_work, "locks/0"}));
  EXPECT_TRUE(succeeds("SELECT id FROM mine", {sql::WorkKind::long_work, "locks/1"}));
  EXPECT_FALSE(succeeds("SELECT id FROM mine", {sql::WorkKind::long_work, "jobs/a"}));
  EXPECT_FALSE(succeeds("SELECT id FROM mine", {}));
}

TEST(ConnectionPool, ClosesAnIdleConnectionRatherThanPassItsLimit) {
  const support::ScratchDatabase db(sql::Engine::postgres);
  DatabaseConfig config = db.config();
  config.max_connections = 8;
  const Client client = Client::open({.database = config}).value();
  const auto nothing = [](sql::Connection&) { return done; };
  for (char feature = 'a'; feature <= 'p'; ++feature) {
    const sql::Workload workload{sql::WorkKind::long_work, {&feature, 1}};
    ASSERT_TRUE(client.engine().database->run(Deadline::max(), nothing, workload).get());
  }
  // The server lists a closed session for a moment longer. Idle ones would last for seconds.
  const std::string sessions =
      "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() "
      "AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
  const auto give_up = Clock::now() + std::chrono::seconds(2);
  ASSERT_TRUE(comes_true([&] { return db.integer(sessions) <= 8 || Clock::now() > give_up; }));
  EXPECT_LE(db.integer(sessions), 8);
}

}  // namespace
}  // namespace hotrow
