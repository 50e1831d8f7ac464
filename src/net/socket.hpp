#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/loop.hpp"
#include "net/endpoint.hpp"

namespace hotrow::net {

class Tls;

// Fails only for a file that cannot be used.
Result<std::shared_ptr<Tls>> load_tls(const TlsFiles& files);

// Turns off Nagle's delay, and turns on keep-alive, which finds a peer that vanished under an idle
// connection, such as a subscriber's.
void tune_tcp(int descriptor);

// A stream over TCP or a unix socket. It must outlive its calls. Errors are `unavailable`, with the cause.
// For the loop only.
class Socket {
 public:
  // With `tls`, the server must prove that it is the host connected to.
  Socket(Loop& loop, Tls* tls);
  ~Socket();

  // Resolves the host, connects, and makes the TLS handshake if there is one. It has no deadline, but close()
  // ends it.
  Call<void> connect(Address address);
  // Ends once some bytes have arrived. `buffer` must outlive the call.
  Call<std::size_t> read_some(std::span<char> buffer);
  // Sends all of `bytes`, which must outlive the call.
  Call<std::size_t> write(std::string_view bytes);
  // Fails the calls under way.
  void close();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::net
