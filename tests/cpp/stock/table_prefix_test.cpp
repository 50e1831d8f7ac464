#include "hotrow/hotrow.hpp"
#include "tests/cpp/support/products.hpp"

namespace hotrow {
namespace {

class TablePrefix : public support::WithProducts {
 protected:
  void SetUp() override { stock_up(100); }

  Result<Client> open(std::string prefix) {
    config.database->table_prefix = std::move(prefix);
    return Client::open(config);
  }
};
HOTROW_ON_EACH_DATABASE(TablePrefix);

TEST_P(TablePrefix, KeepsTwoClientsApart) {
  for (const std::string prefix : {"one_", "two_"}) {
    const Pool products = open(prefix).value().pool("products").value();
    EXPECT_FALSE(products.reserve(Order("same").item(7)).get().value().replayed);
    EXPECT_EQ(db.integer("SELECT COUNT(*) FROM " + prefix + "reservation"), 1);
    EXPECT_EQ(db.integer("SELECT last_id FROM " + prefix + "source"), 1);
  }
  EXPECT_EQ(db.integer("SELECT stock FROM product"), 98);
  EXPECT_THROW(db.execute("SELECT 1 FROM hotrow_schema"), sql::Failure);
}

TEST_P(TablePrefix, MustBeAPlainName) {
  for (const char* prefix : {"", "one", "1_", "_", "One_", "a; b_", "abcdefghijklmnopqrstuvwxyz0123456_"})
    EXPECT_EQ(open(prefix).error().code, Code::invalid_config) << prefix;
}

}  // namespace
}  // namespace hotrow
