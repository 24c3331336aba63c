#include "kafka/kerberos.h"

#include <gssapi/gssapi_krb5.h>
#include <krb5.h>

#include "kafka/krb5_config.h"
#include "kafka/memory_file.h"

namespace kafka_stream::kafka {
namespace {

using Context = std::unique_ptr<std::remove_pointer_t<krb5_context>, Destroyer<krb5_free_context>>;

// Owns an object that needs its context to be freed.
template <typename Pointer, auto release>
class Owned {
 public:
  explicit Owned(krb5_context context, Pointer object = nullptr) : context_(context), object_(object) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (object_ != nullptr) release(context_, object_);
  }

  Pointer get() const { return object_; }
  Pointer* out() { return &object_; }

 private:
  krb5_context context_;
  Pointer object_;
};

// A file that one option gives by content and another by path.
class GivenFile {
 public:
  GivenFile(const std::string& content, std::string path) : path_(std::move(path)) {
    if (!content.empty()) path_ = memory_.emplace(content).path();
  }

  const std::string& path() const { return path_; }

 private:
  std::optional<MemoryFile> memory_;
  std::string path_;
};

std::string hint_for(krb5_error_code code) {
  switch (code) {
    case KRB5_KDC_UNREACH:
    case KRB5_REALM_UNKNOWN:
    case KRB5_REALM_CANT_RESOLVE:
    case KRB5_CONFIG_NODEFREALM:
    case KRB5_CONFIG_BADFORMAT:
      return R"(Check the realm and its KDC in krb5.conf, which "sasl.kerberos.krb5.conf.content" or )"
             R"("sasl.kerberos.krb5.conf.location" can give.)";
    case KRB5KRB_AP_ERR_SKEW: return "Synchronise the clocks of this server and the KDC.";
    default:
      return R"(Check that the KDC knows "sasl.kerberos.principal", and that the keytab has its current keys.)";
  }
}

std::string new_cache_name() {
  static std::atomic<uint64_t> caches{0};
  return concat("MEMORY:kafka_stream_", ++caches);
}

class KerberosIssuer : public Issuer {
 public:
  explicit KerberosIssuer(const Security& security)
      : principal_(security.option("sasl.kerberos.principal")),
        keytab_(security.option("sasl.kerberos.keytab.base64"), security.option("sasl.kerberos.keytab")),
        config_file_(security.option("sasl.kerberos.krb5.conf.content"),
                     security.option("sasl.kerberos.krb5.conf.location")),
        config_(config_file_.path()) {}

  ~KerberosIssuer() override {
    if (cache_ != nullptr) krb5_cc_destroy(cache_context_.get(), cache_);
  }

  Grant fetch() override {
    // A new context each time sees an edited krb5.conf.
    const Context owned_context = new_context();
    krb5_context context = owned_context.get();
    Owned<krb5_principal, krb5_free_principal> principal(context);
    check(context, krb5_parse_name(context, principal_.c_str(), principal.out()));
    Owned<krb5_keytab, krb5_kt_close> keytab(context);
    check(context, krb5_kt_resolve(context, concat("FILE:", keytab_.path()).c_str(), keytab.out()));
    Owned<krb5_get_init_creds_opt*, krb5_get_init_creds_opt_free> options(context);
    check(context, krb5_get_init_creds_opt_alloc(context, options.out()));
    // The library replaces the cache's content in one step, and only once it has the new ticket.
    check(context, krb5_get_init_creds_opt_set_out_ccache(context, options.get(), cache()));

    krb5_creds ticket{};
    const Owned<krb5_creds*, krb5_free_cred_contents> ticket_contents(context, &ticket);
    const auto asked_at = std::chrono::system_clock::now();
    check(context, krb5_get_init_creds_keytab(context, &ticket, principal.get(), keytab.get(), 0, nullptr,
                                              options.get()));
    // Both times are by the KDC's clock. They are unsigned in all but name.
    const std::chrono::seconds lifetime(static_cast<uint32_t>(ticket.times.endtime) -
                                        static_cast<uint32_t>(ticket.times.authtime));
    return {"", asked_at + lifetime};
  }

  Error failure(std::string_view cause) const override { return failure(cause, KRB5_KDC_UNREACH); }

  void prepare_process() override { config_.apply(); }

  void prepare_thread() const noexcept override {
    OM_uint32 ignored = 0;
    gss_krb5_ccache_name(&ignored, cache_name_.c_str(), nullptr);
  }

 private:
  Error failure(std::string_view cause, krb5_error_code code) const {
    return Error(sqlstate::connection_failure,
                 concat("could not get a Kerberos ticket for ", in_quotes(principal_), ": ", cause))
        .with_hint(hint_for(code));
  }

  void check(krb5_context context, krb5_error_code code) const {
    if (code == 0) return;
    const Owned<const char*, krb5_free_error_message> cause(context, krb5_get_error_message(context, code));
    throw failure(cause.get(), code);
  }

  Context new_context() const {
    krb5_context context = nullptr;
    check(nullptr, krb5_init_context(&context));
    return Context(context);
  }

  krb5_ccache cache() {
    if (cache_ == nullptr) {
      cache_context_ = new_context();
      check(cache_context_.get(), krb5_cc_resolve(cache_context_.get(), cache_name_.c_str(), &cache_));
    }
    return cache_;
  }

  const std::string principal_;
  const GivenFile keytab_;
  const GivenFile config_file_;
  const Krb5Config config_;
  const std::string cache_name_ = new_cache_name();
  Context cache_context_;
  krb5_ccache cache_ = nullptr;
};

}  // namespace

std::unique_ptr<Issuer> kerberos_issuer(const Security& security) {
  return std::make_unique<KerberosIssuer>(security);
}

}  // namespace kafka_stream::kafka
