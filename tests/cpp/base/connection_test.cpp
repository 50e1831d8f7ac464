#include "sql/connection.hpp"

#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "sql/database.hpp"
#include "tests/cpp/support/each_database.hpp"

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

}  // namespace
}  // namespace hotrow
