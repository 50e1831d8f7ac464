#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hotrow::redis {

// Lua whose text lives as long as the program. An error of its own must not start with a word of Redis's,
// such as BUSY, or it is taken for a refusal.
class Script {
 public:
  explicit Script(std::string_view text);

 private:
  friend class Command;

  std::string_view text_;
  std::string sha_;
  std::string guarded_text_;  // first checks the server's replication id against its last argument
  std::string guarded_sha_;
};

// One command or script call: `Command("HGET").key(hash).arg(field)`, `Command(script).key(a).key(b).arg(1)`.
// Keys come before arguments, and the first one chooses the node.
class Command {
 public:
  struct Form {
    bool with_text = false;           // EVAL in place of EVALSHA
    std::string_view replication_id;  // if given, a script refuses to run under any other
  };

  explicit Command(std::string_view name) : name_(name) {}
  explicit Command(const Script& script) : script_(&script) {}

  // Each appends a copy of one word.
  Command& key(std::string_view name);
  Command& arg(std::string_view text);
  Command& arg(std::int64_t number);
  // Succeeds only once the configured number of replicas have its writes; short of that it is unknown.
  // From Redis 7.2 that confirms nothing unless it wrote, so a script that finds its work done writes anyway.
  Command& replicated();

  // Appends the command as Redis reads it.
  void encode(std::string& out, Form form) const;
  const std::string& first_key() const { return first_key_; }
  // The encoded size of the keys and arguments.
  std::size_t bytes() const { return words_.size(); }
  bool is_replicated() const { return replicated_; }

 private:
  const Script* script_ = nullptr;
  std::string name_;
  std::string first_key_;
  std::string words_;  // keys and arguments, encoded
  std::size_t word_count_ = 0;
  std::size_t key_count_ = 0;
  bool replicated_ = false;
};

inline constexpr int slot_count = 16384;

// The Cluster slot of a key or channel.
int slot_of(std::string_view key);

}  // namespace hotrow::redis
