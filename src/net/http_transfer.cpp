#include "net/http_transfer.hpp"

#include <chrono>
#include <climits>
#include <system_error>
#include <utility>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "net/socket.hpp"

namespace hotrow::net {
namespace {

// For all of a response's headers, with those of interim responses and the trailer.
constexpr std::size_t header_limit_bytes = 64U << 10;

// CURLE_TOO_LARGE, which the headers of Debian 12's libcurl lack.
constexpr auto too_large_code = static_cast<CURLcode>(100);

// OpenSSL's default authorities, which follow SSL_CERT_FILE and SSL_CERT_DIR as libcurl's own do not. They
// are read once, since that takes tens of milliseconds.
X509_STORE* system_authorities() {
  static X509_STORE* const store = [] {
    X509_STORE* const loaded = X509_STORE_new();
    if (loaded) X509_STORE_set_default_paths(loaded);
    return loaded;
  }();
  return store;
}

CURLcode prepare_tls(CURL* /*handle*/, void* ssl_context, void* /*data*/) {
  auto* const context = static_cast<SSL_CTX*>(ssl_context);
  // Many servers end a body of no stated length without TLS's closing message.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  X509_STORE* const store = system_authorities();
  return store && SSL_CTX_set1_verify_cert_store(context, store) == 1 ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

curl_socket_t open_socket(void* /*data*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  const int descriptor = ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  if (descriptor >= 0) tune_tcp(descriptor);
  return descriptor;
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

// To libcurl, "Name:" removes a header, and "Name;" sends it empty.
std::string header_line(const std::string& name, const std::string& value) {
  if (value.find_first_not_of(" \t") == std::string::npos) return name + ";";
  return name + ": " + value;
}

}  // namespace

HttpTransfer::HttpTransfer(HttpRequest request, Deadline deadline) : request_(std::move(request)) {
  if (!url_ || !handle_) throw Exception(failure("out of memory"));
  set_address();
  set_connection(deadline);
  if (request_.endpoint.tls) set_tls();
  set_message();
  set_callbacks();
}

template <class Value>
void HttpTransfer::set(CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(handle(), option, value);
  if (code == CURLE_OK) return;
  throw Exception(failure(
      fmt::format("libcurl refuses its option {}: {}", static_cast<int>(option), curl_easy_strerror(code))));
}

// Part by part, so that no character of the host can be read as another part of a URL.
void HttpTransfer::set_address() {
  const Endpoint& endpoint = request_.endpoint;
  const std::string host = url_host(endpoint.address);
  const std::string port = std::to_string(endpoint.address.port);
  if (curl_url_set(url_.get(), CURLUPART_SCHEME, endpoint.tls ? "https" : "http", 0) != CURLUE_OK ||
      curl_url_set(url_.get(), CURLUPART_HOST, host.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url_.get(), CURLUPART_PORT, port.c_str(), 0) != CURLUE_OK) {
    throw Exception(failure("that is no host name"));
  }
  set(CURLOPT_CURLU, url_.get());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PROXY, "");  // or libcurl would take one from the environment
  set(CURLOPT_FOLLOWLOCATION, 0L);
}

void HttpTransfer::set_connection(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  if (left.count() <= 0) throw Exception(failure("timed out"));
  // libcurl cannot count past 24 days, so a later deadline is left to the caller's canceller.
  set(CURLOPT_TIMEOUT_MS, left.count() <= INT_MAX ? static_cast<long>(left.count()) : 0L);
  // libcurl resends a request only on a connection that it has reused.
  set(CURLOPT_FRESH_CONNECT, 1L);
  set(CURLOPT_FORBID_REUSE, 1L);
  set(CURLOPT_DNS_CACHE_TIMEOUT, 0L);
  // Without this, ending a transfer waits for its name lookup, and so do all the other transfers.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
}

void HttpTransfer::set_tls() {
  set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  set(CURLOPT_SSL_VERIFYPEER, 1L);
  set(CURLOPT_SSL_VERIFYHOST, 2L);
  set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
  set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  set(CURLOPT_SSL_CTX_FUNCTION, &prepare_tls);
}

void HttpTransfer::set_message() {
  const Endpoint& endpoint = request_.endpoint;
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_REQUEST_TARGET, (endpoint.path + endpoint.query).c_str());
  set(CURLOPT_NOBODY, request_.method == "HEAD" ? 1L : 0L);
  if (request_.body.empty()) {
    add_header("Content-Length: 0");
  } else {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }

  for (const auto& [name, value] : endpoint.headers) add_header(header_line(name, value));
  if (!endpoint.has_header("User-Agent")) add_header("User-Agent: hotrow/" HOTROW_VERSION);
  if (!endpoint.has_header("Content-Type") && !request_.body.empty()) {
    add_header(header_line("Content-Type", request_.content_type));
  }
  // These two remove what libcurl would add by itself.
  if (!endpoint.has_header("Accept")) add_header("Accept:");
  if (!endpoint.has_header("Expect")) add_header("Expect:");
  add_header("Connection: close");
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void HttpTransfer::add_header(const std::string& line) {
  curl_slist* const list = curl_slist_append(headers_.get(), line.c_str());
  if (!list) throw Exception(failure("out of memory"));
  if (!headers_) headers_.reset(list);
}

void HttpTransfer::set_callbacks() {
  const curl_prereq_callback connected = [](void* self, char*, char*, int, int) {
    static_cast<HttpTransfer*>(self)->sent_ = true;
    return CURL_PREREQFUNC_OK;
  };
  const curl_write_callback header = [](char* bytes, std::size_t, std::size_t size, void* self) {
    return static_cast<HttpTransfer*>(self)->on_header({bytes, size}) ? size : 0;
  };
  const curl_write_callback body = [](char* bytes, std::size_t, std::size_t size, void* self) {
    return static_cast<HttpTransfer*>(self)->on_body({bytes, size}) ? size : 0;
  };
  set(CURLOPT_PREREQFUNCTION, connected);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, body);
  set(CURLOPT_WRITEDATA, this);
}

bool HttpTransfer::on_header(std::string_view line) {
  header_bytes_ += line.size();
  if (header_bytes_ > header_limit_bytes) return false;
  if (line == "\r\n" || line == "\n") {
    const long status = info(CURLINFO_RESPONSE_CODE);
    if (status >= 200) response_.status = static_cast<int>(status);
  }
  return true;
}

bool HttpTransfer::on_body(std::string_view bytes) {
  const std::size_t room = request_.response_limit - response_.body.size();
  response_.body += bytes.substr(0, room);
  response_.truncated = bytes.size() > room;
  return !response_.truncated;
}

Result<HttpResponse> HttpTransfer::take_result(CURLcode code) {
  // libcurl reports success for a response that is cut off in its header.
  if (response_.status != 0 && (code == CURLE_OK || response_.truncated)) return std::move(response_);
  return failure(cause_of(code));
}

Error HttpTransfer::failure(std::string_view cause) const {
  const std::string address = to_string(request_.endpoint.address);
  if (sent_) return {Code::outcome_unknown, fmt::format("no answer from {}: {}", address, cause)};
  return {Code::unavailable, fmt::format("cannot reach {}: {}", address, cause)};
}

long HttpTransfer::info(CURLINFO name) const {
  long value = 0;
  curl_easy_getinfo(handle(), name, &value);
  return value;
}

// Only fixed texts, since libcurl's detailed message may quote the request or the response.
std::string HttpTransfer::cause_of(CURLcode code) const {
  if (header_bytes_ > header_limit_bytes) return "its answer is not valid HTTP: the header is too long";
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: return "timed out";
    case CURLE_OK:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE: return "the server closed the connection";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY: return "its answer is not valid HTTP";
    case too_large_code:       // for one header line of over 100 KiB
    case CURLE_OUT_OF_MEMORY:  // which older releases of libcurl give for that line
      return sent_ ? "its answer is not valid HTTP: the header is too long" : curl_easy_strerror(code);
    case CURLE_PEER_FAILED_VERIFICATION: {
      // libcurl compares the host name itself, and OpenSSL then has no reason to give.
      long reason = info(CURLINFO_SSL_VERIFYRESULT);
      if (reason == X509_V_OK || reason == X509_V_ERR_UNSPECIFIED) {
        reason = is_ip_address(request_.endpoint.address.host) ? X509_V_ERR_IP_ADDRESS_MISMATCH
                                                               : X509_V_ERR_HOSTNAME_MISMATCH;
      }
      return fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(reason));
    }
    case CURLE_COULDNT_CONNECT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
      if (const long number = info(CURLINFO_OS_ERRNO)) {
        return std::system_category().message(static_cast<int>(number));
      }
      return curl_easy_strerror(code);
    default: return curl_easy_strerror(code);
  }
}

}  // namespace hotrow::net
