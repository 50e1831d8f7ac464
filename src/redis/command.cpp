#include "redis/command.hpp"

#include <array>

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <openssl/sha.h>

#include "base/text.hpp"

namespace hotrow::redis {
namespace {

// A server can be demoted, lose writes and be promoted again under an open connection, so only the script
// itself can tell which history it runs in. No line break, so that errors keep their line numbers.
constexpr std::string_view replication_guard =
    "if not tostring(redis.pcall('INFO', 'replication')):find('master_replid:' .. table.remove(ARGV), 1, "
    "true) then return redis.error_reply('REINCARNATED the replication id has changed') end ";

std::string with_guard(std::string_view text) {
  const std::size_t start = text.starts_with("#!") ? text.find('\n') + 1 : 0;
  return std::string(text).insert(start, replication_guard);
}

std::string sha1_hex(std::string_view text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return to_hex(std::string(digest.begin(), digest.end()));
}

void append_header(std::string& out, char type, std::size_t size) {
  const fmt::format_int digits(size);
  out += type;
  out.append(digits.data(), digits.size()).append("\r\n");
}

void append_word(std::string& out, std::string_view word) {
  append_header(out, '$', word.size());
  out.append(word).append("\r\n");
}

std::string_view hash_tag(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  return close == std::string_view::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

}  // namespace

Script::Script(std::string_view text)
    : text_(text),
      sha_(sha1_hex(text)),
      guarded_text_(with_guard(text)),
      guarded_sha_(sha1_hex(guarded_text_)) {}

Command& Command::key(std::string_view name) {
  if (key_count_++ == 0) first_key_ = name;
  return arg(name);
}

Command& Command::arg(std::string_view text) {
  append_word(words_, text);
  ++word_count_;
  return *this;
}

Command& Command::arg(std::int64_t number) {
  const fmt::format_int digits(number);
  return arg(std::string_view(digits.data(), digits.size()));
}

Command& Command::replicated() {
  replicated_ = true;
  return *this;
}

void Command::encode(std::string& out, Form form) const {
  const bool guarded = script_ && !form.replication_id.empty();
  append_header(out, '*', (script_ ? 3 : 1) + word_count_ + (guarded ? 1 : 0));
  if (!script_) {
    append_word(out, name_);
  } else if (form.with_text) {
    append_word(out, "EVAL");
    append_word(out, guarded ? script_->guarded_text_ : script_->text_);
  } else {
    append_word(out, "EVALSHA");
    append_word(out, guarded ? script_->guarded_sha_ : script_->sha_);
  }
  if (script_) append_word(out, std::to_string(key_count_));
  out += words_;
  if (guarded) append_word(out, form.replication_id);
}

int slot_of(std::string_view key) {
  const std::string_view tag = hash_tag(key);
  boost::crc_xmodem_t crc;
  crc.process_bytes(tag.data(), tag.size());
  return static_cast<int>(crc.checksum() % slot_count);
}

}  // namespace hotrow::redis
