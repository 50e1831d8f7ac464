#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sql/connection.hpp"

namespace hotrow::sql {

// TLS that verifies the server, and never falls back to plain text. The paths are of PEM files.
struct Tls {
  std::filesystem::path authorities;
  std::filesystem::path certificate;  // the client's, if the server asks for one
  std::filesystem::path key;
  bool verifies_name = true;
};

// A database URL, taken apart and percent-decoded.
struct Address {
  // Safe to show: it has no password.
  std::string describe() const;
  Dialect dialect() const { return Dialect(engine, table_prefix, own_schema); }

  Engine engine = Engine::sqlite;
  std::string host;
  std::uint16_t port = 0;  // 0 for the default
  std::string user;
  std::string password;
  std::string database;  // for SQLite, the file
  std::optional<Tls> tls;
  std::map<std::string, std::string> parameters;  // the rest, which go to the driver
  std::string table_prefix = default_table_prefix;
  std::string own_schema;  // of hotrow's own tables, if that is not the default one
};

// A relative path starts at `folder`. Throws BadSetting.
Address parse_address(std::string_view url, const std::filesystem::path& folder);
Address address_of(const DatabaseConfig& config, const std::filesystem::path& folder);

// Takes the parameters that ask for TLS out of an address. Throws BadSetting.
std::optional<Tls> take_tls(Address& address, const std::filesystem::path& folder);

// The first connection. It blocks, and throws BadSetting.
std::unique_ptr<Connection> reach(const Address& address);

// They block, and throw Failure.
std::unique_ptr<Connection> open_connection(const Address& address);
std::unique_ptr<Connection> open_sqlite(const Address& address);
std::unique_ptr<Connection> open_mysql(const Address& address);
std::unique_ptr<Connection> open_postgres(const Address& address);

inline constexpr unsigned connect_timeout_s = 5;

// As one query of several statements.
std::string join_statements(std::span<const Statement> statements);

// Our own handle on a driver's socket, which stays valid whenever the driver closes its own.
class Socket {
 public:
  explicit Socket(int drivers);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // A server that has anything to say to an idle connection is saying goodbye.
  bool is_readable() const;
  void cut() const;

 private:
  int descriptor_;
};

}  // namespace hotrow::sql
