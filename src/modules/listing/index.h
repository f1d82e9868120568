#pragma once

#include <vector>

#include "modules/context.h"
#include "modules/listing/indexed_folder.h"
#include "modules/listing/summary.h"

namespace muster::modules::listing {

// One summary for each of the folder's modules, in the same order. A modulefile is run only if it, or a
// file or variable that it read, has changed since the user's index was written.
[[nodiscard]] std::vector<Summary> summaries_in(Context& context, const IndexedFolder& folder);

}  // namespace muster::modules::listing
