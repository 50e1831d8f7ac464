#include "sql/connection.hpp"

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

}  // namespace
}  // namespace hotrow
