// Keeps a key or a user that the database rejects from failing the others in its statement.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/connection.hpp"

namespace hotrow::counter {

// Finds the poison items of a batch by halving. The caller tries each part that next() gives, and calls
// split() if that part is rejected. It does no I/O, so it serves coroutines and blocking code alike.
template <class T>
class Bisection {
 public:
  // `items` must outlive it.
  explicit Bisection(std::span<const T> items) {
    if (!items.empty()) untried_.push_back(items);
  }

  // The next part to try, which is at first the whole batch. Parts keep the order of the items.
  std::optional<std::span<const T>> next() {
    if (untried_.empty()) return std::nullopt;
    current_ = untried_.back();
    untried_.pop_back();
    return current_;
  }

  // Makes the halves of the last part the next two parts. False if that part is one item, and so is poison.
  [[nodiscard]] bool split() {
    if (current_.size() == 1) return false;
    untried_.push_back(current_.subspan(current_.size() / 2));
    untried_.push_back(current_.first(current_.size() / 2));
    return true;
  }

 private:
  std::span<const T> current_;
  std::vector<std::span<const T>> untried_;  // the last goes first
};

// Calls `work` with the items. If the database rejects that, it halves them, and calls `on_rejected` with
// each item that is rejected alone, and the Failure. It blocks, and is for use outside a transaction.
template <class T, class Work, class OnRejected>
void isolate_rejected(std::span<const T> items, const Work& work, const OnRejected& on_rejected) {
  Bisection<T> parts(items);
  while (const auto part = parts.next()) {
    try {
      work(*part);
    } catch (const sql::Failure& failure) {
      if (failure.kind() != sql::Failure::Kind::rejected) throw;
      if (!parts.split()) on_rejected(part->front(), failure);
    }
  }
}

// False if the database's encoding lacks a character of `text`, so that no statement can name it. It blocks,
// and is for use outside a transaction.
inline bool can_encode(sql::Connection& connection, const std::string& text) try {
  connection.run("SELECT " + connection.dialect().text(text));
  return true;
} catch (const sql::Failure& failure) {
  if (failure.kind() != sql::Failure::Kind::rejected) throw;
  return false;
}

inline constexpr const char* cannot_encode_key = "the database's encoding cannot hold the key";

}  // namespace hotrow::counter
