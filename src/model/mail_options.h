#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

// "end,Fail,END" gives "END,FAIL". With NONE among them, or nothing, it is empty.
[[nodiscard]] Result<std::string> parse_mail_types(std::string_view text);

// Refuses what could be taken for a further header or for a mailer's option.
[[nodiscard]] Result<std::string> parse_mail_user(std::string_view text);

}  // namespace muster
