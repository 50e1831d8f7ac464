// What intake asks of a pool for a message. These rules are pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hotrow/config.hpp"
#include "stock/request.hpp"

namespace hotrow::kafka {

struct Position {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
};

// One message on its way to a verdict: first a reserve, and if that is refused, a request to remember so.
// Between the two, another instance may give the order either verdict. Then the second does nothing.
class Inbound {
 public:
  // `value` is none for a null message.
  Inbound(const StockConfig& pool, const KeyShape& shape, Position position,
          std::optional<std::string_view> value);

  Position position() const { return position_; }
  // What to submit. Once that succeeds, the order has its verdict.
  const stock::Request& request() const { return refusal_ ? *refusal_ : order_; }
  Weight weight() const { return order_.weight(); }

  // Takes the request's error. Returns true if there is a new request, and false if the same one is to be
  // tried again later.
  bool advance(const Error& error);

 private:
  void read(const StockConfig& pool, const KeyShape& shape, std::optional<std::string_view> value);
  void refuse(Error reason);
  void refuse_under_another_id();
  std::string describe_refusal() const;

  Position position_;
  stock::Request order_;
  std::optional<Error> reason_;
  std::optional<stock::Request> refusal_;
};

}  // namespace hotrow::kafka
