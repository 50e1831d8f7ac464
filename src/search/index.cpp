#include "search/index.hpp"

#include <algorithm>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace hotrow::search {
namespace {

constexpr std::size_t answer_bytes = 8U << 20;

}  // namespace

Index::Index(Loop& loop, const CounterConfig::Search& config)
    : client_(loop),
      endpoint_(net::parse_endpoint(Setting("search"), "url", config.url, config.headers)),
      field_(config.field) {
  if (!endpoint_.path.ends_with('/')) endpoint_.path += '/';
  endpoint_.path += boost::urls::encode(config.index, boost::urls::unreserved_chars) + '/';
}

Call<Lookup> Index::look_up(std::vector<RowKey> keys, Deadline deadline) {
  std::vector<RowKey> ids;
  std::ranges::copy_if(keys, std::back_inserter(ids), can_be_id);
  Lookup lookup;
  if (!ids.empty()) {
    auto call = send("_mget", {.body = lookup_body(ids)}, deadline);
    lookup = read_lookup((co_await std::move(call)).value(), ids).value();
  }
  for (const RowKey& key : keys) {
    if (!can_be_id(key)) lookup.others[key] = {.kind = RowResult::Kind::missing};
  }
  co_return lookup;
}

Call<std::optional<std::string>> Index::source_fault(Deadline deadline) {
  auto call = send("_mapping", {.method = "GET"}, deadline);
  co_return read_source_fault((co_await std::move(call)).value(), field_);
}

Call<RowResults> Index::update(Counts counts, Lookup lookup, Deadline deadline) {
  for (const auto& [key, count] : counts) HOTROW_ASSERT(lookup.found.contains(key));
  if (counts.empty()) co_return RowResults();
  const std::optional<std::string> fault = (co_await source_fault(deadline)).value();
  if (fault) co_return Error(Code::unavailable, *fault);
  auto call =
      send("_bulk", {.content_type = "application/x-ndjson", .body = update_body(field_, counts, lookup)},
           deadline);
  co_return read_update((co_await std::move(call)).value(), counts);
}

Call<net::HttpResponse> Index::send(std::string_view api, net::HttpRequest request, Deadline deadline) {
  request.endpoint = endpoint_;
  request.response_limit = answer_bytes;
  request.endpoint.path += api;
  auto call = client_.send(std::move(request), deadline);
  cancel_ = call.canceller();
  return call;
}

}  // namespace hotrow::search
