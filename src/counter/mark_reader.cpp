#include "counter/mark_reader.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "counter/mark_store.hpp"
#include "counter/rejection.hpp"
#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

std::vector<RowKey> distinct_keys_of(const std::set<Mark>& marks) {
  std::set<RowKey> keys;
  for (const Mark& mark : marks) keys.insert(mark.key);
  return {keys.begin(), keys.end()};
}

std::set<Mark> read_stored_marks(sql::Connection& connection, const Binding& binding,
                                 std::span<const Mark> marks) {
  std::set<Mark> stored;
  Record::FoundByMark recorded;
  sql::Pipeline pipeline;
  if (binding.record()) {
    binding.record()->select(pipeline, marks, recorded);
  } else {
    MarkStore(connection.dialect(), binding.name()).select(pipeline, marks, [&](Mark mark) {
      stored.insert(std::move(mark));
    });
  }
  connection.run(std::move(pipeline));
  for (const auto& [mark, found] : recorded) {
    if (found.marks > 0) stored.insert(mark);
  }
  return stored;
}

}  // namespace

MarkReader::MarkReader(Context context, const Current<Binding>& binding, Buffers& buffers)
    : context_(context),
      binding_(binding),
      buffers_(buffers),
      resolver_(context, binding),
      reads_(context.loop, {.batch = read_batch_limit, .queue = read_queue_limit},
             [this](std::vector<Request> requests) { return run(std::move(requests)); }) {}

Call<std::vector<Marked>> MarkReader::marks(std::string user, std::vector<Key> keys,
                                            std::vector<RowKey> row_keys) {
  HOTROW_ASSERT(keys.size() == row_keys.size());
  Request request{.user = std::move(user),
                  .keys = std::move(keys),
                  .row_keys = std::move(row_keys),
                  .deadline = context_.deadline()};
  for (const RowKey& key : request.row_keys) request.bytes += request.user.size() + key.size();
  auto call = request.promise.call();
  reads_.submit(std::move(request));
  return call;
}

Call<void> MarkReader::close() {
  std::ignore = co_await reads_.close();
  co_return co_await resolver_.close();
}

Call<void> MarkReader::run(std::vector<Request> requests) {
  return answer_reads(context_, std::move(requests), std::bind_front(&MarkReader::find, this));
}

Call<MarkReader::Marks> MarkReader::find(std::span<const Request> requests, Deadline deadline) {
  Marks asked;
  for (const Request& request : requests) {
    for (const RowKey& key : request.row_keys) asked.insert({request.user, key});
  }
  if (binding_->config().once_per != forever) co_return co_await find_in_redis(asked, deadline);
  const auto query = [&](sql::Connection& connection) -> Result<Marks> {
    return find_in_sql(connection, asked);
  };
  const sql::Workload workload{.source = binding_->tables().back()->identity};
  co_return co_await context_.database->run(deadline, query, workload);
}

// A mark is under the caller's spelling of its key if it was made while the row's own was not known.
Call<MarkReader::Marks> MarkReader::find_in_redis(const Marks& asked, Deadline deadline) {
  if (binding_->needs_key_lookup()) {
    std::vector<RowKey> keys = distinct_keys_of(asked);
    std::ignore = co_await resolver_.resolve(std::move(keys));
  }
  std::vector<Mark> spellings;
  std::vector<const Mark*> asked_as;  // for each of `spellings`
  for (const Mark& mark : asked) {
    spellings.push_back(mark);
    const auto* own = resolver_.find(mark.key);
    if (own && *own && **own != mark.key) spellings.push_back({mark.user, **own});
    asked_as.resize(spellings.size(), &mark);
  }
  const Buffers::Pointer buffer = buffers_.current();
  Marks found;
  for (std::size_t first = 0; first < spellings.size(); first += Buffer::keys_per_script) {
    const std::size_t count = std::min(spellings.size() - first, Buffer::keys_per_script);
    const std::span<const Mark> some = std::span(spellings).subspan(first, count);
    const std::vector<bool> is_marked = (co_await buffer->find_marks(some, deadline)).value();
    for (std::size_t i = 0; i < count; ++i) {
      if (is_marked.at(i)) found.insert(*asked_as[first + i]);
    }
  }
  co_return found;
}

MarkReader::Marks MarkReader::find_in_sql(sql::Connection& connection, const Marks& asked) const {
  const Binding& binding = *binding_;
  OwnKeys own_keys;
  if (binding.needs_key_lookup()) own_keys = read_own_keys(connection, binding, distinct_keys_of(asked));
  std::map<Mark, std::vector<const Mark*>> asked_as;  // by the mark as it would be stored
  for (const Mark& mark : asked) {
    const auto& own = own_keys.try_emplace(mark.key, mark.key).first->second;
    if (own) asked_as[{mark.user, *own}].push_back(&mark);
  }
  std::vector<Mark> wanted;
  wanted.reserve(asked_as.size());
  for (const auto& entry : asked_as) wanted.push_back(entry.first);
  Marks found;
  for (const Mark& stored : read_stored_marks(connection, binding, wanted)) {
    for (const Mark* mark : asked_as.at(stored)) found.insert(*mark);
  }
  return found;
}

std::vector<Marked> MarkReader::Request::answer(const Marks& found) const {
  std::vector<Marked> marks;
  marks.reserve(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    marks.push_back({keys[i], found.contains({user, row_keys[i]})});
  return marks;
}

}  // namespace hotrow::counter
