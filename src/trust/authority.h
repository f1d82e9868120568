#pragma once

#include <string>
#include <string_view>

#include "trust/certificate.h"

namespace muster::trust {

// The cluster's certificate authority: authority.key and authority.crt in a private folder.
class Authority {
 public:
  [[nodiscard]] static Result<Authority> create(const std::string& folder);

  // Gives another controller the same one.
  [[nodiscard]] static Result<Authority> install(const std::string& folder, const Key& key,
                                                 const Certificate& certificate);

  // Errc::kNotFound if there is none.
  [[nodiscard]] static Result<Authority> load(const std::string& folder);

  [[nodiscard]] const Certificate& certificate() const { return certificate_; }
  [[nodiscard]] const Key& key() const { return key_; }
  [[nodiscard]] Result<Certificate> issue(std::string_view host, const Key& key, TimePoint expiry) const;

  // With a new key, which is never stored and so needs no renewal.
  [[nodiscard]] Result<Credentials> credentials_for_controller() const;

  // Bytes that only this authority can derive from `subject`, the same every time.
  [[nodiscard]] std::string seal(std::string_view subject) const;

 private:
  Authority(Key key, Certificate certificate);

  Key key_;
  Certificate certificate_;
  std::string sealing_key_;
};

}  // namespace muster::trust
