#include "counter/service.hpp"

#include <optional>
#include <tuple>
#include <utility>

namespace hotrow::counter {
namespace {

search::Counts stored_counts(const Current<Binding>& binding, sql::Connection& connection,
                             std::span<const RowKey> keys) {
  search::Counts counts;
  sql::Pipeline pipeline;
  binding->select(pipeline, keys, sql::Lock::none,
                  [&](std::size_t index, const Due::Row& row) { counts[keys[index]] = row.stored; });
  connection.run(std::move(pipeline));
  return counts;
}

}  // namespace

Buffer::Settings buffer_settings(const Binding& binding, const Identity& identity) {
  const std::optional<Duration>& once_per = binding.config().once_per;
  return {.counter = binding.name(),
          .id = identity.id,
          .location = identity.location,
          .marks_for = once_per == forever ? std::nullopt : once_per};
}

Service::Service(Context context, Binding bound, Identity established)
    : binding(std::move(bound)),
      identity(std::move(established)),
      buffers(Buffer(*context.redis, buffer_settings(*binding, identity))),
      writer(context, binding, buffers, hot_keys),
      reader(context, binding, buffers),
      flusher(context, binding, buffers) {
  if (binding->config().once_per) mark_reader.emplace(context, binding, buffers);
  if (binding->config().once_per == forever) likes.emplace(context, binding);
  if (const auto& search = binding->config().search) {
    copier.emplace(context, binding->name(), *search, std::bind_front(stored_counts, std::cref(binding)));
  }
}

Call<void> Service::close() {
  auto reads = reader.close();
  std::optional<Call<void>> mark_reads;
  if (mark_reader) mark_reads.emplace(mark_reader->close());
  std::ignore = co_await writer.close();
  if (likes) std::ignore = co_await likes->close();
  std::ignore = co_await flusher.close();
  if (copier) std::ignore = co_await copier->close();
  if (mark_reads) std::ignore = co_await std::move(*mark_reads);
  co_return co_await std::move(reads);
}

}  // namespace hotrow::counter
