#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {

// A connection as a careful application has it: through the server's own driver, with nothing of hotrow's in
// between, at READ COMMITTED, and with each statement prepared on the server once.
class PreparedConnection {
 public:
  using Parameter = std::variant<std::string_view, std::int64_t>;
  using Integers = std::vector<std::int64_t>;

  static std::unique_ptr<PreparedConnection> open(const support::ScratchDatabase& database);
  virtual ~PreparedConnection() = default;

  // One round trip, with a parameter for each `?`. Gives the column of a query that selects one integer.
  // Throws on failure.
  Integers run(std::string_view statement, std::initializer_list<Parameter> parameters = {}) {
    return execute(statement, parameters);
  }

 private:
  virtual Integers execute(std::string_view statement, std::initializer_list<Parameter> parameters) = 0;
};

// One request, written by hand.
using ByHand = std::function<void(PreparedConnection&)>;

std::vector<std::unique_ptr<PreparedConnection>> open_pool(const support::ScratchDatabase& database,
                                                           int size);

}  // namespace hotrow::bench
