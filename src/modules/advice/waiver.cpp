#include "modules/advice/waiver.h"

#include <algorithm>

#include "base/text.h"
#include "modules/advice/notes.h"

namespace muster::modules {

Waiver Waiver::parse(std::string_view text) {
  const auto [first, second] = cut(text, ':');
  return second ? Waiver{std::string(first), std::string(*second)} : Waiver{.other = std::string(first)};
}

bool is_waived(const Session& session, const Module& holder, const Request& request) {
  return std::ranges::any_of(note_of(session.state(), kWaiversNote), [&](const std::string& text) {
    const Waiver waiver = Waiver::parse(text);
    const Loaded* other = satisfies(holder, {waiver.holder}) ? session.find_loaded({waiver.other}) : nullptr;
    return other != nullptr && (request.name + '/').starts_with(other->module.name + '/');
  });
}

}  // namespace muster::modules
