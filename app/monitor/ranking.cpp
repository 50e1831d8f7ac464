#include "app/monitor/ranking.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

namespace hotrow::monitor {
namespace {

using Hits = std::vector<HotKey>;

Hits top_of(Hits hits) {
  std::ranges::sort(hits, [](const HotKey& a, const HotKey& b) {
    return std::tie(b.requests, a.key) < std::tie(a.requests, b.key);
  });
  hits.resize(std::min(hits.size(), Ranking::depth));
  return hits;
}

// The keys of `first`, and then as many of the `others` as there is room for.
std::vector<std::string> keys_of(const Hits& first, const std::vector<std::string>& others) {
  std::vector<std::string> keys;
  keys.reserve(Ranking::depth);
  for (const HotKey& hit : first) keys.push_back(hit.key);
  for (const std::string& key : others) {
    if (keys.size() < Ranking::depth && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

}  // namespace

void Ranking::add_second(Hits hits) {
  seconds_.push_back(top_of(std::move(hits)));
  if (!seconds_.back().empty()) latest_ = keys_of(seconds_.back(), latest_);
  if (seconds_.size() > seconds) seconds_.pop_front();
}

Hits Ranking::hottest() const {
  std::map<std::string_view, std::uint64_t> totals;
  for (const auto& [key, requests] : seconds_ | std::views::join) totals[key] += requests;
  Hits hits;
  for (const auto& [key, requests] : totals) hits.push_back({std::string(key), requests});
  return top_of(std::move(hits));
}

std::vector<std::string> Ranking::notable() const { return keys_of(hottest(), latest_); }

}  // namespace hotrow::monitor
