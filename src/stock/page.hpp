#pragma once

#include "stock/binding.hpp"
#include "stock/listing.hpp"

namespace hotrow::stock {

// A ReservationQuery that has passed validation.
struct PageRequest {
  ListRange range;
  std::optional<RowKey> key;
  std::size_t limit = 0;
};

// An error is an `invalid_request` that names the field.
Result<PageRequest> validate(const ReservationQuery& query, const std::string& pool, const KeyShape& shape);

// It blocks, and locks nothing. The page ends early where its reservations are very large.
ReservationPage read_page(sql::Connection& connection, const Binding& binding, PageRequest request);

}  // namespace hotrow::stock
