#pragma once

#include "sql/connection.hpp"

namespace hotrow::sql {

// Whether without_waiting() has its effect, which it has everywhere but on MySQL. It may take a round trip.
inline bool can_write_without_waiting(Connection& connection) {
  bool can = connection.dialect().engine() != Engine::mysql;
  if (!can) connection.run("SELECT /*M! 1 + */ 0", [&](Row row) { can = row.truth(0); });
  return can;
}

}  // namespace hotrow::sql
