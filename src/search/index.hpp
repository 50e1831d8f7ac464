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

  // Finds the revision of each key's document. A key that cannot be an id is not sent, and is among `others`.
  Call<Lookup> look_up(std::vector<RowKey> keys, Deadline deadline);
  // As read_source_fault().
  Call<std::optional<std::string>> source_fault(Deadline deadline);
  // `lookup` has found every key of `counts`. Nothing is written to an index that has a source_fault(), which
  // is asked each time, since the index may have been replaced.
  Call<RowResults> update(Counts counts, Lookup lookup, Deadline deadline);
  // Ends the request that is under way, as `cancelled`.
  void abandon() const { cancel_(); }

 private:
  Call<net::HttpResponse> send(std::string_view api, net::HttpRequest request, Deadline deadline);

  net::HttpClient client_;
  net::Endpoint endpoint_;
  std::string field_;
  std::function<void()> cancel_ = [] {};
};

}  // namespace hotrow::search
