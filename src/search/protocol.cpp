#include "search/protocol.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"

namespace hotrow::search {
namespace {

constexpr std::size_t id_bytes = 512;
constexpr std::size_t reason_bytes = 300;

// Null where `pointer` leads nowhere, since anything may have answered.
const json::Value& at(const json::Value& value, std::string_view pointer) {
  static const json::Value null;
  boost::system::error_code ignored;
  const json::Value* const found = value.find_pointer(pointer, ignored);
  return found ? *found : null;
}

std::string_view text_at(const json::Value& value, std::string_view pointer) {
  return json::if_text(at(value, pointer)).value_or("");
}

std::string reason_of(const json::Value& item) {
  return fmt::format("{}: {}", text_at(item, "/error/type"), text_at(item, "/error/reason"))
      .substr(0, reason_bytes);
}

Error foreign_answer() {
  return Error(Code::unavailable, "the answer is not one of Elasticsearch or OpenSearch");
}

// Of a refusal only its type is told: the rest may repeat the credentials.
std::optional<Error> read_refusal(const net::HttpResponse& response, const json::Value& answer) {
  if (response.is_success()) return std::nullopt;
  const std::string_view type = text_at(answer, "/error/type").substr(0, reason_bytes);
  return Error(Code::unavailable,
               fmt::format("the index answered {}{}{}", response.status, type.empty() ? "" : " ", type));
}

json::Value parse_answer(const net::HttpResponse& response) {
  constexpr std::size_t nesting = 256;  // a mapping has two levels for each of a document's
  auto parsed = json::parse(response.body, "the answer", nesting);
  return parsed ? *std::move(parsed) : json::Value();
}

// One item for each that was sent.
Result<json::Array> read_items(const net::HttpResponse& response, std::string_view pointer,
                               std::size_t sent) {
  const json::Value answer = parse_answer(response);
  if (auto refusal = read_refusal(response, answer)) return *refusal;
  const json::Array* const items = at(answer, pointer).if_array();
  if (items && items->size() == sent) return *items;
  return foreign_answer();
}

// Leaving out the count itself is harmless, since every update brings it.
std::optional<std::string_view> judge_source(const json::Value& source, std::string_view field) {
  if (at(source, "/enabled") == json::Value(false) || text_at(source, "/mode") == "disabled")
    return "is disabled, so no document can be updated";
  const auto lists_more_than = [&](std::string_view pointer, std::string_view harmless) {
    const json::Array* const patterns = at(source, pointer).if_array();
    return patterns && std::ranges::any_of(*patterns, [&](const json::Value& pattern) {
             return json::if_text(pattern) != harmless;
           });
  };
  if (lists_more_than("/excludes", field)) return "has excludes, and an update would erase those fields";
  if (lists_more_than("/includes", "*")) return "has includes, and an update would erase the other fields";
  return std::nullopt;
}

RowResult read_update_item(const json::Value& item) {
  using enum RowResult::Kind;
  const json::Value& stated = at(item, "/status");
  const std::int64_t status = stated.is_int64() ? stated.get_int64() : 500;
  if (status / 100 == 2) return {};
  if (text_at(item, "/error/type") == "document_missing_exception") return {.kind = missing};
  if (status == 409) return {.kind = outdated};
  const bool passes = status == 404 || status == 429 || status >= 500;
  return {.kind = passes ? busy : rejected, .reason = reason_of(item)};
}

json::Value nest(std::string_view path, std::int64_t count) {
  const std::size_t dot = path.find('.');
  json::Object object;
  object[path.substr(0, dot)] = dot == path.npos ? json::Value(count) : nest(path.substr(dot + 1), count);
  return object;
}

}  // namespace

bool can_be_id(const RowKey& key) { return !key.empty() && key.size() <= id_bytes; }

std::string lookup_body(std::span<const RowKey> keys) {
  json::Array documents;
  for (const RowKey& key : keys) documents.emplace_back(json::Object{{"_id", key}, {"_source", false}});
  return json::write(json::Object{{"docs", std::move(documents)}});
}

Result<Lookup> read_lookup(const net::HttpResponse& response, std::span<const RowKey> keys) {
  const auto items = read_items(response, "/docs", keys.size());
  if (!items) return items.error();
  Lookup lookup;
  for (const auto* item = items->begin(); const RowKey& key : keys) {
    const json::Value& sequence = at(*item, "/_seq_no");
    const json::Value& term = at(*item, "/_primary_term");
    if (sequence.is_int64() && term.is_int64()) {
      lookup.found[key] = {.sequence = sequence.get_int64(), .term = term.get_int64()};
    } else if (at(*item, "/found") == json::Value(false)) {
      lookup.others[key] = {.kind = RowResult::Kind::missing};
    } else {
      lookup.others[key] = {.kind = RowResult::Kind::busy, .reason = reason_of(*item)};
    }
    ++item;
  }
  return lookup;
}

// An alias gives a mapping for each of its indices.
Result<std::optional<std::string>> read_source_fault(const net::HttpResponse& response,
                                                     std::string_view field) {
  const json::Value answer = parse_answer(response);
  if (auto refusal = read_refusal(response, answer)) {
    if (response.status == 403) {
      refusal->code = Code::forbidden;
      refusal->detail += " when asked for its mapping, which needs the right indices:admin/mappings/get";
    }
    return *refusal;
  }
  if (!answer.is_object() || answer.get_object().empty()) return foreign_answer();
  for (const auto& index : answer.get_object()) {
    if (!at(index.value(), "/mappings").is_object()) return foreign_answer();
    if (const auto fault = judge_source(at(index.value(), "/mappings/_source"), field)) {
      const std::string_view name = index.key();
      return fmt::format("the _source of the index \"{}\" {}", name.substr(0, reason_bytes), *fault);
    }
  }
  return std::nullopt;
}

// Even an equal count is written: the new revision is what refuses an older request that is still on its way.
std::string update_body(std::string_view field, const Counts& counts, const Lookup& lookup) {
  std::string body;
  for (const auto& [key, count] : counts) {
    const Revision& revision = lookup.found.at(key);
    body += fmt::format(R"({{"update":{{"_id":{},"if_seq_no":{},"if_primary_term":{}}}}})"
                        "\n"
                        R"({{"doc":{},"detect_noop":false}})"
                        "\n",
                        json::write(json::from(key)), revision.sequence, revision.term,
                        json::write(nest(field, count)));
  }
  return body;
}

Result<RowResults> read_update(const net::HttpResponse& response, const Counts& counts) {
  const auto items = read_items(response, "/items", counts.size());
  if (!items) return items.error();
  RowResults results;
  for (const auto* item = items->begin(); const auto& [key, count] : counts) {
    results[key] = read_update_item(at(*item++, "/update"));
  }
  return results;
}

}  // namespace hotrow::search
