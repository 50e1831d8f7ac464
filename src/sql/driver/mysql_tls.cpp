// libmariadb has one switch for three things: to refuse a server without TLS, to check the host's name and,
// from 3.4 on, to check the authority. VERIFY_CA needs the first and the last. So the switch starts on, and
// only the check of the name is taken out. Wherever that cannot be done, the name is checked too.
#include "sql/driver/mysql_tls.hpp"

#include <openssl/ssl.h>

// The library exports it for plugins, and no installed header declares it.
extern "C" int ma_pvio_register_callback(my_bool add,
                                         void (*callback)(int is_write, MYSQL* mysql,
                                                          const unsigned char* bytes, size_t size));

namespace hotrow::sql {
namespace {

// MARIADB_OPT_TLS_VERIFICATION_CALLBACK, which the headers have only from 3.4 on.
constexpr auto verification_callback_option = static_cast<mysql_option>(MARIADB_OPT_SERVER_PLUGINS + 2);

// The start of MARIADB_TLS in ma_tls.h, which cannot be included by itself.
struct TlsSession {
  void* data;
  void* transport;
  SSL* ssl;
};

thread_local MYSQL* skips_name = nullptr;  // the handle that this thread is connecting, before 3.4

void set_flag(MYSQL* mysql, mysql_option option, bool is_on) {
  const auto flag = static_cast<my_bool>(is_on);
  mysql_options(mysql, option, &flag);
}

// The client's first packet asks for TLS, so by then a server without it has been refused. OpenSSL still
// checks the authority.
void skip_name_after_first_write(int is_write, MYSQL* mysql, const unsigned char* /*bytes*/,
                                 size_t /*size*/) {
  if (is_write == 1 && mysql == skips_name) set_flag(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, false);
}

int verify_authority_only(TlsSession* session, unsigned /*checks*/) {
  const bool is_trusted =
      SSL_get0_peer_certificate(session->ssl) && SSL_get_verify_result(session->ssl) == X509_V_OK;
  return is_trusted ? 0 : 1;
}

bool uses_our_openssl(MYSQL* mysql) {
  const char* library = nullptr;
  mariadb_get_infov(mysql, MARIADB_TLS_LIBRARY, static_cast<void*>(&library));
  return library && std::string_view(library).starts_with("OpenSSL 3");
}

// MARIADB_OPT_BULK_UNIT_RESULTS came with 3.4.0, so it tells the releases apart at run time.
bool is_before_3_4(MYSQL* mysql) {
  const my_bool off = 0;
  return mysql_options(mysql, static_cast<mysql_option>(MARIADB_OPT_SERVER_PLUGINS + 1), &off) != 0;
}

void skip_name(MYSQL* mysql) {
  if (!uses_our_openssl(mysql)) return;
  if (is_before_3_4(mysql)) {
    skips_name = mysql;
  } else {
    mysql_optionsv(mysql, verification_callback_option, verify_authority_only);
  }
}

}  // namespace

void init_mysql_tls() { ma_pvio_register_callback(1, skip_name_after_first_write); }

MysqlTls::MysqlTls(MYSQL* mysql, const Address& address) {
  const auto& tls = address.tls;
  // From 3.4 on the default is to verify, which demands TLS.
  set_flag(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, tls.has_value());
  set_flag(mysql, MYSQL_OPT_SSL_ENFORCE, tls || address.parameters.contains("sslmode"));
  mysql_options(mysql, MYSQL_OPT_TLS_VERSION, "TLSv1.2,TLSv1.3");
  if (!tls) return;
  mysql_options(mysql, MYSQL_OPT_SSL_CA, tls->authorities.c_str());
  if (!tls->certificate.empty()) mysql_options(mysql, MYSQL_OPT_SSL_CERT, tls->certificate.c_str());
  if (!tls->key.empty()) mysql_options(mysql, MYSQL_OPT_SSL_KEY, tls->key.c_str());
  if (!tls->verifies_name) skip_name(mysql);
}

MysqlTls::~MysqlTls() { skips_name = nullptr; }

}  // namespace hotrow::sql
