#pragma once

#include "files/content.h"
#include "files/messages.h"
#include "files/place.h"

namespace muster::files {

// All of a file at once. A failure leaves nothing behind.
[[nodiscard]] Result<Saved> save(const Place& target, const Save& request, const Source& content);

// An upload's only state is its draft, so it outlives logins and restarts. What has arrived is kept on any failure.
[[nodiscard]] UploadProgress find_upload(const Place& target, const UploadId& id);
[[nodiscard]] Result<UploadProgress> append(const Place& target, const Append& request, const Source& content);
[[nodiscard]] Result<> discard_upload(const Place& target, const UploadId& id);

}  // namespace muster::files
