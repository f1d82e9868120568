#pragma once

#include "files/allowed_folders.h"
#include "files/content.h"
#include "files/messages.h"

namespace muster::files {

struct OpenDownload {
  Download description;
  Fd source;
  std::string path;
};

// A file or a part of one, or a folder as a zip.
[[nodiscard]] Result<OpenDownload> open_download(const AllowedFolders& allowed, const std::string& path,
                                                 const Read& request);

[[nodiscard]] Result<> send_download(const OpenDownload& download, const Sink& sink);

}  // namespace muster::files
