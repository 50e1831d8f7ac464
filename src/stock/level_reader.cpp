#include "stock/level_reader.hpp"

#include <functional>
#include <set>

#include "base/json.hpp"
#include "sql/database.hpp"

namespace hotrow::stock {

LevelReader::LevelReader(Context context, const Current<Binding>& binding)
    : context_(context),
      binding_(binding),
      reads_(context.loop, {.batch = read_batch_limit, .queue = read_queue_limit},
             [this](std::vector<Request> requests) {
               return answer_reads(context_, std::move(requests), std::bind_front(&LevelReader::find, this));
             }) {}

Call<std::vector<Level>> LevelReader::levels(std::vector<Key> keys, LevelOptions options) {
  if (auto error = json::normalise_data(options.data)) return *error;
  const bool reads_data = binding_->available() && binding_->available()->reads_data();
  if (reads_data && !options.data)
    return Error(Code::invalid_request, "data is required, since this pool's available reads it");
  auto row_keys = binding_->table().shape().canonical(keys);
  if (!row_keys) return row_keys.error();
  Question question{std::move(keys), *std::move(row_keys), options.skips_missing};
  if (reads_data) return read_alone(std::move(question), std::move(options.data));

  Request request{std::move(question)};
  for (const RowKey& key : request.row_keys) request.bytes += key.size();
  request.deadline = context_.deadline();
  auto call = request.promise.call();
  reads_.submit(std::move(request));
  return call;
}

// Calls with different data have nothing to share.
Call<std::vector<Level>> LevelReader::read_alone(Question question, std::optional<std::string> data) {
  return context_.database->run(
      context_.deadline(),
      [this, question = std::move(question), data = std::move(data)](sql::Connection& connection) {
        return question.answer(select(connection, question.row_keys, data));
      },
      {.source = binding_->table().table().identity});
}

Call<LevelReader::Found> LevelReader::find(std::span<const Request> requests, Deadline deadline) {
  std::set<std::string_view> distinct;
  for (const Request& request : requests) distinct.insert(request.row_keys.begin(), request.row_keys.end());
  return context_.database->run(
      deadline,
      [this, keys = std::vector<RowKey>(distinct.begin(), distinct.end())](sql::Connection& connection) {
        return Result<Found>(select(connection, keys, std::nullopt));
      },
      {.source = binding_->table().table().identity});
}

LevelReader::Found LevelReader::select(sql::Connection& connection, std::span<const RowKey> keys,
                                       const std::optional<std::string>& data) const {
  const auto rows = binding_->read(connection, keys, data);
  Found found;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (rows[i] && rows[i]->second.listed) found[keys[i]] = rows[i]->second.available;
  }
  return found;
}

Result<std::vector<Level>> LevelReader::Question::answer(const Found& found) const {
  return answer_keys<Level>(keys, row_keys, found, skips_missing);
}

}  // namespace hotrow::stock
