#pragma once

#include <functional>
#include <vector>

#include "stock/request.hpp"

namespace hotrow::stock {

// A column of a pool's `any.by`.
struct FilterColumn {
  std::string name;
  KeyShape shape;
};

// What a pool asks of a request that has a line in it.
struct LineRules {
  const KeyShape* shape = nullptr;
  bool needs_user = false;
  const std::vector<FilterColumn>* filter_columns = nullptr;  // null without `any`
  std::string_view restock_refusal;  // why it takes no restock and no adjustment, if it does not
};

// Gives the rules of the pool with this name, or the refusal of the name.
using FindPool = std::function<Result<LineRules>(const std::string& name)>;

// Validates a request and its `items` against the limits, and puts it in its normal form: each line with its
// pool and a canonical key, lines of one key summed, and data without white space. The lines of an adjustment
// stay as many as its items.
Result<Request> validate(Request request, std::vector<Line> items, const FindPool& find_pool);

}  // namespace hotrow::stock
