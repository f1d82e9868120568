#include "porter/pam.h"

#include <dlfcn.h>
#include <security/pam_appl.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>

#include <fmt/core.h>

#include "base/text.h"

// A function of libpam, once that is loaded, with the type that its header gives.
#define MUSTER_PAM(function) reinterpret_cast<decltype(&::function)>(::dlsym(RTLD_DEFAULT, #function))

namespace muster::porter {

struct Pam::Transaction {
  Transaction() = default;
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (in_session) MUSTER_PAM(pam_close_session)(handle, PAM_SILENT);
    if (handle != nullptr) MUSTER_PAM(pam_end)(handle, status);
  }

  [[nodiscard]] std::string reason() const { return MUSTER_PAM(pam_strerror)(handle, status); }

  // The password answers the first hidden prompt. A form has no answer to any other.
  static int converse(int count, const pam_message** messages, pam_response** responses, void* self) {
    auto& transaction = *static_cast<Transaction*>(self);
    std::optional<std::size_t> prompt;
    for (std::size_t place = 0; const pam_message* message : std::span(messages, count)) {
      if (message->msg_style == PAM_PROMPT_ECHO_OFF && transaction.password && !prompt) {
        prompt = place;
      } else if (message->msg_style != PAM_TEXT_INFO && message->msg_style != PAM_ERROR_MSG) {
        transaction.unanswered = message->msg;
        return PAM_CONV_ERR;
      }
      ++place;
    }
    *responses = static_cast<pam_response*>(std::calloc(count, sizeof(pam_response)));  // libpam frees these.
    if (*responses == nullptr) return PAM_BUF_ERR;
    if (prompt) (*responses)[*prompt].resp = ::strdup(std::exchange(transaction.password, nullptr)->c_str());
    return PAM_SUCCESS;
  }

  pam_handle_t* handle = nullptr;
  int status = PAM_SUCCESS;
  bool in_session = false;
  const std::string* password = nullptr;
  std::string unanswered;
};

Result<Pam> Pam::start(const std::string& service, const std::string& user, const std::string& address) {
  if (::dlopen("libpam.so.0", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    return fail(Errc::kSystem, fmt::format("cannot load PAM: {}", ::dlerror()), "install it on the portal's host");
  Pam pam;
  pam.transaction_ = std::make_shared<Transaction>();
  Transaction& made = *pam.transaction_;
  const pam_conv conversation{.conv = Transaction::converse, .appdata_ptr = &made};
  made.status = MUSTER_PAM(pam_start)(service.c_str(), user.c_str(), &conversation, &made.handle);
  if (made.status == PAM_SUCCESS) made.status = MUSTER_PAM(pam_set_item)(made.handle, PAM_RHOST, address.c_str());
  if (made.status != PAM_SUCCESS)
    return fail(Errc::kSystem, "cannot start PAM: " + made.reason(), "check /etc/pam.d/" + service);
  return pam;
}

Result<std::string> Pam::authenticate(const std::string& password) {
  Transaction& pam = *transaction_;
  pam.password = &password;
  pam.status = MUSTER_PAM(pam_authenticate)(pam.handle, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
  pam.password = nullptr;
  const void* user = nullptr;
  if (pam.status == PAM_SUCCESS) pam.status = MUSTER_PAM(pam_get_item)(pam.handle, PAM_USER, &user);
  if (pam.status == PAM_SUCCESS && user != nullptr) return static_cast<const char*>(user);
  if (pam.unanswered.empty()) return fail(Errc::kDenied, "PAM says: " + pam.reason());
  return fail(Errc::kDenied, fmt::format("PAM asks {}, and the portal has only a password", in_quotes(pam.unanswered)));
}

Result<> Pam::check_account() {
  Transaction& pam = *transaction_;
  pam.status = MUSTER_PAM(pam_acct_mgmt)(pam.handle, PAM_SILENT);
  if (pam.status == PAM_SUCCESS) return {};
  if (pam.status == PAM_NEW_AUTHTOK_REQD)
    return fail(Errc::kDenied, "this account's password has expired", "change it with `passwd`, or ask an admin");
  return fail(Errc::kDenied, "this account may not log in here: " + pam.reason(), "ask an admin");
}

Result<std::vector<std::string>> Pam::open_session() {
  Transaction& pam = *transaction_;
  pam.status = MUSTER_PAM(pam_open_session)(pam.handle, PAM_SILENT);
  if (pam.status != PAM_SUCCESS)
    return fail(Errc::kSystem, "PAM cannot open a session: " + pam.reason(), "ask an admin");
  pam.in_session = true;
  std::vector<std::string> variables;
  char** list = MUSTER_PAM(pam_getenvlist)(pam.handle);
  for (char** entry = list; entry != nullptr && *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
    std::free(*entry);
  }
  std::free(static_cast<void*>(list));
  return variables;
}

}  // namespace muster::porter

#undef MUSTER_PAM
