#pragma once

#include <string>

#include "tests/cpp/support/each_database.hpp"

namespace hotrow::support {

// For tests of one plain pool, which needs no Redis.
class WithProducts : public EachDatabase {
 protected:
  // The pool "products", on a table `product` whose row 7 has `units`.
  void stock_up(int units) {
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)");
    db.execute("INSERT INTO product VALUES (7, " + std::to_string(units) + ")");
    StockConfig& products = config.stock["products"];
    products.table = "product";
    products.key = {"id"};
    products.remaining = "stock";
    config.redis.reset();
  }
};

}  // namespace hotrow::support
