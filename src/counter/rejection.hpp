// Keeps a key or a user that the database rejects from failing the others in its statement.
#pragma once

#include <span>
#include <string>

#include "base/bisection.hpp"
#include "sql/connection.hpp"

namespace hotrow::counter {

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
