#include "hotrow/counter.hpp"

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "counter/service.hpp"

namespace hotrow {

Call<Added> Counter::add(Key key, std::int64_t by) const {
  return add(std::move(Add(std::move(key)).by(by)));
}

Call<Added> Counter::add(Add add) const {
  auto key = service_->binding->shape().canonical(add.key_);
  if (!key) return key.error();
  counter::Increment increment{.key = *std::move(key), .amount = add.by_};
  if (add.user_) {
    if (auto error = check_id("user", *add.user_)) return std::move(*error);
    if (service_->binding->config().once_per) increment.user = std::move(*add.user_);
  }
  if (add.id_) {
    if (auto error = check_id("id", *add.id_)) return std::move(*error);
    increment.id = std::move(*add.id_);
  }
  if (!service_->likes || increment.user.empty()) return service_->writer.add(std::move(increment));
  service_->hot_keys.note(increment.key);
  return service_->likes->add({.key = std::move(add.key_), .increment = std::move(increment)});
}

Call<std::vector<Count>> Counter::values(std::vector<Key> keys, CountOptions options) const {
  auto row_keys = service_->binding->shape().canonical(keys);
  if (!row_keys) return row_keys.error();
  return service_->reader.values(std::move(keys), *std::move(row_keys), options);
}

Call<std::vector<Marked>> Counter::marks(std::string user, std::vector<Key> keys) const {
  if (!service_->mark_reader)
    return Error(Code::invalid_request, "the counter keeps no marks, since it has no once_per");
  if (auto error = check_id("user", user)) return std::move(*error);
  auto row_keys = service_->binding->shape().canonical(keys);
  if (!row_keys) return row_keys.error();
  return service_->mark_reader->marks(std::move(user), std::move(keys), *std::move(row_keys));
}

Call<Flushed> Counter::flush() const { return service_->flusher.flush(); }

}  // namespace hotrow
