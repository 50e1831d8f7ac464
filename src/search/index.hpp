#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hotrow/config.hpp"
#include "search/protocol.hpp"

namespace hotrow::search {

// The requests to one index. For the loop's thread, and one at a time.
class Index {
 public:
  // `config` has been validated.
  Index(Loop& loop, const CounterConfig::Search& config);

  Call<Lookup> look_up(std::vector<RowKey> keys, Deadline deadline);
  // `lookup` has found every key of `counts`.
  Call<Verdicts> update(Counts counts, Lookup lookup, Deadline deadline);
  // Ends the request that is under way, as `cancelled`.
  void abandon() const { cancel_(); }

 private:
  Call<net::HttpResponse> post(std::string_view api, std::string content_type, std::string body,
                               Deadline deadline);

  net::HttpClient client_;
  net::Endpoint endpoint_;
  std::string field_;
  std::function<void()> cancel_ = [] {};
};

}  // namespace hotrow::search
