#pragma once

#include <algorithm>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/deadline_guard.hpp"
#include "counter/rejection.hpp"

namespace hotrow::counter {

// Answers a batch of reads, each by its deadline, on the loop. `find(part, deadline)` gives a Call with what
// some of them need, from which a Request's answer() takes its own. A key or a user that the database
// rejects, such as a value that is not in an enum, fails only its own request.
template <class Request, class Find>
Call<void> answer_reads(Context context, std::vector<Request> requests, Find find) {
  context.loop.assert_current();
  refuse_late(requests);
  if (requests.empty()) co_return done;
  const Deadline batch_deadline = batch_deadline_of(requests, context.timeout);
  const DeadlineGuard guard(context.loop, requests,
                            Error(Code::unavailable, "a store did not answer in time"));
  Bisection<Request> parts(requests);
  while (const auto part = parts.next()) {
    const Deadline latest = std::ranges::max_element(*part, {}, &Request::deadline)->deadline;
    const bool is_retry = part->size() < requests.size();
    const Deadline deadline = is_retry ? std::max(batch_deadline, latest) : batch_deadline;
    const auto found = co_await find(*part, deadline);
    if (!found && found.error().code == Code::rejected && parts.split()) continue;
    for (const Request& request : *part) {
      if (found) {
        request.promise.settle(request.answer(*found));
      } else {
        request.promise.settle(found.error());
      }
    }
  }
  co_return done;
}

}  // namespace hotrow::counter
