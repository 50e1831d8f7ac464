#include "tests/cpp/support/each_database.hpp"

namespace hotrow::support {
namespace {

class Scratch : public EachDatabase {};
HOTROW_ON_EACH_DATABASE(Scratch);

TEST_P(Scratch, DatabasesShareNothing) {
  const ScratchDatabase other(GetParam());
  db.execute("CREATE TABLE t (id INT, name TEXT)");
  other.execute("CREATE TABLE t (id INT, name TEXT)");
  db.connect()->run("INSERT INTO t VALUES (7, NULL)");

  EXPECT_EQ(db.query("SELECT id, name FROM t"), (ScratchDatabase::Rows{{"7", "NULL"}}));
  EXPECT_EQ(other.integer("SELECT COUNT(*) FROM t"), 0);
}

}  // namespace
}  // namespace hotrow::support
