#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/alarm.hpp"
#include "base/loop.hpp"

namespace hotrow {

// A batch may run on past the deadline of its oldest requests, for the sake of the newer ones. While this
// lives, each request of the batch that is late is answered with `error`. A promise keeps its first result,
// so the batch's own answer to such a request is ignored. For the loop only.
template <class Request>
class DeadlineGuard {
 public:
  // `requests` must outlive it.
  DeadlineGuard(Loop& loop, const std::vector<Request>& requests, Error error)
      : requests_(requests), error_(std::move(error)), alarm_(loop, [this] { answer_late(); }) {
    if (!requests.empty())
      alarm_.ring_by(std::ranges::min_element(requests, {}, &Request::deadline)->deadline + grace);
  }

 private:
  // A batch that gives up at the deadline itself knows better what went wrong, so its answer comes first.
  static constexpr Duration grace{100};

  void answer_late() {
    const auto now = Clock::now();
    for (const Request& request : requests_) {
      if (request.deadline <= now) {
        request.promise.settle(error_);
      } else {
        alarm_.ring_by(request.deadline + grace);
      }
    }
  }

  const std::vector<Request>& requests_;
  const Error error_;
  Alarm alarm_;
};

}  // namespace hotrow
