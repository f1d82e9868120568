#pragma once

#include "base/result.h"
#include "modules/context.h"

// The verbs that change or describe the session. table.cpp says what each does.
namespace muster::modules::verbs {

// changing.cpp
[[nodiscard]] Result<> load(Context& context);
[[nodiscard]] Result<> try_load(Context& context);
[[nodiscard]] Result<> load_any(Context& context);
[[nodiscard]] Result<> unload(Context& context);
[[nodiscard]] Result<> swap(Context& context);
[[nodiscard]] Result<> purge(Context& context);
[[nodiscard]] Result<> reset(Context& context);
[[nodiscard]] Result<> update(Context& context);
[[nodiscard]] Result<> refresh(Context& context);
[[nodiscard]] Result<> use(Context& context);
[[nodiscard]] Result<> unuse(Context& context);

// listing_loaded.cpp
[[nodiscard]] Result<> list(Context& context);

// describing.cpp
[[nodiscard]] Result<> table_list(Context& context);
[[nodiscard]] Result<> show(Context& context);
[[nodiscard]] Result<> help(Context& context);
[[nodiscard]] Result<> whatis(Context& context);
[[nodiscard]] Result<> is_loaded(Context& context);
[[nodiscard]] Result<> is_avail(Context& context);
[[nodiscard]] Result<> print_version(Context& context);

// collections.cpp
[[nodiscard]] Result<> save(Context& context);
[[nodiscard]] Result<> restore(Context& context);
[[nodiscard]] Result<> savelist(Context& context);
[[nodiscard]] Result<> describe_collection(Context& context);
[[nodiscard]] Result<> disable(Context& context);

}  // namespace muster::modules::verbs
