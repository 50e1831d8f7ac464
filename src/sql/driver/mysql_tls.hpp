#pragma once

#include <mysql.h>

#include "sql/driver/driver.hpp"

namespace hotrow::sql {

// Call it once, before the first connection.
void init_mysql_tls();

// Sets the TLS options of `address` on a handle. It must live, on the same thread, until the handle has
// connected or failed to.
class MysqlTls {
 public:
  MysqlTls(MYSQL* mysql, const Address& address);
  MysqlTls(const MysqlTls&) = delete;
  MysqlTls& operator=(const MysqlTls&) = delete;
  ~MysqlTls();
};

}  // namespace hotrow::sql
