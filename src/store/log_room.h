#pragma once

#include <string>

namespace muster::store {

// Pads the log of the SQLite store at `path`, which nothing else may be writing, to the length at which it starts over.
// A commit that lengthens the file has to sync its size too, and takes twice as long. Does nothing on a tight disk.
void make_room_in_log(const std::string& path);

}  // namespace muster::store
