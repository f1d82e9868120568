#pragma once

#include "base/result.h"
#include "modules/context.h"

// The verbs that search for modules. None changes the session.
namespace muster::modules::listing {

// What can be loaded now.
[[nodiscard]] Result<> avail(Context& context);
[[nodiscard]] Result<> overview(Context& context);

// What can be loaded at all, in every branch of a hierarchy.
[[nodiscard]] Result<> spider(Context& context);
[[nodiscard]] Result<> keyword(Context& context);
[[nodiscard]] Result<> category(Context& context);

}  // namespace muster::modules::listing
