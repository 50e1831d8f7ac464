// Keeps a key or a user that the database rejects from failing the others in its statement. All of it blocks,
// and is for use outside a transaction.
#pragma once

#include <span>
#include <string>

#include "sql/connection.hpp"

namespace hotrow::counter {

// Calls `work` with the items. If the database rejects that, it halves them, and calls `on_rejected` with
// each item that is rejected alone, and the Failure.
template <class T, class Work, class OnRejected>
void isolate_rejected(std::span<const T> items, const Work& work, const OnRejected& on_rejected) try {
  if (!items.empty()) work(items);
} catch (const sql::Failure& failure) {
  if (failure.kind() != sql::Failure::Kind::rejected) throw;
  if (items.size() == 1) return on_rejected(items.front(), failure);
  isolate_rejected(items.first(items.size() / 2), work, on_rejected);
  isolate_rejected(items.subspan(items.size() / 2), work, on_rejected);
}

// False if the database's encoding lacks a character of `text`, so that no statement can name it.
inline bool can_encode(sql::Connection& connection, const std::string& text) try {
  connection.run("SELECT " + connection.dialect().text(text));
  return true;
} catch (const sql::Failure& failure) {
  if (failure.kind() != sql::Failure::Kind::rejected) throw;
  return false;
}

inline constexpr const char* cannot_encode_key = "the database's encoding cannot hold the key";

}  // namespace hotrow::counter
