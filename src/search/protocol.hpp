// What we say to Elasticsearch or OpenSearch, and what its answers mean. Nothing here touches a socket.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/key.hpp"
#include "net/http_client.hpp"

namespace hotrow::search {

// Changes with every write to a document.
struct Revision {
  std::int64_t sequence = 0;
  std::int64_t term = 0;
};

// What became of a row's count.
struct RowResult {
  enum class Kind {
    copied,    // the document has it, or the row is gone
    missing,   // there is no document
    outdated,  // someone else wrote the document first
    busy,      // the index cannot take it now
    rejected,  // the index will not take it until someone fixes something
  };

  Kind kind = Kind::copied;
  std::string reason;
};

using RowResults = std::map<RowKey, RowResult>;
using Counts = std::map<RowKey, std::int64_t>;

// The documents that a look-up has found, and the results of the keys that cannot be updated.
struct Lookup {
  std::map<RowKey, Revision> found;
  RowResults others;
};

// An id that no document can have would fail the others of its request.
bool can_be_id(const RowKey& key);

// The body for _mget.
std::string lookup_body(std::span<const RowKey> keys);
// Reads the answer to lookup_body(keys). It fails if the answer as a whole cannot be used.
Result<Lookup> read_lookup(const net::HttpResponse& response, std::span<const RowKey> keys);

// An update indexes a document anew from its stored _source, so it erases whatever that leaves out. Takes the
// answer to _mapping, and says why an update of `field` would do harm, if it would.
Result<std::optional<std::string>> read_source_fault(const net::HttpResponse& response,
                                                     std::string_view field);

// The body for _bulk. It sets `field`, a dotted path, in each document that is still as it was found.
std::string update_body(std::string_view field, const Counts& counts, const Lookup& lookup);
// Reads the answer to update_body(), with a result for each key. It fails as read_lookup() does.
Result<RowResults> read_update(const net::HttpResponse& response, const Counts& counts);

}  // namespace hotrow::search
