#include "search/feature.hpp"

#include <tuple>

#include <fmt/core.h>

#include "search/index.hpp"

namespace hotrow::search {
namespace {

Call<void> look_up_one(Loop& loop, Index& index, Deadline deadline) {
  co_await loop.enter();
  const std::vector<RowKey> keys{"1"};
  const Lookup lookup = (co_await index.look_up(keys, deadline)).value();
  for (const auto& [key, result] : lookup.others) {
    if (result.kind == RowResult::Kind::busy) co_return Error(Code::unavailable, result.reason);
  }
  co_return done;
}

Call<std::optional<std::string>> ask_for_fault(Loop& loop, Index& index, Deadline deadline) {
  co_await loop.enter();
  co_return co_await index.source_fault(deadline);
}

// An error means that the index could not be reached.
Result<void> check_source(const Setting& setting, const CounterConfig::Search& config, Duration timeout) {
  Loop loop;
  Index index(loop, config);
  const auto fault = ask_for_fault(loop, index, Clock::now() + timeout).get();
  const bool hides_mapping = !fault && fault.error().code == Code::forbidden &&
                             look_up_one(loop, index, Clock::now() + timeout).get().has_value();
  loop.stop();
  if (hides_mapping)
    (setting / "url").refuse(fault.error().detail, "grant that, or view_index_metadata on Elasticsearch");
  if (!fault) return fault.error();
  if (*fault)
    (setting / "index")
        .refuse(**fault, "reindex into an index that keeps its whole _source, or remove `search`");
  return done;
}

}  // namespace

void require_harmless(const Config& config) {
  constexpr Duration timeout = std::chrono::seconds(3);
  for (const auto& [name, counter] : config.counters) {
    if (counter.search)
      std::ignore = check_source(Setting("counters") / name / "search", *counter.search, timeout);
  }
}

Finding check(const Setting& setting, const CounterConfig::Search& config, Duration timeout) {
  Loop loop;
  Index index(loop, config);
  Result<void> probed = look_up_one(loop, index, Clock::now() + timeout).get();
  loop.stop();
  if (probed) probed = check_source(setting, config, timeout);
  const std::string& subject = setting.name();
  if (probed) return {.subject = subject, .text = fmt::format("reached the index \"{}\"", config.index)};
  return {
      .level = Finding::Level::warning,
      .subject = subject,
      .text = probed.error().detail,
      .fix =
          "start the server, create the index, or correct the URL and credentials; until then counts wait"};
}

}  // namespace hotrow::search
