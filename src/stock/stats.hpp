#pragma once

#include "base/context.hpp"
#include "feature/stats.hpp"

namespace hotrow::stock {

class Service;

// Adds the reads of a pool's holds and rows. They are apart, so that the holds are still counted while the
// user's table is locked. `service` must outlive the request.
void add_pool_reads(const Context& context, const Service& service, StatsRequest& request);

}  // namespace hotrow::stock
