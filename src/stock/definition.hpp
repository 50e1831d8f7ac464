// Which changes of a pool's settings give its stored state another meaning. This rule is pure.
#pragma once

#include "sql/definition.hpp"

namespace hotrow::stock {

struct Affected {
  bool operator==(const Affected&) const = default;

  bool holds = false;       // ending one would change other rows or columns than taking it did
  bool sales = false;       // the same for releasing a confirmed reservation
  bool allowances = false;  // they would count for other rows
};

// What would be affected, if the pool has any.
Affected affected_between(const sql::Definition& before, const sql::Definition& after);

}  // namespace hotrow::stock
