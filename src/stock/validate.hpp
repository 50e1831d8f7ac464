#pragma once

#include <vector>

#include "stock/request.hpp"

namespace hotrow::stock {

// Holds a request and its `items` against the limits, and puts it in its normal form: keys canonical, lines
// of one key summed, and data without white space.
Result<Request> validate(Request request, std::vector<Line> items, const KeyShape& shape, bool needs_user);

}  // namespace hotrow::stock
